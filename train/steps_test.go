package train

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"ballast/datasets"
)

// uneven is a process of 120 states that are entered by Zipf's law, logged by a
// policy that takes one action 23 times as often as another.
func uneven() *datasets.Model {
	const states = 120
	random, m := rand.New(rand.NewPCG(1, 1)), &datasets.Model{Actions: []string{"0", "1", "2", "3"}, Terminal: make([]bool, states)}
	zipf := rand.NewZipf(random, 1.1, 1, states-1)
	for state := range states {
		m.States, m.Start = append(m.States, strconv.Itoa(state)), append(m.Start, 1.0/states)
		for _, rank := range random.Perm(4) {
			reward := random.Float64()
			outcomes := []datasets.Outcome{{Next: (state + 1 + rank) % states, Probability: 0.2, Reward: reward}}
			for range 4 {
				outcomes = append(outcomes, datasets.Outcome{Next: int(zipf.Uint64()), Probability: 0.2, Reward: reward})
			}
			m.Outcomes, m.Behaviour = append(m.Outcomes, outcomes), append(m.Behaviour, []float64{0.7, 0.2, 0.07, 0.03}[rank])
		}
	}
	return m
}

// The best policy's value lies far above the logged one's here, and a run that
// starts from the latter ends at many times the sampling error.
func TestATightBudgetReachesTheNoiseOnAnUnevenTable(t *testing.T) {
	table, split := datasets.Simulate(uneven(), 400, 50, 1), datasets.DefaultNeighbourOptions()
	split.Count, split.Sizes = 1, []int{}
	n := must(datasets.BuildNeighbours(table, split))
	for _, solver := range []string{"sgda", "adam"} {
		o := DefaultOptions()
		o.Solver, o.Discount, o.Temperature, o.MinCount, o.Budget = solver, 0.95, 0.05, 5, 0.002
		r := must(Fit(t.Context(), table, n, o))
		risk := must(r.Objective(table, n.Training)).On(n.Training, nil)
		left, _, _ := risk.Primal(r.Runs[0].Final)
		sampling := risk.SamplingError(must(risk.Minimize(t.Context(), r.Runs[0].Final)))
		t.Logf("%s: %d steps leave %.2g, beside a sampling error of %.2g", solver, r.Options.Steps, left, sampling)
		if !r.CutByBudget || !(left <= sampling) {
			t.Fail()
		}
	}
}
