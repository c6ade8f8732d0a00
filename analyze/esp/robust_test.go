package esp

import (
	"math"
	"math/rand/v2"
	"testing"

	"ballast/analyze"
	"ballast/datasets"
	"ballast/train/saddle"
)

// Scenario i has target = 7 + slopes[i]·(x − 50) + noise, x ~ N(50, 1) and noise
// ~ N(0, 1), so a + b·x has the error (a + 50b − 7)² + (b − slopes[i])² + 1.
func TestHeldOutIntervalCovers(t *testing.T) {
	for name, slopes := range map[string][]float64{"opposed": {-1, 0, 2}, "tied": {1, 1, 1, 1, 1}, "alone": {1}} {
		t.Run(name, func(t *testing.T) {
			wantCoverage(t, func(seed uint64) (analyze.Quantity, float64) {
				random := rand.New(rand.NewPCG(seed, 1))
				table := &datasets.Table{Actions: []string{"a", "b", "c", "d", "e"}[:len(slopes)], Features: []datasets.Feature{{Column: "x"}}}
				for i, slope := range slopes {
					for range 100 + 20*i {
						x := random.NormFloat64()
						table.Episode, table.Action = append(table.Episode, int32(len(table.Episode))), append(table.Action, int32(i))
						table.Vector, table.Reward = append(table.Vector, 50+x), append(table.Reward, 7+slope*x+random.NormFloat64())
					}
				}
				r, truth := analyseLog(t, table, saddle.DefaultOptions("robust"), ""), 0.0
				b, a := r.Robust.Coefficients[0].Robust, r.Robust.Coefficients[1].Robust
				for _, slope := range slopes {
					level, tilt := a+50*b-7, b-slope
					truth = max(truth, level*level+tilt*tilt+1)
				}
				return r.Quantities["heldout_value"], truth
			})
		})
	}
}

func TestRobustInAKnownModel(t *testing.T) {
	m, _ := datasets.LoadModel("delivery")
	r := analyseLog(t, datasets.Simulate(m, 120000, 1, 1), saddle.DefaultOptions("robust"), "delivery", 1200)
	for _, p := range r.Study {
		if *p.WGM.Value > *p.WGMBound || *p.WGM.Value > *p.SGM.Value {
			t.Errorf("WGM is above a bound at n = %d", p.N)
		}
	}
	slope := *r.Quantities["sgm_slope"].Value
	if t.Logf("sgm_slope %.3f", slope); math.Abs(slope+0.5) > 0.1 {
		t.Errorf("SGM has the slope %v, want −0.5", slope)
	}
	// City and islands differ by δ = 2 + 1.5·size, with Eδ² = 29.5, and their
	// variances are 0.9 and 3.6. A share s of the way has 29.5s² + 0.9 = 29.5(1 − s)² + 3.6.
	share := (1 + 2.7/29.5) / 2
	if excess := *r.Quantities["true_value"].Value - (29.5*share*share + 0.9); excess < 0 || excess > *r.Quantities["true_gap"].Value+1e-9 {
		t.Errorf("the fit is %v from the best, with a true gap of %v", excess, *r.Quantities["true_gap"].Value)
	}
}
