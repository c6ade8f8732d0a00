// Package average solves average-reward Markov decision processes: exactly, and
// as the regularised saddle point of eq. 18 in "Generalization Bounds for
// Stochastic Saddle Point Problems",
//
//	min over x, max over y of  αx‖x‖²/2 + y′(r + Bx) − αy·Σ y log y,
//
// where B's row for a state and action is its next-state distribution less the
// state's own indicator.
package average

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Process is a decision process whose states may offer different actions. A
// policy is a probability for each pair of a state and an action.
type Process struct {
	// The pairs of state s are First[s] up to First[s+1], and there is at least one.
	First []int
	// P holds each pair's next-state distribution in turn, and R its reward.
	P, R []float64
}

// States returns the number of states.
func (p Process) States() int { return len(p.First) - 1 }

func (p Process) row(pair int) []float64 { return p.P[pair*p.States() : (pair+1)*p.States()] }

// of returns one state's part of a vector over the pairs.
func (p Process) of(s int, v []float64) []float64 { return v[p.First[s]:p.First[s+1]] }

// drift returns Bx.
func (p Process) drift(x []float64) []float64 {
	drift := make([]float64, len(p.R))
	for s := range x {
		for pair := p.First[s]; pair < p.First[s+1]; pair++ {
			drift[pair] = floats.Dot(p.row(pair), x) - x[s]
		}
	}
	return drift
}

// Scores returns r + Bx, the gradient of Φ in y.
func (p Process) Scores(x []float64) []float64 {
	scores := p.drift(x)
	floats.Add(scores, p.R)
	return scores
}

// Imbalance returns B′y, each state's inflow less its outflow: the gradient of
// Φ in x.
func (p Process) Imbalance(y []float64) []float64 {
	flow := make([]float64, p.States())
	for s := range flow {
		for pair := p.First[s]; pair < p.First[s+1]; pair++ {
			if math.Abs(y[pair]) > negligible {
				floats.AddScaled(flow, y[pair], p.row(pair))
				flow[s] -= y[pair]
			}
		}
	}
	return flow
}

// Policy returns the soft maximum of r + Bx in each state at a temperature, or
// at zero the first best action.
func (p Process) Policy(x []float64, temperature float64) []float64 {
	policy := p.Scores(x)
	for s := range x {
		if scores := p.of(s, policy); temperature > 0 {
			soften(scores, temperature)
		} else {
			best := floats.MaxIdx(scores)
			clear(scores)
			scores[best] = 1
		}
	}
	return policy
}

// negligible is nothing beside 1, and keeps products clear of slow subnormal numbers.
const negligible = 1e-200

// soften turns scores into probabilities ∝ exp(score/temperature), and returns
// temperature·log Σ exp(score/temperature).
func soften(scores []float64, temperature float64) float64 {
	top := slices.Max(scores)
	for i, score := range scores {
		scores[i] = math.Exp((score - top) / temperature)
	}
	total := sum(scores)
	for i := range scores {
		scores[i] /= total
	}
	return top + temperature*math.Log(total)
}

// sum adds in index order, so that results repeat.
func sum(v []float64) (total float64) {
	for _, x := range v {
		total += x
	}
	return total
}

func filled(n int, value float64) []float64 { return slices.Repeat([]float64{value}, n) }

func clip(x, low, high float64) float64 { return min(max(x, low), high) }
