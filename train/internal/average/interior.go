package average

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// path is a point of the primal-dual interior point method. Each inequality has
// a slack and a price, in the order of [Regularised.split].
type path struct{ x, slack, price []float64 }

// split names the parts of a vector over the inequalities: y ≥ 0, each state's
// least and greatest share, and the floor and ceiling of the box.
func (r Regularised) split(v []float64) (y, least, most, floor, ceiling []float64) {
	n, s := len(r.R), r.States()
	return v[:n], v[n : n+s], v[n+s : n+2*s], v[n+2*s : n+3*s], v[n+3*s:]
}

// interior returns an x near the solution, by Mehrotra's predictor and corrector.
func (r Regularised) interior(e *system) []float64 {
	now := r.centre()
	count := float64(len(now.slack))
	best := r.at(now.x)
	for range 100 {
		mu := floats.Dot(now.slack, now.price) / count
		if !(mu*count > 1e-15) || best.Gap <= goodGap || !r.linearise(e, now) {
			break
		}
		target := make([]float64, len(now.slack))
		guess := r.toward(e, now, target)
		reach, reached := min(1, now.room(guess)), 0.0
		for i := range target {
			reached += (now.slack[i] + reach*guess.slack[i]) * (now.price[i] + reach*guess.price[i]) / count
		}
		// The entropy is not linear, so the barrier may not fall too fast for it.
		ratio := reached / mu
		centring := clip(ratio*ratio*ratio, 0.03, 1)
		for i := range target {
			target[i] = centring*mu - reach*reach*guess.slack[i]*guess.price[i]
		}
		move := r.toward(e, now, target)
		step := min(1, 0.98*now.room(move))
		floats.AddScaled(now.x, step, move.x)
		floats.AddScaled(now.slack, step, move.slack)
		floats.AddScaled(now.price, step, move.price)
		if it := r.at(now.x); it.Gap < best.Gap {
			best = it
		}
	}
	return best.X
}

// centre starts every state with an equal share, and x at zero.
func (r Regularised) centre() path {
	states := r.States()
	p := path{x: make([]float64, states), slack: make([]float64, len(r.R)+4*states)}
	y, least, most, floor, ceiling := r.split(p.slack)
	// At τ = 1 the limits leave no interior. Newton's method ends on the exact ones.
	low, high := Sets{Tau: max(r.Tau, 1+1e-9)}.limits(states)
	even := 1 / float64(states)
	for s := range states {
		own := r.of(s, y)
		copy(own, filled(len(own), even/float64(len(own))))
		least[s], most[s], floor[s], ceiling[s] = even-low, min(high, 2)-even, r.Box, r.Box
	}
	for _, slack := range p.slack {
		p.price = append(p.price, (1+r.AlphaY)*even/slack)
	}
	return p
}

func (r Regularised) linearise(e *system, now path) bool {
	stiffness := floats.DivTo(make([]float64, len(now.slack)), now.price, now.slack)
	positive, least, most, floor, ceiling := r.split(stiffness)
	for pair := range e.within {
		e.within[pair] = 1 / (r.AlphaY/now.slack[pair] + positive[pair])
	}
	diagonal := make([]float64, len(now.x))
	for s := range diagonal {
		e.between[s] = 1 / (1/sum(r.of(s, e.within)) + least[s] + most[s])
		diagonal[s] = r.AlphaX + floor[s] + ceiling[s]
	}
	return e.factorise(diagonal, r.AlphaX)
}

// toward returns the Newton step to the point where each slack times its price
// is the target.
func (r Regularised) toward(e *system, now path, target []float64) path {
	pull := floats.DivTo(make([]float64, len(target)), target, now.slack)
	positive, least, most, floor, ceiling := r.split(pull)
	y := now.slack[:len(r.R)]
	scores := r.Scores(now.x)
	for s := range now.x {
		for pair := r.First[s]; pair < r.First[s+1]; pair++ {
			scores[pair] += positive[pair] + least[s] - most[s] - r.AlphaY*math.Log(y[pair])
		}
	}
	ahead, _ := e.apply(scores)
	floats.Add(ahead, y)
	move := path{x: r.Imbalance(ahead), slack: make([]float64, len(target)), price: slices.Clone(pull)}
	for s, flow := range move.x {
		move.x[s] = floor[s] - ceiling[s] - r.AlphaX*now.x[s] - flow
	}
	e.solve(move.x)

	floats.Add(scores, r.drift(move.x))
	dy, dLeast, dMost, dFloor, dCeiling := r.split(move.slack)
	change, shares := e.apply(scores)
	copy(dy, change)
	for s, dx := range move.x {
		dLeast[s], dMost[s], dFloor[s], dCeiling[s] = shares[s], -shares[s], dx, -dx
	}
	for i, price := range now.price {
		move.price[i] -= price * (1 + move.slack[i]/now.slack[i])
	}
	return move
}

// room returns the longest step along move that keeps slacks and prices positive.
func (p path) room(move path) float64 {
	fastest := 0.0
	for i := range p.slack {
		fastest = max(fastest, -move.slack[i]/p.slack[i], -move.price[i]/p.price[i])
	}
	return 1 / fastest
}
