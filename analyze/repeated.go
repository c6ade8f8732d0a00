package analyze

import (
	"fmt"
	"math"
	"slices"

	"ballast/analyze/internal/moments"
)

// Mean estimates a mean from independent values, such as one quantity on several
// logs. If none is negative the interval is formed on the log scale, since such
// measures are skewed to the right.
func Mean(values []float64, note string) Quantity {
	if len(values) < 2 {
		return Estimate.Missing("An interval needs two values or more.")
	}
	mean, standardError := moments.MeanAndError(values)
	margin := moments.TQuantile(len(values)-1) * standardError
	switch least := slices.Min(values); {
	case least == slices.Max(values):
		return Estimated(least, least, least, note+" Every value was the same; a rarer draw might not be.")
	case least < 0:
		return Estimated(mean, mean-margin, mean+margin, note)
	}
	return Estimated(mean, mean/math.Exp(margin/mean), mean*math.Exp(margin/mean), note)
}

// PowerLaw fits y = c·x^slope to independent estimates, on log axes. It also
// returns the fitted y at each x, or nil if the slope is missing.
func PowerLaw(x []float64, y []Quantity) (slope Quantity, fitted []float64) {
	const normalQuantile = 1.96
	if len(x) < 2 || len(x) != len(y) {
		return Estimate.Missing("A slope needs two points or more."), nil
	}
	var values, relativeErrors []float64
	for i, q := range y {
		if q.Value == nil || q.High == nil || *q.Value <= 0 || x[i] <= 0 {
			return Estimate.Missing("The measure is missing or not positive at some point, so it has no slope."), nil
		}
		values, relativeErrors = append(values, *q.Value), append(relativeErrors, math.Log(*q.High / *q.Value)/normalQuantile)
	}
	power, standardError := moments.LogSlope(x, values, relativeErrors)
	slope = Estimated(power, power-normalQuantile*standardError, power+normalQuantile*standardError,
		fmt.Sprintf("The slope on log axes, over %d points.", len(x)))
	logFactor := 0.0
	for i := range x {
		logFactor += (math.Log(values[i]) - power*math.Log(x[i])) / float64(len(x))
	}
	for i := 0; i < len(x) && slope.Value != nil; i++ {
		fitted = append(fitted, math.Exp(logFactor+power*math.Log(x[i])))
	}
	return slope, fitted
}
