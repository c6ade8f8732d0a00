package analyze

import (
	"math"
	"testing"
)

func TestMeanHasStudentsInterval(t *testing.T) {
	// The standard error is 1/√3, and t with 2 degrees of freedom is 4.302653.
	margin := 4.302653 / math.Sqrt(3)
	if q := Mean([]float64{-1, 0, 1}, ""); *q.Value != 0 || math.Abs(*q.High-margin) > 1e-5 || *q.Low != -*q.High {
		t.Errorf("signed values give %v to %v", *q.Low, *q.High)
	}
	if q := Mean([]float64{1, 2, 3}, ""); math.Abs(*q.High-2*math.Exp(margin/2)) > 1e-5 || *q.Low <= 0 {
		t.Errorf("positive values give %v to %v", *q.Low, *q.High)
	}
	if Mean([]float64{1}, "").Value != nil {
		t.Error("one value gave an interval")
	}
}

func TestPowerLawRecoversAnExactOne(t *testing.T) {
	x := []float64{1, math.E * math.E}
	around := func(y float64) Quantity { return Estimated(y, y/math.Exp(0.196), y*math.Exp(0.196), "") }
	slope, fitted := PowerLaw(x, []Quantity{around(3), around(3 / math.E)})
	// Two errors of 0.1, two units of log x apart.
	if math.Abs(*slope.Value+0.5) > 1e-12 || math.Abs(*slope.High+0.5-1.96*0.1*math.Sqrt2/2) > 1e-12 || math.Abs(fitted[0]-3) > 1e-12 {
		t.Errorf("slope %v up to %v, fitted %v", *slope.Value, *slope.High, fitted)
	}
	if slope, fitted = PowerLaw(x, []Quantity{around(3), Estimated(-1, -2, 1, "")}); slope.Value != nil || fitted != nil {
		t.Error("a negative mean gave a slope")
	}
}
