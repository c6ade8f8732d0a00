package chart

import (
	"math"

	"gonum.org/v1/plot"

	"ballast/report/internal/typeset"
)

// scale maps values to positions along an axis. On a log axis the position is
// the logarithm, so plot only ever sees linear axes; its own log axes panic on
// zero, negative, empty and constant series.
type scale struct {
	log       bool
	low, high float64 // positions
}

func newScale(log bool) scale { return scale{log: log, low: math.Inf(1), high: math.Inf(-1)} }

func (s scale) shows(value float64) bool {
	return !math.IsNaN(value) && !math.IsInf(value, 0) && (!s.log || value > 0)
}

func (s scale) empty() bool { return s.low > s.high }

func (s scale) position(value float64) float64 {
	if s.log {
		return math.Log10(value)
	}
	return value
}

// include widens the scale to hold those of the values that it can show.
func (s *scale) include(values ...float64) {
	for _, value := range values {
		if s.shows(value) {
			s.low, s.high = min(s.low, s.position(value)), max(s.high, s.position(value))
		}
	}
}

// padded returns the scale with room around the data. A log axis spans most of
// a decade at least, so that it has ticks and noise does not look like a trend.
func (s scale) padded() scale {
	if s.empty() {
		s.low, s.high = 0, 0
	}
	span := s.high - s.low
	margin := 0.05 * span
	if s.log {
		margin = max(margin, (0.8-span)/2)
	} else if span <= 1e-9*math.Abs(s.high) {
		margin = max(math.Abs(s.high)/2, 1e-9)
	}
	s.low, s.high = s.low-margin, s.high+margin
	return s
}

// fraction returns how far along the axis a value lies. One that the axis
// cannot show, such as the negative end of an interval, lies at its start.
func (s scale) fraction(value float64) float64 {
	if !s.shows(value) {
		return 0
	}
	return s.fractionAt(s.position(value))
}

func (s scale) fractionAt(position float64) float64 { return (position - s.low) / (s.high - s.low) }

// ticks returns ticks at positions, about the given number of them labelled.
func (s scale) ticks(labels int) []plot.Tick {
	if s.log {
		return s.logTicks(labels)
	}
	rough := (s.high - s.low) / float64(labels)
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if factor*step >= rough {
			step *= factor
			break
		}
	}
	var ticks []plot.Tick
	for i := range labels + 1 {
		if value := (math.Ceil(s.low/step) + float64(i)) * step; value <= s.high {
			ticks = append(ticks, plot.Tick{Value: value, Label: typeset.Rounded(value, 12)})
		}
	}
	return ticks
}

func (s scale) logTicks(labels int) []plot.Tick {
	span := s.high - s.low
	stride := int(math.Ceil(span / float64(labels)))
	fewDecades := math.Floor(s.high)-math.Ceil(s.low) < 1 || span < 1.5
	var ticks []plot.Tick
	for exponent := int(math.Floor(s.low)); float64(exponent) <= s.high; exponent++ {
		for digit := 1; digit <= 9; digit++ {
			tick := plot.Tick{Value: float64(exponent) + math.Log10(float64(digit))}
			switch {
			case tick.Value < s.low || tick.Value > s.high:
				continue
			case fewDecades && (digit == 1 || digit == 2 || digit == 5):
				tick.Label = typeset.Number(float64(digit) * math.Pow10(exponent))
			case digit == 1 && exponent%stride == 0:
				tick.Label = typeset.Power(exponent)
			case digit > 1 && span > 7, span > 40: // minor ticks would merge
				continue
			}
			ticks = append(ticks, tick)
		}
	}
	return ticks
}
