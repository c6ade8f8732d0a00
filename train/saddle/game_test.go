package saddle_test

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"ballast/train/saddle"
)

func TestGameReferenceCases(t *testing.T) {
	var reference struct {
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
	content, err := os.ReadFile("testdata/saddle.json")
	if err != nil || json.Unmarshal(content, &reference) != nil || len(reference.Game.Cases) == 0 {
		t.Fatal("the reference cannot be read", err)
	}
	g, losses := saddle.NewGame(make([]string, 3), make([]string, 4)), slices.Concat(reference.Game.A...)
	check := func(weights saddle.Pair, want saddle.Solution, plainGap float64) {
		got, err := g.Solve(losses, weights, nil)
		if err != nil || !floats.EqualApprox(slices.Concat(got.X, got.Y), slices.Concat(want.X, want.Y), 1e-6) ||
			math.Abs(got.Value-want.Value) > 1e-8 || got.Gap > 1e-14 || math.Abs(g.Gap(losses, got.Point)-plainGap) > 1e-5 {
			t.Errorf("at the weights %v got %+v (%v), want %+v", weights, got, err, want)
		}
	}
	check(saddle.Pair{}, reference.Game.Unregularised, 0)
	for _, c := range reference.Game.Cases {
		check(g.Weights(c.N), c.Expect.Solution, c.Expect.PlainGap)
	}
}
