package esp_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"ballast/analyze/esp"
	"ballast/train/saddle"
)

// Φ_ξ = x²/2 − y²/2 + ξx with ξ = ±1. The solution of n samples is minus their
// mean, so d² is 1/n, and the sharp form of Theorem 3 is exact.
func ExampleMeasure() {
	one, zero := mat.NewDiagDense(1, []float64{1}), mat.NewDense(1, 1, nil)
	var samples []saddle.QuadraticSample
	for _, xi := range []float64{-1, 1} {
		samples = append(samples, saddle.QuadraticSample{P: one, Q: one, B: zero, Linear: saddle.Point{X: []float64{xi}, Y: []float64{0}}})
	}
	bed, err := esp.NewTestBed(saddle.Quadratic{X: saddle.Free(1), Y: saddle.Free(1)}, samples)
	if err != nil {
		log.Fatal(err)
	}
	const n, datasets, seed = 100, 5000, 1
	weights, bounds := bed.Bounds(n)
	measured, err := esp.Measure(context.Background(), bed.Quadratic, bed.Population, n, weights, datasets, seed)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("d² %.2f, sharp bound %.2f, Theorem 3 %.2f\n",
		*measured.SquaredDistance.Value, esp.Theorem3Sharp(n, bed.Smooth).SquaredDistance, bounds.SquaredDistance)
	// Output: d² 0.01, sharp bound 0.01, Theorem 3 0.08
}
