package saddle

import (
	"math/rand/v2"
	"slices"
)

// lottery is the law of one cell's row: finitely many, each of which knows how
// to add itself to a vector of statistics.
type lottery struct {
	cumulative []float64
	rows       []func(statistics []float64, weight float64)
}

func (l *lottery) offer(chance float64, add func(statistics []float64, weight float64)) {
	if chance > 0 {
		l.cumulative, l.rows = append(l.cumulative, l.total()+chance), append(l.rows, add)
	}
}

func (l *lottery) total() float64 {
	if len(l.rows) == 0 {
		return 0
	}
	return l.cumulative[len(l.rows)-1]
}

// drawnFrom returns the population whose samples hold a row of every lottery.
func drawnFrom(width int, cells ...lottery) Population {
	mean := make([]float64, width)
	for _, l := range cells {
		below := 0.0
		for i, add := range l.rows {
			add(mean, (l.cumulative[i]-below)/l.total())
			below = l.cumulative[i]
		}
	}
	return Population{Mean: mean, Draw: func(n int, random *rand.Rand) []float64 {
		statistics := make([]float64, width)
		for _, l := range cells {
			counts := make([]int, len(l.rows))
			for range n {
				i, _ := slices.BinarySearch(l.cumulative, random.Float64()*l.total())
				counts[i]++
			}
			for i, count := range counts {
				l.rows[i](statistics, float64(count)/float64(n))
			}
		}
		return statistics
	}}
}
