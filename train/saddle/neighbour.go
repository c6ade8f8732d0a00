package saddle

import "math"

// Move is how far the solution moves when one of n samples is replaced, beside
// how far it may. With m the smaller of the two datasets' moduli:
type Move struct {
	// Distance is √(mx‖Δx‖² + my‖Δy‖²), the left side of Lemmas 1 and 2.
	Distance float64
	// Squares holds ‖Δx‖² and ‖Δy‖².
	Squares Pair
	// Lemma is the right side: √((ℓx + ℓx′)²/mx + (ℓy + ℓy′)²/my)/n, with ℓ of
	// the removed sample at the neighbour's solution and ℓ′ of the new one at the
	// original. It is Lemma 1 with no regulariser, and Lemma 2 with one.
	Lemma float64
	// Sharp is √(‖gx‖*²/mx + ‖gy‖*²/my)/n, with g the difference of the two
	// samples' gradients at the original solution. It needs no second solve.
	Sharp float64
}

// Replace re-solves, from base, the problem of n samples with the given mean
// statistics after one sample's are exchanged for another's.
func Replace(p Problem, mean []float64, n int, weights Pair, base Point, removed, added []float64) (Solution, Move, error) {
	moved := make([]float64, len(mean))
	for i := range moved {
		moved[i] = mean[i] + (added[i]-removed[i])/float64(n)
	}
	other, err := p.Solve(moved, weights, &base)
	if err != nil {
		return other, Move{}, err
	}
	m, movedModuli := p.Moduli(mean, weights), p.Moduli(moved, weights)
	m = Pair{min(m.X, movedModuli.X), min(m.Y, movedModuli.Y)}
	normX, normY := p.Norms()
	dx, dy := normX.Distance(base.X, other.X), normY.Distance(base.Y, other.Y)
	move := Move{Squares: Pair{dx * dx, dy * dy}, Distance: math.Sqrt(times(m.X, dx*dx) + times(m.Y, dy*dy))}

	// The proof uses each Lipschitz constant only between the two solutions, where
	// a convex function is steepest at an end. That gives the paper's constant for
	// a bilinear Φ, and a smaller one otherwise, which is finite on free space too.
	lipschitz := func(sample []float64, at, toward Point) Pair {
		here := p.Gradient(sample, at)
		return Pair{
			max(normX.Dual(here.X), normX.Dual(p.Gradient(sample, Point{toward.X, at.Y}).X)),
			max(normY.Dual(here.Y), normY.Dual(p.Gradient(sample, Point{at.X, toward.Y}).Y)),
		}
	}
	old, fresh := lipschitz(removed, other.Point, base), lipschitz(added, base, other.Point)
	move.Lemma = reach(n, m, Pair{old.X + fresh.X, old.Y + fresh.Y})

	before, after := p.Gradient(removed, base), p.Gradient(added, base)
	move.Sharp = reach(n, m, Pair{normX.Dual(difference(after.X, before.X)), normY.Dual(difference(after.Y, before.Y))})
	return other, move, nil
}

// reach is how far gradients of these lengths, in one of n samples, can move
// the solution.
func reach(n int, moduli, lengths Pair) float64 {
	return math.Sqrt(times(1/moduli.X, lengths.X*lengths.X)+times(1/moduli.Y, lengths.Y*lengths.Y)) / float64(n)
}

// times multiplies, and takes ∞·0 as 0: a player with no choice never moves.
func times(a, b float64) float64 {
	if a == 0 || b == 0 {
		return 0
	}
	return a * b
}

func difference(a, b []float64) []float64 {
	d := make([]float64, len(a))
	for i := range d {
		d[i] = a[i] - b[i]
	}
	return d
}
