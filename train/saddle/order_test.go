package saddle

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestTrendIsStandardInShuffledLogs(t *testing.T) {
	cells := make([][]int32, 3)
	for row := range int32(120) {
		cell := min(row%8, 2)
		cells[cell] = append(cells[cell], row)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"heavy tails": func() float64 { return 1 / random.NormFloat64() },
		"rare wins":   func() float64 { return math.Floor(random.Float64() + 0.05) },
	} {
		const logs = 2000
		squares, rewards := 0.0, make([]float64, 120)
		for range logs {
			for row := range rewards {
				rewards[row] = draw()
			}
			z := trend(rewards, cells)
			if squares += z * z / logs; math.Abs(z) >= suspectTrend {
				t.Errorf("%s: a false alarm at %v", name, z)
			}
		}
		if math.Abs(squares-1) > 0.12 {
			t.Errorf("%s: variance %v, want 1", name, squares)
		}
	}
	// A perfect order has a correlation of 1, on 3 degrees of freedom.
	if z := trend([]float64{9, 4, 2, 1}, [][]int32{{0, 1, 2, 3}}); math.Abs(z+math.Sqrt(3)) > 1e-12 {
		t.Errorf("got %v, want −√3", z)
	}
}
