package saddle

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"ballast/train/internal/matrixgame"
)

// Game is the zero-sum game of Theorem 5, over mixed strategies:
//
//	Φ = x′Ay,  Ψ = αx·Σ x log x − αy·Σ y log y.
//
// x is the row player's and minimises, so the statistics are what that player
// loses: A, row after row, which a log scales to [−1, 1].
type Game struct {
	// Rows and Columns label the two players' strategies.
	Rows, Columns []string
	// A scaled loss a is the payoff Offset − Scale·a in the user's units.
	Offset, Scale float64

	multiplier float64
	payoffs    []float64 // of each row of the log
}

// NewGame returns the game between strategies with these labels, of which each
// player needs at least one. Its statistics are the negated payoffs.
func NewGame(rows, columns []string) *Game {
	return &Game{Rows: rows, Columns: columns, Scale: 1, multiplier: 1}
}

// Payoff returns what the row player wins, in the user's units, at a scaled loss.
// What differs from 0 only by rounding is 0.
func (g *Game) Payoff(loss float64) float64 {
	if payoff := g.Offset - g.Scale*loss; math.Abs(payoff) > 1e-13*g.Scale {
		return payoff
	}
	return 0
}

func (g *Game) loss(payoff float64) float64 { return (g.Offset - payoff) / g.Scale }

func (g *Game) matrix(statistics []float64) matrixgame.Game {
	return matrixgame.Game{Rows: len(g.Rows), Columns: len(g.Columns), A: statistics}
}

// Weights implements [Logged] with Theorem 5's 1/√(n log N). A player with one
// strategy has no regulariser.
func (g *Game) Weights(n int) Pair {
	weight := func(strategies []string) float64 {
		if len(strategies) == 1 {
			return 0
		}
		return g.multiplier / math.Sqrt(float64(n)*math.Log(float64(len(strategies))))
	}
	return Pair{weight(g.Rows), weight(g.Columns)}
}

// Solve implements [Problem]. The weights are both zero, or else positive for
// each player who has a choice.
func (g *Game) Solve(statistics []float64, weights Pair, warm *Point) (Solution, error) {
	var s matrixgame.Solution
	var err error
	switch moduli := g.Moduli(statistics, weights); {
	case len(statistics) != g.width() || len(statistics) == 0:
		err = fmt.Errorf("%d losses do not fill a game of %d x %d", len(statistics), len(g.Rows), len(g.Columns))
	case weights == Pair{}:
		s, err = g.matrix(statistics).Exact()
	case !(moduli.X > 0 && moduli.Y > 0):
		err = fmt.Errorf("the weights %v and %v must be both positive or both zero", weights.X, weights.Y)
	case warm == nil:
		s, err = g.matrix(statistics).Regularised(weights.X, weights.Y, nil, nil)
	default:
		s, err = g.matrix(statistics).Regularised(weights.X, weights.Y, warm.X, warm.Y)
	}
	return Solution{Point: Point{s.X, s.Y}, Value: s.Value, Gap: s.Gap}, err
}

// Gradient implements [Problem].
func (g *Game) Gradient(statistics []float64, at Point) Point {
	m := g.matrix(statistics)
	return Point{m.RowLosses(at.Y), m.ColumnGains(at.X)}
}

// Moduli implements [Problem]. Φ is bilinear, so they are the weights.
func (g *Game) Moduli(_ []float64, weights Pair) Pair {
	if len(g.Rows) == 1 {
		weights.X = math.Inf(1)
	}
	if len(g.Columns) == 1 {
		weights.Y = math.Inf(1)
	}
	return weights
}

// Norms implements [Problem].
func (*Game) Norms() (x, y Norm) { return Taxicab, Taxicab }

// Gap implements [Problem].
func (g *Game) Gap(statistics []float64, points ...Point) float64 {
	x, y := make([]float64, len(g.Rows)), make([]float64, len(g.Columns))
	for _, point := range points {
		floats.AddScaled(x, 1/float64(len(points)), point.X)
		floats.AddScaled(y, 1/float64(len(points)), point.Y)
	}
	return g.matrix(statistics).Gap(x, y)
}
