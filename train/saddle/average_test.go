package saddle

import (
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"ballast/datasets"
)

func fitAverage(t *testing.T, table *datasets.Table, o Options) (*Result, error) {
	samples, err := BuildSamples(table, o, datasets.DefaultNeighbourOptions())
	if err != nil {
		return nil, err
	}
	return Fit(t.Context(), table, samples, o)
}

func averageModel(t *testing.T, name string) *datasets.Model {
	model, err := datasets.LoadModel(name)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestAverageNeighboursMoveWithinTheLemma(t *testing.T) {
	for _, name := range []string{"machine", "forest", "noisy", "inventory"} {
		for _, weight := range []float64{1, 0.01} {
			o := DefaultOptions("average-reward")
			o.Weight = weight
			r, err := fitAverage(t, datasets.Simulate(averageModel(t, name), 40, 200, 1), o)
			if err != nil {
				t.Fatal(err)
			}
			moved := 0
			for _, n := range r.Neighbours {
				if n.Distance > min(n.Lemma, n.Sharp)+1e-9 {
					t.Errorf("%s, weight %v: %+v", name, weight, n.Move)
				}
				if n.Distance > 1e-9 {
					moved++
				}
			}
			if moved == 0 || r.LargestGap() > 1e-13 {
				t.Errorf("%s, weight %v: %d neighbours moved, with gaps up to %g", name, weight, moved, r.LargestGap())
			}
		}
	}
}

func TestAverageForestIgnoresWrongLimits(t *testing.T) {
	cut := []float64{1, 0, 0}
	p := [][][]float64{{{0.1, 0.9, 0}, cut}, {{0.1, 0, 0.9}, cut}, {{0.1, 0, 0.9}, cut}}
	for supplied, tau := range map[float64]float64{0: math.Inf(1), 1: 1} {
		a, statistics, err := NewAverageReward(p, [][]float64{{0, 0}, {0, 0.25}, {1, 0.5}}, supplied, supplied)
		if err != nil {
			t.Fatal(err)
		}
		s, err := a.Solve(statistics, Pair{}, nil)
		gain := 4 * a.Gain(statistics, a.Policy(statistics, Pair{}, s.Point))
		if err != nil || math.Abs(gain-3.24) > 1e-12 || math.Abs(4*s.Value-3.24) > 1e-12 || a.Tau != tau {
			t.Errorf("gain %v, value %v, τ %v, %v", gain, 4*s.Value, a.Tau, err)
		}
	}
}

// Episodes a→b→end and b→end, in turn, pay 10, 30 and 30 over three steps.
func TestAverageTerminalLeadsToTheNextStart(t *testing.T) {
	table := &datasets.Table{
		Episodes: []string{"0", "1"}, States: []string{"a", "b"}, Actions: []string{"go"},
		Episode: []int32{0, 0, 1}, State: []int32{0, 1, 1}, Action: []int32{0, 0, 0}, NextState: []int32{1, -1, -1},
		Reward: []float64{10, 30, 30}, Terminal: []bool{false, true, true},
	}
	r, err := fitAverage(t, table, DefaultOptions("average-reward"))
	if err != nil {
		t.Fatal(err)
	}
	a := r.Problem.(*AverageReward)
	if gain := a.Offset + a.Scale*r.PlugIn.Value; math.Abs(gain-70.0/3) > 1e-12 || r.Warnings[0].Code != "gain-per-step" {
		t.Errorf("gain %v, warnings %v", gain, r.Warnings)
	}
}

func TestAverageRefusals(t *testing.T) {
	walk := func(steps, states int) *datasets.Table {
		table := &datasets.Table{Episodes: []string{"0"}, Actions: []string{"go"}}
		for s := range states {
			table.States = append(table.States, "s"+strconv.Itoa(s))
		}
		for i := range steps {
			table.Episode, table.Action, table.Reward = append(table.Episode, 0), append(table.Action, 0), append(table.Reward, 1)
			table.State, table.NextState = append(table.State, int32(i%states)), append(table.NextState, int32((i+1)%states))
			table.Terminal = append(table.Terminal, false)
		}
		return table
	}
	for _, c := range []struct {
		table    *datasets.Table
		minCount int
		want     string
	}{
		{walk(2, 3), 1, `state "s2" is reached but no action`},
		{walk(5, 3), 2, `state "s2" has no action left`},
		{walk(8, 3), 3, "set train.min_count to 2"},
		{walk(2000, 2000), 1, "group the states"},
	} {
		o := DefaultOptions("average-reward")
		o.MinCount = c.minCount
		_, err := fitAverage(t, c.table, o)
		if input := new(datasets.InputError); !errors.As(err, &input) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAverageDrawsAreMultinomial(t *testing.T) {
	law := []datasets.Outcome{{Probability: 0.002}, {Probability: 0.6}, {Probability: 0.1}, {Probability: 0.298}}
	random, shares := rand.New(rand.NewPCG(1, 1)), make([]float64, len(law))
	const draws = 20000
	for _, n := range []int{3, 100, 100_000} {
		sums, squares := make([]float64, len(law)), make([]float64, len(law))
		for range draws {
			drawShares(law, shares, n, random)
			for i, outcome := range law {
				z := (shares[i] - outcome.Probability) / math.Sqrt(outcome.Probability*(1-outcome.Probability)/float64(n))
				sums[i], squares[i] = sums[i]+z/draws, squares[i]+z*z/draws
			}
		}
		for i := range law {
			if math.Abs(sums[i]) > 4/math.Sqrt(draws) || i > 0 && math.Abs(squares[i]-1) > 0.06 {
				t.Errorf("n = %d, outcome %d: standardised mean %v and variance %v", n, i, sums[i], squares[i])
			}
		}
	}
}

func TestAverageHeldOutIntervalCovers(t *testing.T) {
	logs := 150
	if testing.Short() {
		logs = 40
	}
	for name, steps := range map[string]int{"machine": 1000, "noisy": 2500, "forest": 1000, "inventory": 5000} {
		model, o := averageModel(t, name), DefaultOptions("average-reward")
		given, covered := 0, 0
		for seed := range uint64(logs) {
			table := datasets.Simulate(model, 5, steps/5, seed)
			samples, err := BuildSamples(table, o, datasets.DefaultNeighbourOptions())
			if err != nil {
				t.Fatal(err)
			}
			problem, _, err := readAverageReward(table, samples, o)
			if err != nil {
				t.Fatal(err)
			}
			a := problem.(*AverageReward)
			truth, err := a.Population(model)
			h, heldErr := a.HeldOut()
			if err = errors.Join(err, heldErr); err != nil {
				t.Fatal(err)
			}
			if h.Thin <= 0.05 {
				if given++; math.Abs(h.Gain-a.Gain(truth.Mean, h.Policy)) <= 1.96*h.StandardError {
					covered++
				}
			}
		}
		t.Logf("%s: %d of %d intervals cover", name, covered, given)
		if given < logs/2 || float64(covered) < 0.95*float64(given)-3*math.Sqrt(0.05*0.95*float64(given)) {
			t.Errorf("%s: %d of %d intervals cover, from %d logs", name, covered, given, logs)
		}
	}
}
