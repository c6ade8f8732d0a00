package analyze

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// tQuantile returns the factor of a two-sided 95% interval.
func tQuantile(freedom int) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(freedom)}.Quantile(0.975)
}

// meanAndError returns the mean of at least two values, and its standard error.
func meanAndError(values []float64) (mean, standardError float64) {
	n := float64(len(values))
	for _, x := range values {
		mean += x
	}
	mean /= n
	squares := 0.0
	for _, x := range values {
		squares += (x - mean) * (x - mean)
	}
	return mean, math.Sqrt(squares / (n - 1) / n)
}

// jackknifeMargin returns the half-width of a 95% interval from the values that
// a statistic takes with each unit left out in turn.
func jackknifeMargin(leftOut []float64) float64 {
	_, standardError := meanAndError(leftOut)
	return tQuantile(len(leftOut)-1) * float64(len(leftOut)-1) * standardError
}
