package average

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Solution is a saddle point, with its value and its duality gap.
type Solution struct {
	X, Y       []float64
	Value, Gap float64
}

// Regularised is eq. 18, with positive weights.
type Regularised struct {
	Process
	Sets
	AlphaX, AlphaY float64
}

const (
	// The gap is a square, so that rounding stops it near 1e-30, not 1e-16.
	roundingGap = 1e-22
	goodGap     = 1e-14
	worstGap    = 1e-10
)

// Solve takes at least one step from warm, or from zero if that is nil. Newton's
// method is quickest where it works; where it falters, an interior point method
// brings it near the solution.
func (r Regularised) Solve(warm []float64) (Solution, error) {
	if warm == nil {
		warm = make([]float64, r.States())
	}
	e := newSystem(r.Process)
	at := r.newton(e, warm, 10, 3)
	if !(at.Gap <= goodGap) {
		at = r.newton(e, r.interior(e), 60, 40)
	}
	if !(at.Gap <= worstGap) {
		return at.Solution, fmt.Errorf("the solver stopped at a duality gap of %.1e with weights %.1e and %.1e; raise saddle.weight", at.Gap, r.AlphaX, r.AlphaY)
	}
	return at.Solution, nil
}

// iterate is an x with the best response to it.
type iterate struct {
	Solution
	gradient []float64 // of Value in x
	free     []bool
}

// at clips x to the box, in a copy. Since y is the best response, the gap is
// what x alone could gain, which is a sum of terms that do not cancel.
func (r Regularised) at(x []float64) iterate {
	var it iterate
	it.X = make([]float64, len(x))
	for s := range x {
		it.X[s] = clip(x[s], -r.Box, r.Box)
	}
	scores := r.Scores(it.X)
	it.Y, it.free = r.respond(r.Sets, scores, r.AlphaY)
	for pair, y := range it.Y {
		if y > negligible {
			it.Value += y * (scores[pair] - r.AlphaY*math.Log(y))
		}
	}
	it.gradient = r.Imbalance(it.Y)
	for s, x := range it.X {
		flow := it.gradient[s]
		best := clip(-flow/r.AlphaX, -r.Box, r.Box)
		it.Gap += math.Abs((x - best) * (flow + r.AlphaX*(x+best)/2))
		it.Value += r.AlphaX * x * x / 2
		it.gradient[s] += r.AlphaX * x
	}
	return it
}

// newton minimises Value over the box by projected Newton steps, and gives up
// when one needs more than the given halvings.
func (r Regularised) newton(e *system, x []float64, steps, halvings int) iterate {
	now := r.at(x)
	for range steps {
		direction := r.direction(e, now)
		if direction == nil {
			break
		}
		next, ok := r.search(now, direction, halvings)
		if !ok {
			break
		}
		stalled := next.Gap <= goodGap && next.Gap > now.Gap/4
		if now = next; stalled || now.Gap <= roundingGap {
			break
		}
	}
	return now
}

func (r Regularised) direction(e *system, now iterate) []float64 {
	floats.ScaleTo(e.within, 1/r.AlphaY, now.Y)
	for s, free := range now.free {
		if e.between[s] = 0; free {
			e.between[s] = sum(r.of(s, e.within))
		}
	}
	// A huge diagonal holds the coordinates that press on the box.
	const held = 1e60
	diagonal, direction := filled(len(now.X), r.AlphaX), make([]float64, len(now.X))
	for s, x := range now.X {
		if direction[s] = -now.gradient[s]; r.Box-math.Abs(x) <= 1e-9*r.Box && x*direction[s] > 0 {
			diagonal[s] = held
		}
	}
	if !e.factorise(diagonal, r.AlphaX) {
		return nil
	}
	e.solve(direction)
	for s, x := range now.X {
		if diagonal[s] == held {
			direction[s] = math.Copysign(r.Box, x) - x
		}
	}
	return direction
}

func (r Regularised) search(now iterate, direction []float64, halvings int) (iterate, bool) {
	noise := 1e-14 * (1 + math.Abs(now.Value) + floats.Norm(now.X, math.Inf(1)))
	x := make([]float64, len(direction))
	for step := 1.0; halvings >= 0; step, halvings = step/2, halvings-1 {
		next := r.at(floats.AddScaledTo(x, now.X, step, direction))
		// Near the solution rounding hides the fall in value, but not that in the gap.
		if next.Value < now.Value-noise || next.Value <= now.Value+noise && next.Gap < now.Gap {
			return next, true
		}
		if now.Gap <= roundingGap {
			break
		}
	}
	return now, false
}
