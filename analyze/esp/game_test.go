package esp

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"ballast/analyze"
	"ballast/datasets"
	"ballast/train/saddle"
)

// gameFile writes a known game, and returns its path.
func gameFile(t *testing.T, payoff any) string {
	content, err := json.Marshal(map[string]any{"payoff": payoff})
	path := filepath.Join(t.TempDir(), "game.json")
	if err != nil || os.WriteFile(path, content, 0o644) != nil {
		t.Fatal("the game cannot be written", err)
	}
	return path
}

func gamePlays(t *testing.T, name string, plays int, seed uint64) *datasets.Table {
	model, err := datasets.LoadModel(name)
	if err != nil {
		t.Fatal(err)
	}
	return datasets.Simulate(model, plays, 1, seed)
}

func analyseGame(t *testing.T, table *datasets.Table, weight float64, neighbours int, set func(*analyze.Options)) *Results {
	t.Helper()
	o, n, a := saddle.DefaultOptions("game"), datasets.DefaultNeighbourOptions(), analyze.DefaultOptions()
	o.Weight, n.Count = weight, neighbours
	set(&a)
	samples, err := saddle.BuildSamples(table, o, n)
	if err != nil {
		t.Fatal(err)
	}
	training, err := saddle.Fit(t.Context(), table, samples, o)
	if err != nil {
		t.Fatal(err)
	}
	r, err := Evaluate(t.Context(), Input{Table: table, Training: training}, a)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTheorem5MatchesTheReference(t *testing.T) {
	if b := Theorem5(100, 3, 4, 1, 1); math.Abs(b.WGM-0.8902228385935) > 1e-12 || math.Abs(b.SGM-0.7267821532507) > 1e-12 {
		t.Errorf("got %+v", b)
	}
}

func TestGamesKeepToTheirBounds(t *testing.T) {
	for name, truth := range map[string]string{
		"penalty":    "penalty",
		"duplicated": gameFile(t, [][]float64{{0.5, -0.5}, {0.5, -0.5}, {-0.2, 0.4}}),
		"one row":    gameFile(t, [][]float64{{0.1, 0.12, 0.6}}),
		"one column": gameFile(t, [][]float64{{0.1}, {0.12}}),
		"one cell":   gameFile(t, [][]float64{{0.3}}),
		"constant":   gameFile(t, [][]float64{{1, 1}, {1, 1}}),
	} {
		for _, weight := range []float64{1e-6, 0.05, 1, 30} {
			r := analyseGame(t, gamePlays(t, truth, 3000, 1), weight, 20, func(o *analyze.Options) { o.Truth, o.Datasets = truth, 20 })
			for _, m := range r.Moves {
				if m.Distance > min(m.Lemma, m.Sharp)+1e-12 {
					t.Errorf("%s at weight %v: a neighbour breaks a lemma: %+v", name, weight, m)
				}
			}
			for _, p := range r.Study {
				if *p.WGM.Value > *p.WGMBound+1e-12 || *p.SGM.Value > *p.SGMBound+1e-12 {
					t.Errorf("%s at weight %v, n = %d: WGM %v and SGM %v pass %v or %v", name, weight, p.N, *p.WGM.Value, *p.SGM.Value, *p.WGMBound, *p.SGMBound)
				}
			}
			if _, err := json.Marshal(r); err != nil || !r.Solved || len(r.Study) == 0 || len(r.Moves) == 0 {
				t.Errorf("%s at weight %v: %v, %v", name, weight, err, r.Warnings)
			}
		}
	}
}

func TestTheGameGapFallsAsTheRootOfN(t *testing.T) {
	r := analyseGame(t, gamePlays(t, "penalty", 24000, 1), 1, 2, func(o *analyze.Options) { o.Truth = "penalty" })
	slope := *r.Quantities["sgm_slope"].Value
	if t.Logf("slopes: SGM %.3f, WGM %.3f", slope, *r.Quantities["wgm_slope"].Value); math.Abs(slope+0.5) > 0.1 {
		t.Errorf("SGM has slope %v", slope)
	}
}

func TestMeanLimitsHoldAtEveryCount(t *testing.T) {
	// With no wins in n, the upper limit solves (1 − p)ⁿ = δ·C(2n, n)/4ⁿ.
	if low, high := meanLimits(0, 2, 0.1); low != 0 || math.Abs(high-(1-math.Sqrt(0.1*6/16))) > 1e-9 {
		t.Errorf("got [%v, %v]", low, high)
	}
	// A player who stops as soon as the limits are wrong is the worst case.
	const runs, delta = 300, 0.2
	random := rand.New(rand.NewPCG(1, 2))
	for _, p := range []float64{0.05, 0.5} {
		misses := 0
		for range runs {
			for n, wins := 1, 0.0; n <= 100; n++ {
				if random.Float64() < p {
					wins++
				}
				if low, high := meanLimits(wins/float64(n), n, delta); p < low || p > high {
					misses++
					break
				}
			}
		}
		if t.Logf("at %v the limits ever failed in %d of %d runs", p, misses, runs); misses == 0 || misses > delta*runs {
			t.Errorf("the limits are wrong, or far too wide")
		}
	}
}

func TestGameCertificatesCover(t *testing.T) {
	// The row player mixes 3:2 and the column player 1:1 for a value of 0.1; the
	// last row and column are dominated, and the first row is logged most.
	payoff := [][]float64{{0.5, -0.3, 0.6}, {-0.5, 0.7, 0.8}, {-0.6, -0.4, 0}}
	model, err := datasets.LoadModel(gameFile(t, payoff))
	if err != nil {
		t.Fatal(err)
	}
	model.Start = []float64{0.8, 0.1, 0.1, 0, 0}
	const logs, delta = 200, 0.2
	misses, largestShare := 0, 0.0
	for seed := range uint64(logs) {
		r := analyseGame(t, datasets.Simulate(model, 3000, 1, seed), 1, 1, func(o *analyze.Options) { o.RewardRange, o.Delta = []float64{-1, 1}, delta })
		wins, concessions, q := make([]float64, 3), make([]float64, 3), r.Quantities
		for cell := range 9 {
			i, j := cell/3, cell%3
			wins[j], concessions[i] = wins[j]+r.Game.PlugIn.X[i]*payoff[i][j], concessions[i]+payoff[i][j]*r.Game.PlugIn.Y[j]
		}
		share := (slices.Max(concessions) - slices.Min(wins)) / *q["gap_certificate"].Value
		if largestShare = max(largestShare, share); share > 1 || *q["value"].Low > 0.1 || *q["value"].High < 0.1 ||
			slices.Min(wins) < *q["row_guarantee"].Value || slices.Max(concessions) > *q["column_guarantee"].Value {
			misses++
		}
		if first := r.Game.PlayMore[0]; first.Row != "1" {
			t.Errorf("the rare row that is in use should be played more, not %+v", first)
		}
	}
	if t.Logf("%d misses in %d logs; the gap reached %.2f of its certificate", misses, logs, largestShare); misses > delta*logs || largestShare < 0.2 {
		t.Error("the certificates are wrong, or far too wide")
	}
}

func TestAGameCertificateNeedsATrueRange(t *testing.T) {
	table := gamePlays(t, "penalty", 1000, 1)
	for _, declared := range [][]float64{nil, {0, 0.5}} {
		r := analyseGame(t, table, 1, 1, func(o *analyze.Options) { o.RewardRange = declared })
		if q := r.Quantities["gap_certificate"]; q.Value != nil || !strings.Contains(q.Note, "analyze.reward_range") {
			t.Errorf("with the range %v got %+v", declared, q)
		}
		if q := r.Quantities["value"]; q.Kind != analyze.Estimate || q.Low == nil || !strings.Contains(q.Note, "assumes") {
			t.Errorf("with the range %v the value is %+v", declared, q)
		}
	}
	few := analyseGame(t, gamePlays(t, gameFile(t, [][]float64{{0}}), 9, 1), 1, 1, func(*analyze.Options) {})
	if q := few.Quantities["value"]; q.Kind != analyze.Estimate || q.Low != nil {
		t.Errorf("from nine plays the value is %+v", q)
	}
}

func TestSoccerEquilibriumIsRecovered(t *testing.T) {
	if os.Getenv("BALLAST_DATA") == "" {
		t.Skip("BALLAST_DATA is not set")
	}
	content, err := os.ReadFile(filepath.Join(os.Getenv("BALLAST_DATA"), "soccer", "soccer.txt"))
	var payoff []float64
	if err != nil || json.Unmarshal([]byte("["+strings.Join(strings.Fields(string(content)), ",")+"]"), &payoff) != nil {
		t.Fatal("the table cannot be read", err)
	}
	for cell, chance := range payoff {
		payoff[cell] = 2*chance - 1
	}
	truth := gameFile(t, slices.Collect(slices.Chunk(payoff, 10)))
	r := analyseGame(t, gamePlays(t, truth, 500_000, 1), 1, 1, func(o *analyze.Options) { o.Truth, o.Datasets = truth, 10 })
	q := r.Quantities
	t.Logf("value %.4f, true gap %.4f, certificate %.4f", *q["value"].Value, *q["true_gap"].Value, *q["gap_certificate"].Value)
	// A cell's mean errs by 0.014, and the gap is the sum of two such errors.
	if math.Abs(*q["true_value"].Value) > 1e-9 || *q["value"].Low > 0 || *q["value"].High < 0 || *q["true_gap"].Value > min(0.06, *q["gap_certificate"].Value) {
		t.Error("the value is not 0, or the strategies are no equilibrium")
	}

	// Strategy 4 loses only 0.003 to the equilibrium, so the weights themselves
	// settle at millions of plays a cell. Their wins are drawn in one go.
	const plays = 4e6
	losses, source := make([]float64, len(payoff)), rand.NewPCG(1, 1)
	for cell, mean := range payoff {
		losses[cell] = 1 - 2*distuv.Binomial{N: plays, P: (1 + mean) / 2, Src: source}.Rand()/plays
	}
	got, err := saddle.NewGame(r.Game.Rows, r.Game.Columns).Solve(losses, saddle.Pair{}, nil)
	want := []float64{1: 0.521784, 8: 0.330844, 9: 0.147372}
	if t.Logf("%.4f", got.Point); err != nil || !floats.EqualApprox(got.X, want, 0.005) || !floats.EqualApprox(got.Y, want, 0.005) {
		t.Errorf("want the weights %v (%v)", want, err)
	}
}
