// Package saddle solves the empirical problems of "Generalization Bounds for
// Stochastic Saddle Point Problems":
//
//	min over x, max over y of  Φₙ(x, y) + Ψ(x, y),
//
// where Φₙ is the mean of Φ_ξ over n samples ξ and Ψ is a regulariser.
//
// In every [Problem] here, Φ_ξ is affine in a vector of statistics of ξ. One
// sample, a dataset and the population are therefore the same function at
// different vectors, and a neighbour's is mean + (new − old)/n.
package saddle

import (
	"math"
	"math/rand/v2"
)

// Point holds both players' variables, or a gradient. X minimises.
type Point struct {
	X []float64 `json:"x"`
	Y []float64 `json:"y"`
}

// Pair holds a number for each player.
type Pair struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// Solution is a saddle point of Φ + Ψ.
type Solution struct {
	Point
	// Value is Φ + Ψ at the point.
	Value float64 `json:"value"`
	// Gap certifies it: the duality gap of Φ + Ψ there is at most this.
	Gap float64 `json:"gap"`
}

// Problem is a family of objectives Φ, indexed by a vector of statistics, with
// its feasible sets, its norms and its solver. Weights are those of the
// regulariser, (αx, αy). Methods are safe for concurrent use, keep no argument
// and change none.
type Problem interface {
	// Solve returns the saddle point of Φ + Ψ, to rounding. Zero weights give
	// a saddle point of Φ itself. From warm, if not nil, it takes at least one
	// step, so that a neighbour moves however near it is.
	Solve(statistics []float64, weights Pair, warm *Point) (Solution, error)
	// Gradient returns both partial gradients of Φ, without Ψ.
	Gradient(statistics []float64, at Point) Point
	// Moduli returns how strongly convex Φ + Ψ is in x, and how strongly
	// concave in y, in the norms: μ + ν. A player with no choice has +Inf.
	Moduli(statistics []float64, weights Pair) Pair
	// Norms returns the norm of each player.
	Norms() (x, y Norm)
	// Gap returns max over y of the mean of Φ(xᵢ, y), less min over x of the
	// mean of Φ(x, yᵢ). For one point that is its duality gap; for the
	// solutions of many datasets, with the population's statistics, the weak
	// generalization measure.
	Gap(statistics []float64, points ...Point) float64
}

// Population is the known law of a problem's samples.
type Population struct {
	// Mean holds the expected statistics.
	Mean []float64
	// Draw returns the mean statistics of n fresh samples. Calls may overlap.
	Draw func(n int, random *rand.Rand) []float64
}

// Norm measures a player's moves.
type Norm int

// The norms.
const (
	Euclidean Norm = iota
	// Taxicab is the sum of absolute values, in which entropy is 1-strongly
	// concave on the simplex.
	Taxicab
)

// Distance returns ‖a − b‖.
func (n Norm) Distance(a, b []float64) float64 {
	sum := 0.0
	for i := range a {
		if d := a[i] - b[i]; n == Taxicab {
			sum += math.Abs(d)
		} else {
			sum += d * d
		}
	}
	if n == Taxicab {
		return sum
	}
	return math.Sqrt(sum)
}

// Dual returns the dual norm of a gradient.
func (n Norm) Dual(gradient []float64) float64 {
	if n == Euclidean {
		return n.Distance(gradient, make([]float64, len(gradient)))
	}
	largest := 0.0
	for _, g := range gradient {
		largest = max(largest, math.Abs(g))
	}
	return largest
}
