package sgda

import (
	"math"
	"slices"

	"ballast/train/internal/kernel"
)

// Adam holds the constants of "Adam: A Method for Stochastic Optimization". The
// job's schedule and dual ratio then size Adam's steps.
type Adam struct {
	// Beta1 and Beta2 are the decay of the running means of the gradient and of its square.
	Beta1, Beta2 float64
	// EpsilonW and EpsilonV are added to the root of the second, for Q and for ζ.
	EpsilonW, EpsilonV float64
}

// A running mean below this is taken as 0. Those of a rarely drawn parameter
// would otherwise decay into subnormal numbers, which are slow.
const negligibleMoment = 1e-290

// tensor is some parameters, and the place where a step gathers their direction:
// minus the gradient for Q, and the gradient for ζ.
type tensor struct{ p, direction []float64 }

// adamState is that of one run, or of a block of lanes.
type adamState struct {
	q, zeta []tensor
	// moments has, for each tensor in turn, the first moments and then the second.
	moments []float64
}

func newAdamState(q, zeta []tensor) *adamState {
	size := 0
	for _, t := range slices.Concat(q, zeta) {
		size += 2 * len(t.p)
	}
	return &adamState{q, zeta, make([]float64, size)}
}

// step moves every parameter, and clears the directions.
func (s *adamState) step(job *Job, step int64) {
	a, count := job.Adam, float64(step+1)
	// Both corrections for the start at 0 are folded into the size and ε.
	root := math.Sqrt(1 - math.Pow(a.Beta2, count))
	size := job.Schedule.At(step) * root / (1 - math.Pow(a.Beta1, count))
	rest := a.move(s.q, s.moments, size, a.EpsilonW*root)
	a.move(s.zeta, rest, size*job.DualRatio, a.EpsilonV*root)
}

// move returns the moments that follow those of the tensors.
func (a *Adam) move(tensors []tensor, moments []float64, size, epsilon float64) []float64 {
	beta1, beta2 := a.Beta1, a.Beta2
	for _, t := range tensors {
		n := len(t.direction)
		p, first, second := t.p[:n], moments[:n], moments[n:][:n]
		for i, g := range t.direction {
			m, v := beta1*first[i]+(1-beta1)*g, beta2*second[i]+(1-beta2)*g*g
			if v < negligibleMoment {
				v = 0
			}
			if math.Abs(m) < negligibleMoment {
				first[i], second[i] = 0, v
				continue
			}
			first[i], second[i] = m, v
			p[i] += size * m / (math.Sqrt(v) + epsilon)
		}
		clear(t.direction)
		moments = moments[2*n:]
	}
	return moments
}

// useAdam gives a block its own places for the directions.
func (b *laneBlock) useAdam() {
	b.sinkW, b.sinkV = make([]kernel.Vector, len(b.w)), make([]kernel.Vector, len(b.v))
	b.adam = newAdamState([]tensor{{kernel.Flat(b.w), kernel.Flat(b.sinkW)}}, []tensor{{kernel.Flat(b.v), kernel.Flat(b.sinkV)}})
}

func (t *laneTeam) Moments(run int) []float64 {
	state := t.blocks[run/kernel.Lanes].adam
	if state == nil {
		return nil
	}
	moments := make([]float64, len(state.moments)/kernel.Lanes)
	for i := range moments {
		moments[i] = state.moments[i*kernel.Lanes+run%kernel.Lanes]
	}
	return moments
}

func (t *laneTeam) RestoreMoments(run int, moments []float64) {
	for i, moment := range moments {
		t.blocks[run/kernel.Lanes].adam.moments[i*kernel.Lanes+run%kernel.Lanes] = moment
	}
}

func (t *soloTeam) Moments(run int) []float64 {
	if state := t.runs[run].adam; state != nil {
		return slices.Clone(state.moments)
	}
	return nil
}

func (t *soloTeam) RestoreMoments(run int, moments []float64) {
	if state := t.runs[run].adam; state != nil {
		copy(state.moments, moments)
	}
}

func (l *soloLinear) handOver() []tensor { return []tensor{{l.p, l.change}} }

func (n *soloNetwork) handOver() (tensors []tensor) {
	n.handedOver = true
	for _, l := range n.layers {
		tensors = append(tensors, tensor{l.weights.Data, l.updated.Data})
	}
	return tensors
}
