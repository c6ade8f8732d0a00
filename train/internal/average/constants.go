package average

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"ballast/train/internal/kernel"
)

// largestTau stands for infinity: a state's least share is then below 1e-8/S.
const largestTau = 1e16

// Ergodicity returns the τ of Assumption 5, max(S·max μ, 1/(S·min μ))² over the
// stationary distributions μ of all policies. It is +Inf if some policy all but
// avoids a state, and avoided is then one such state.
func (p Process) Ergodicity() (tau float64, avoided int) {
	if s := p.avoidable(); s >= 0 {
		return math.Inf(1), s
	}
	states := float64(p.States())
	lowest, rarest := p.extremeShare(-1)
	highest, _ := p.extremeShare(1)
	if root := max(1, states*highest, 1/(states*math.Abs(lowest))); root*root < largestTau {
		return root * root, -1
	}
	return math.Inf(1), rarest
}

// avoidable returns a state that some policy never reaches from some other, or -1.
func (p Process) avoidable() int {
	states := p.States()
	for target := range states {
		// A state is drawn in once each of its actions may lead to one that is.
		drawn, leads := []int{target}, make([]bool, len(p.R))
		safe := make([]int, states)
		for s := range safe {
			safe[s] = p.First[s+1] - p.First[s]
		}
		safe[target] = 0
		for i := 0; i < len(drawn) && len(drawn) < states; i++ {
			for s := range safe {
				for pair := p.First[s]; pair < p.First[s+1] && safe[s] > 0; pair++ {
					if !leads[pair] && p.P[pair*states+drawn[i]] > 0 {
						leads[pair] = true
						if safe[s]--; safe[s] == 0 {
							drawn = append(drawn, s)
						}
					}
				}
			}
		}
		if len(drawn) < states {
			return target
		}
	}
	return -1
}

// extremeShare returns the best gain from a reward of sign in one state, and that
// state. Value iteration on all S rewards at once bounds each gain by the largest
// change in a value, so that few need policy iteration.
func (p Process) extremeShare(sign float64) (best float64, state int) {
	states := p.States()
	h, ceilings := newHorizon(p), make([]float64, states)
	for range h.affordable(200) {
		before := slices.Clone(h.values)
		h.step()
		floors := filled(states, math.Inf(1))
		copy(ceilings, filled(states, math.Inf(-1)))
		for s := range states {
			h.values[s*h.stride+s] += sign
			for target := range states {
				i := s*h.stride + target
				change := h.values[i] - before[i]
				floors[target], ceilings[target] = min(floors[target], change), max(ceilings[target], change)
				h.values[i] = before[i] + 0.9*change // damped, or a periodic chain would never settle
			}
		}
		if top := slices.Max(ceilings); top-slices.Max(floors) <= 1e-10*math.Abs(top) {
			break
		}
	}
	for best = math.Inf(-1); ; {
		target := floats.MaxIdx(ceilings)
		if ceilings[target] <= best+1e-10*math.Abs(ceilings[target]) || math.IsInf(ceilings[target], -1) {
			return best, state
		}
		visit := Process{First: p.First, P: p.P, R: make([]float64, len(p.R))}
		floats.AddConst(sign, p.of(target, visit.R))
		if _, gain, _ := visit.iterate(); gain[target] > best {
			best, state = gain[target], target
		}
		ceilings[target] = math.Inf(-1)
	}
}

// MixingTime returns a bound on the t_mix of Assumption 6 for all policies, or
// +Inf if it finds none. If any two starts overlap by ε after k steps, then
// t_mix ≤ k·⌈log ¼ / log(1 − ε)⌉. It tries Dobrushin's ε for one step, and
// Doeblin's for each k.
func (p Process) MixingTime() float64 {
	rounds := func(overlap float64) float64 {
		if overlap < 1e-9 {
			return math.Inf(1)
		}
		return max(1, math.Ceil(math.Log(0.25)/math.Log1p(-min(overlap, 1))))
	}
	best, h := rounds(p.leastOverlap()), newHorizon(p)
	// values are minus the least chance of being at the target after k steps.
	for s := range p.States() {
		h.values[s*h.stride+s] = -1
	}
	for k := 1; k <= h.affordable(1000) && float64(k) < best; k++ {
		h.step()
		common := slices.Clone(h.values[:p.States()])
		for s := range common {
			raise(common, h.values[s*h.stride:])
		}
		best = min(best, float64(k)*rounds(-sum(common)))
	}
	return best
}

// leastOverlap returns 1 less the largest total variation between two rows of P,
// or 0 if there are too many to compare.
func (p Process) leastOverlap() float64 {
	if float64(len(p.R))*float64(len(p.P)) > 1e9 {
		return 0
	}
	farthest := 0.0
	for a := range p.R {
		for b := 0; b < a && farthest < 1; b++ {
			distance, other := 0.0, p.row(b)
			for s, chance := range p.row(a) {
				distance += math.Abs(chance - other[s])
			}
			farthest = max(farthest, distance/2)
		}
	}
	return 1 - farthest
}

// horizon runs dynamic programming for every target state at once.
type horizon struct {
	Process
	stride int
	values []float64 // at state·stride + target
	pairs  []float64 // at pair·stride + target
}

func newHorizon(p Process) *horizon {
	stride := kernel.Pad(p.States())
	return &horizon{p, stride, make([]float64, p.States()*stride), make([]float64, len(p.R)*stride)}
}

// affordable cuts a number of steps to a few seconds' arithmetic.
func (h *horizon) affordable(steps int) int {
	return max(4, int(min(float64(steps), 1e10/(float64(len(h.P))*float64(h.stride)))))
}

// step replaces the values by the largest, over actions, of their expectation.
func (h *horizon) step() {
	states := h.States()
	kernel.Best().Product(kernel.Matrix{Data: h.pairs, Stride: h.stride}, kernel.Matrix{Data: make([]float64, h.stride)},
		kernel.Matrix{Data: h.P, Stride: states}.Factor(), kernel.Matrix{Data: h.values, Stride: h.stride}, len(h.R), h.stride, states)
	for s := range states {
		own := h.values[s*h.stride:][:states]
		copy(own, h.pairs[h.First[s]*h.stride:])
		for pair := h.First[s] + 1; pair < h.First[s+1]; pair++ {
			raise(own, h.pairs[pair*h.stride:])
		}
	}
}

func raise(v, to []float64) {
	for i := range v {
		v[i] = max(v[i], to[i])
	}
}
