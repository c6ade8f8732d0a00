package sgda

import (
	"math/rand/v2"
	"testing"

	"ballast/datasets"
	"ballast/train/internal/brm"
	"ballast/train/internal/class"
	"ballast/train/internal/kernel"
)

// BenchmarkTeam is one core's share of each workload in docs/performance.md,
// without the rest of the command, for profiling.
func BenchmarkTeam(b *testing.B) {
	for _, w := range []struct {
		name                          string
		states, features, batch, runs int
		hidden                        []int
	}{
		{name: "tabular", states: 100, batch: 32, runs: 32},
		{name: "large-table", states: 100_000, batch: 32, runs: 32},
		{name: "linear", features: 32, batch: 32, runs: 32},
		{name: "small-linear", features: 4, batch: 32, runs: 16},
		{name: "mlp", features: 8, batch: 256, runs: 1, hidden: []int{64, 64}},
		{name: "small-mlp", features: 4, batch: 32, runs: 1, hidden: []int{32, 32}},
	} {
		b.Run(w.name, func(b *testing.B) {
			const rows, actions = 100_000, 4
			random := rand.New(rand.NewPCG(1, 1))
			t := &datasets.Table{Actions: make([]string, actions), Features: make([]datasets.Feature, w.features), Terminal: make([]bool, rows)}
			job := &Job{Batch: w.batch, Schedule: Schedule{10, 1000, 1}, DualRatio: 4, RowWeight: 1}
			job.NewStream = func() Stream { return NewStream("uniform", rows, 1, 0) }
			for row := range int32(rows) {
				job.Rows, t.Action, t.Reward = append(job.Rows, row), append(t.Action, random.Int32N(actions)), append(t.Reward, random.Float64())
				t.State, t.NextState = append(t.State, random.Int32N(int32(max(1, w.states)))), append(t.NextState, random.Int32N(int32(max(1, w.states))))
				for range w.features {
					t.Vector, t.NextVector = append(t.Vector, random.NormFloat64()), append(t.NextVector, random.NormFloat64())
				}
			}
			encoder := class.Encoder{Mean: make([]float64, w.features), Scale: make([]float64, w.features)}
			for j := range encoder.Scale {
				encoder.Scale[j] = 0.2
			}
			var c class.Class = &class.PerAction{Encoder: encoder, Actions: actions, Constant: true}
			if w.states > 0 {
				c = &class.Tabular{States: w.states, Actions: actions}
			} else if w.hidden != nil {
				c = class.NewNetwork(encoder, w.hidden, actions, 1)
			}
			job.Objective = &brm.Objective{Table: t, Q: c, Zeta: c, Discount: 0.9, Temperature: 1}
			if job.Start = job.Objective.Zero(); w.hidden != nil {
				job.Start.W = c.(*class.Network).Start(0, random)
				job.Start.V = job.Start.W
			}
			runs := make([]Run, w.runs)
			for i := 1; i < len(runs); i++ {
				runs[i] = Run{Index: i, Length: 1, Replacement: 100 + i, ReplacementLength: 1}
			}
			team, step := NewTeam(job, runs, kernel.Best()), int64(0)
			for ; b.Loop(); step += 10 {
				team.Advance(step, step+10)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(step*int64(w.batch*w.runs)), "ns/gradient")
		})
	}
}
