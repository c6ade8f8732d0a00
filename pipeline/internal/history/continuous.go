package history

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"ballast/datasets"
	"ballast/train"
)

const (
	labelsFile = "labels.json"
	sampleSize = 2000
)

// labels say what the inputs and outputs of a kept model stand for.
type labels struct {
	Actions  []string           `json:"actions"`
	Features []datasets.Feature `json:"features"`
}

// policyOnSample evaluates the model kept in dir on a fixed sample of the table's
// states. It is the one place that knows how such a model is stored.
func policyOnSample(dir string, t *datasets.Table) (learned, error) {
	var known labels
	content, err := os.ReadFile(filepath.Join(dir, labelsFile))
	if err == nil {
		err = json.Unmarshal(content, &known)
	}
	if err != nil {
		return learned{}, err
	}
	training, err := train.Read(dir)
	if err != nil {
		return learned{}, err
	}
	sample, rows, err := sampleAs(known, t)
	if err != nil {
		return learned{}, err
	}
	objective, err := training.Objective(sample, rows)
	if err != nil {
		return learned{}, err
	}
	_, policy := objective.AtRows(training.Runs[0].Final.W, rows)
	l := learned{totalVariation, map[string]map[string]float64{}}
	for row := range rows {
		byAction := make(map[string]float64)
		for a, action := range known.Actions {
			byAction[action] = policy[row*len(known.Actions)+a]
		}
		l.numbers[strconv.Itoa(row)] = byAction
	}
	return l, nil
}

// sampleAs returns some of the table's states in the features that a model knows.
// A category that the table no longer has is 0 in every state.
func sampleAs(known labels, t *datasets.Table) (sample *datasets.Table, rows []int32, err error) {
	places := make([]int, len(known.Features))
	for j, feature := range known.Features {
		places[j] = slices.Index(t.Features, feature)
		alike := func(f datasets.Feature) bool {
			return f.Column == feature.Column && f.Category != "" && feature.Category != ""
		}
		if places[j] < 0 && !slices.ContainsFunc(t.Features, alike) {
			return nil, nil, fmt.Errorf("the state no longer has the column %q as it was", feature.Column)
		}
	}
	sample = &datasets.Table{Actions: known.Actions, Features: known.Features}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range min(sampleSize, t.Len()) {
		row := i
		if t.Len() > sampleSize {
			row = random.IntN(t.Len())
		}
		for _, place := range places {
			x := 0.0
			if place >= 0 {
				x = t.Vector[row*len(t.Features)+place]
			}
			sample.Vector = append(sample.Vector, x)
		}
		rows = append(rows, int32(i))
	}
	return sample, rows, nil
}
