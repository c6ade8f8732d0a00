package esp

import (
	"errors"
	"path/filepath"
	"strconv"

	"ballast/analyze"
	"ballast/analyze/internal/resultfile"
	"ballast/datasets/store"
)

// Results is the content of results.json: everything that the report shows, in
// the user's units unless a note says otherwise. It never holds a NaN or an
// infinity.
type Results struct {
	// N of the summary is the number of training samples.
	analyze.Summary
	// Verdict says in a few plain sentences what was found.
	Verdict string `json:"verdict"`
	// Solved is false if any solve stopped short of a duality gap of 1e-10.
	Solved bool        `json:"solved"`
	Data   DataSummary `json:"data"`
	// BoundsExceed, if not empty, names what every bound on the gap exceeds, which
	// leaves them of no use.
	BoundsExceed string `json:"bounds_exceed"`
	// Stability has a point for each size.
	Stability []StabilityPoint `json:"stability"`
	// Moves has each neighbour of every size.
	Moves []Move `json:"moves"`
	// Study has a point for each size, if the model is known.
	Study []StudyPoint `json:"study"`
	// StudyDatasets is the number of datasets behind each point of Study.
	StudyDatasets int `json:"study_datasets,omitempty"`

	// Of these, only the problem's own is set.
	Game          *GameResults   `json:"game,omitempty"`
	AverageReward *AverageReward `json:"average_reward,omitempty"`
	Evaluation    *Evaluation    `json:"evaluation,omitempty"`
	Robust        *Robust        `json:"robust,omitempty"`
}

// DataSummary says how the log became samples, and how they were regularised.
type DataSummary struct {
	Transitions int `json:"transitions"`
	// Cells is the number of rows in a sample.
	Cells int `json:"cells"`
	// Spare is the number of samples kept as replacements.
	Spare int `json:"spare"`
	// Weight is the multiplier on the paper's weights, which gives WeightX and
	// WeightY on the training samples.
	Weight  float64 `json:"weight"`
	WeightX float64 `json:"weight_x"`
	WeightY float64 `json:"weight_y"`
}

// StabilityPoint holds means over the neighbours of one size.
type StabilityPoint struct {
	N        int              `json:"n"`
	Distance analyze.Quantity `json:"distance"`
	Lemma    float64          `json:"lemma"`
	Sharp    float64          `json:"sharp"`
}

// Move is one neighbour's distance and its two bounds; see [saddle.Move].
type Move struct {
	N        int     `json:"n"`
	Distance float64 `json:"distance"`
	Lemma    float64 `json:"lemma"`
	Sharp    float64 `json:"sharp"`
}

// StudyPoint holds the measures at one size, and the bounds that apply.
type StudyPoint struct {
	Measures
	WGMBound             *float64 `json:"wgm_bound"`
	SGMBound             *float64 `json:"sgm_bound"`
	SquaredDistanceBound *float64 `json:"squared_distance_bound"`
}

// Read loads the results that [Run] wrote into dir.
func Read(dir string) (*Results, error) {
	results := new(Results)
	if err := store.ReadJSON(filepath.Join(dir, resultfile.Name), resultfile.Format, results); err != nil {
		return nil, err
	}
	return results, nil
}

// write stores results.json, and its curves beside it as CSV.
func (r *Results) write(dir string) error {
	cell := resultfile.Cell
	moves := [][]string{{"n", "distance", "lemma", "sharp"}}
	for _, m := range r.Moves {
		moves = append(moves, []string{strconv.Itoa(m.N), store.Number(m.Distance), store.Number(m.Lemma), store.Number(m.Sharp)})
	}
	study := [][]string{{"n", "measure", "value", "low", "high", "bound"}}
	for _, p := range r.Study {
		add := func(name string, q analyze.Quantity, bound *float64) {
			study = append(study, []string{strconv.Itoa(p.N), name, cell(q.Value), cell(q.Low), cell(q.High), cell(bound)})
		}
		add("wgm", p.WGM, p.WGMBound)
		add("sgm", p.SGM, p.SGMBound)
		add("squared_distance", p.SquaredDistance, p.SquaredDistanceBound)
	}
	return errors.Join(
		store.WriteJSON(filepath.Join(dir, resultfile.Name), r),
		store.WriteCSV(filepath.Join(dir, "quantities.csv"), r.Rows()),
		store.WriteCSV(filepath.Join(dir, "neighbours.csv"), moves),
		store.WriteCSV(filepath.Join(dir, "study.csv"), study),
	)
}
