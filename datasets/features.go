package datasets

import (
	"math"
	"slices"
)

// FeatureMap is the user's own φ[s][a][d] for a linear model.
type FeatureMap struct {
	// States and Actions are labels; 0, 1, ... where the file gave none.
	States, Actions []string
	// Labelled says whether the file gave labels for states, actions or both.
	Labelled bool
	Dim      int
	// Values holds component j at (state*len(Actions)+action)*Dim + j.
	Values []float64
}

// LoadFeatureMap reads φ from JSON (a bare array, or an object with phi) or npz
// (phi, or its only array). Beside phi, the file may give states and actions as
// labels. A fault in the file is an [InputError] that names the entry.
func LoadFeatureMap(path string) (*FeatureMap, error) {
	file, err := openArrayFile(path)
	if err != nil {
		return nil, err
	}
	name := "phi"
	switch {
	case file.has(name):
	case file.npz != nil && len(file.names) == 1:
		name = file.names[0]
	case file.has(""):
		file.json[name] = file.json[""]
	default:
		return nil, file.fault("give the features as phi[state][action][component]", "has no phi")
	}
	phi, err := file.numbers(name)
	if err != nil {
		return nil, err
	}
	if len(phi.shape) != 3 || slices.Contains(phi.shape, 0) {
		return nil, file.fault("index it as phi[state][action][component]", "%s has the shape %s", name, shapeText(phi.shape))
	}
	features := &FeatureMap{
		Labelled: file.has("states") || file.has("actions"),
		Dim:      phi.shape[2],
		Values:   make([]float64, phi.shape[0]*phi.shape[1]*phi.shape[2]),
	}
	if features.States, err = file.labels("states", phi.shape[0]); err != nil {
		return nil, err
	}
	if features.Actions, err = file.labels("actions", phi.shape[1]); err != nil {
		return nil, err
	}
	for i := range features.Values {
		x := phi.number(i)
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return nil, file.fault("give every feature a finite value", "%s is not a finite number", phi.entry(i))
		}
		features.Values[i] = x
	}
	return features, nil
}
