package sgda

import (
	"ballast/train/internal/brm"
	"ballast/train/internal/class"
)

// Plain is Algorithm 1 of "Statistical Complexity of Soft Bellman Residual
// Minimization", with a dual step DualRatio times the primal one. It returns the
// parameters of one run after the given number of steps.
func Plain(job *Job, run Run, steps int64) brm.Point {
	objective := job.Objective
	point, sample := job.Start.Clone(), objective.NewSample()
	stream, positions := job.NewStream(), make([]int32, job.Batch)
	for step := range steps {
		// Draw a minibatch. A neighbour draws the same positions as the base run.
		stream.Fill(step, positions)
		var rows []int32
		for _, position := range positions {
			if !run.replaces(position) {
				rows = append(rows, job.Rows[position])
				continue
			}
			for row, end := run.standIns(position); row < end; row++ {
				rows = append(rows, row)
			}
		}

		// Average both gradients at the old point.
		gradient := objective.Zero()
		for _, row := range rows {
			if objective.Scored(row) {
				sample.Load(point, row, objective.Table.Reward[row])
				sample.AddGradient(job.RowWeight/float64(job.Batch), gradient)
			}
		}

		// Descend in w, ascend in v.
		size := job.Schedule.At(step)
		class.AddScaled(point.W, -size, gradient.W)
		class.AddScaled(point.V, job.DualRatio*size, gradient.V)
	}
	return point
}
