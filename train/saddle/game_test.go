package saddle_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"ballast/train/internal/reference"
	"ballast/train/saddle"
)

func TestGameReferenceCases(t *testing.T) {
	var file struct {
		Game struct {
			A             [][]float64
			Unregularised saddle.Solution
			Cases         []struct {
				N      int
				Expect struct {
					saddle.Solution
					PlainGap float64 `json:"unregularised_gap"`
				}
			}
		}
	}
	if reference.Load(t, &file); len(file.Game.Cases) == 0 {
		t.Fatal("there are no reference cases")
	}
	g, losses := saddle.NewGame(make([]string, 3), make([]string, 4)), slices.Concat(file.Game.A...)
	check := func(weights saddle.Pair, want saddle.Solution, plainGap float64) {
		got, err := g.Solve(losses, weights, nil)
		if err != nil || !floats.EqualApprox(slices.Concat(got.X, got.Y), slices.Concat(want.X, want.Y), 1e-6) ||
			math.Abs(got.Value-want.Value) > 1e-8 || got.Gap > 1e-14 || math.Abs(g.Gap(losses, got.Point)-plainGap) > 1e-5 {
			t.Errorf("at the weights %v got %+v (%v), want %+v", weights, got, err, want)
		}
	}
	check(saddle.Pair{}, file.Game.Unregularised, 0)
	for _, c := range file.Game.Cases {
		check(g.Weights(c.N), c.Expect.Solution, c.Expect.PlainGap)
	}
}
