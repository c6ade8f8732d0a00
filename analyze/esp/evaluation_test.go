package esp

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"ballast/analyze"
	"ballast/datasets"
	"ballast/train/saddle"
)

// analyseLog runs a table through training and the analysis, with few
// neighbours unless sizes are given.
func analyseLog(t *testing.T, table *datasets.Table, o saddle.Options, truth string, sizes ...int) *Results {
	t.Helper()
	neighbours := datasets.DefaultNeighbourOptions()
	if neighbours.Sizes = append([]int{}, sizes...); sizes == nil {
		neighbours.Count = 1
	}
	samples, err := saddle.BuildSamples(table, o, neighbours)
	if err != nil {
		t.Fatal(err)
	}
	training, err := saddle.Fit(t.Context(), table, samples, o)
	if err != nil {
		t.Fatal(err)
	}
	options := analyze.DefaultOptions()
	options.Truth = truth
	if options.Datasets = 600; o.Problem == "policy-evaluation" {
		options.Datasets = 2400 // d² is nearly χ² with one degree, and its slope then errs by 0.02
	}
	results, err := Evaluate(t.Context(), Input{Table: table, Training: training}, options)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range results.Moves {
		if !(m.Distance <= min(m.Lemma, m.Sharp)+1e-9) {
			t.Errorf("a neighbour breaks its bounds: %+v", m)
		}
	}
	if !results.Solved {
		t.Errorf("solved to a gap of only %g", training.LargestGap())
	}
	return results
}

// wantCoverage fails if a 95% interval misses three standard errors too often,
// or never misses in many trials.
func wantCoverage(t *testing.T, trial func(seed uint64) (analyze.Quantity, float64)) {
	t.Helper()
	trials, covered := 200, 0
	if testing.Short() {
		trials = 20
	}
	for seed := range trials {
		if q, truth := trial(uint64(seed)); *q.Low <= truth && truth <= *q.High {
			covered++
		}
	}
	t.Logf("covered %d of %d", covered, trials)
	if n := float64(trials); float64(covered) < 0.95*n-3*math.Sqrt(0.05*0.95*n) || covered == 200 {
		t.Errorf("covered %d of %d", covered, trials)
	}
}

// iteratedValues values a policy that is the same in every state.
func iteratedValues(m *datasets.Model, policy []float64) []float64 {
	values := make([]float64, len(m.States))
	for range 300 {
		next := make([]float64, len(values))
		for pair, outcomes := range m.Outcomes {
			for _, o := range outcomes {
				next[pair/len(policy)] += policy[pair%len(policy)] * o.Probability * (o.Reward + 0.9*values[o.Next])
			}
		}
		values = next
	}
	return values
}

func targetFile(t *testing.T, m *datasets.Model, policy []float64) string {
	text, path := "state,action,probability\n", filepath.Join(t.TempDir(), "target.csv")
	for _, state := range m.States {
		for a, action := range m.Actions {
			text += fmt.Sprintf("%s,%s,%v\n", state, action, policy[a])
		}
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestValueIntervalCovers(t *testing.T) {
	m, _ := datasets.LoadModel("inventory")
	logged, target := []float64{1. / 3, 1. / 3, 1. / 3}, []float64{0.7, 0.2, 0.1}
	for _, c := range []struct {
		name              string
		episodes, horizon int
		target, counted   bool
	}{
		{"logged", 60, 30, false, false},
		{"one trajectory", 1, 1800, false, false},
		{"propensities", 60, 30, true, false},
		{"counts", 60, 30, true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			o, values := saddle.DefaultOptions("policy-evaluation"), iteratedValues(m, logged)
			if c.target {
				o.TargetPolicy, values = targetFile(t, m, target), iteratedValues(m, target)
			}
			wantCoverage(t, func(seed uint64) (analyze.Quantity, float64) {
				table, truth := datasets.Simulate(m, c.episodes, c.horizon, seed), 0.0
				if c.counted {
					table.Propensity = nil
				} else if table.Propensity == nil {
					t.Fatal("the simulator logs no propensities")
				}
				for state, chance := range m.Start {
					truth += chance * values[state]
				}
				if c.episodes == 1 {
					truth = values[table.State[0]]
				}
				return analyseLog(t, table, o, "").Quantities["value"], truth
			})
		})
	}
}

func TestEvaluationInAKnownModel(t *testing.T) {
	m, _ := datasets.LoadModel("inventory")
	o, policy := saddle.DefaultOptions("policy-evaluation"), []float64{0.7, 0.2, 0.1}
	o.TargetPolicy = targetFile(t, m, policy)
	r := analyseLog(t, datasets.Simulate(m, 400, 50, 1), o, "inventory", 2000)
	for state, want := range iteratedValues(m, policy) {
		if got := *r.Evaluation.Values[state].Truth; math.Abs(got-want) > 1e-9 {
			t.Errorf("state %d is truly worth %v, not %v", state, want, got)
		}
	}
	for _, p := range r.Study {
		if *p.WGM.Value > *p.SGM.Value || *p.SGM.Value > *p.SGMBound || *p.SquaredDistance.Value > *p.SquaredDistanceBound {
			t.Errorf("a measure is above its bound at n = %d", p.N)
		}
	}
	if *r.Quantities["true_squared_distance"].Value > *r.Quantities["squared_distance_bound_sharp"].Value {
		t.Error("d² is above its sharp bound")
	}
	for _, name := range []string{"sgm_slope", "squared_distance_slope"} {
		slope := *r.Quantities[name].Value
		if t.Logf("%s %.3f", name, slope); math.Abs(slope+1) > 0.1 {
			t.Errorf("%s is %v, want −1", name, slope)
		}
	}
}

func TestOneLongEpisodeIsNotMany(t *testing.T) {
	var episodes []int32
	for episode := range int32(30) {
		episodes = append(episodes, episode)
	}
	if !enoughEpisodes(episodes) || enoughEpisodes(append(make([]int32, 100), episodes...)) {
		t.Error("30 episodes suffice, unless one holds most of the rows")
	}
}
