package sgda

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func TestStreamsDrawEveryPositionAlike(t *testing.T) {
	const n, steps = 37, 20_000
	for _, sampling := range []string{"uniform", "without-replacement", "reshuffle"} {
		stream, batch := NewStream(sampling, n, 1, 0), make([]int32, 5)
		counts, repeats := make([]float64, n), 0
		for step := range int64(steps) {
			stream.Fill(step, batch)
			for _, position := range batch {
				counts[position]++
			}
			slices.Sort(batch)
			if len(slices.Compact(slices.Clone(batch))) < len(batch) {
				repeats++
			}
		}
		statistic, expected := 0.0, float64(steps*len(batch))/n
		for _, count := range counts {
			statistic += (count - expected) * (count - expected) / expected
		}
		if statistic > (distuv.ChiSquared{K: n - 1}).Quantile(1-1e-6) {
			t.Errorf("%s: χ² = %.1f", sampling, statistic)
		}
		// The birthday problem: 1 − 36·35·34·33/37⁴.
		if want, checked := map[string]float64{"uniform": 0.2458, "without-replacement": 0}[sampling]; checked && math.Abs(float64(repeats)/steps-want) > want/10 {
			t.Errorf("%s: %d of %d batches repeat a position", sampling, repeats, steps)
		}
	}
}

func TestReshuffleMakesFreshPermutations(t *testing.T) {
	for _, n := range []int{1, 2, 50, 64, 1025} {
		// One batch of two passes, so that a pass ends inside it.
		passes := make([]int32, 2*n)
		NewStream("reshuffle", n, 7, 0).Fill(3, passes)
		if n > 2 && slices.Equal(passes[:n], passes[n:]) {
			t.Errorf("n = %d: two passes have the same order", n)
		}
		for pass := range slices.Chunk(passes, n) {
			for i, position := range slices.Sorted(slices.Values(pass)) {
				if int(position) != i {
					t.Fatalf("n = %d: a pass misses position %d", n, i)
				}
			}
		}
	}
}

func TestScheduleSum(t *testing.T) {
	for _, power := range []float64{0, 0.75, 1} {
		schedule, sum := Schedule{C1: 30, C2: 100, Power: power}, 0.0
		for step := range int64(5000) {
			sum += schedule.At(step)
		}
		if schedule.At(0) != 0.3 || math.Abs(schedule.Sum(5000)-sum) > 0.3 {
			t.Errorf("power %v: first step %v, sum %v for %v", power, schedule.At(0), schedule.Sum(5000), sum)
		}
	}
}
