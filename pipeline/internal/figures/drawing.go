package figures

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"ballast/analyze"
	"ballast/report"
)

// drawing is a figure, with what the summary says of it.
type drawing struct {
	report.Plot
	slopes []slope
	// facts are plain lines, for findings that are not slopes.
	facts []string
}

// slope is fitted on log axes, and set against what theory predicts.
type slope struct {
	of string // in plain words
	analyze.Quantity
	predicted float64
	// bend, if not empty, says that the points follow no one power law.
	bend string
}

// against says where the interval lies beside the prediction.
func (s slope) against() string {
	switch {
	case *s.High < s.predicted:
		return "below"
	case *s.Low > s.predicted:
		return "above"
	}
	return "consistent with"
}

// stated is the slope for a caption.
func (s slope) stated() report.Text {
	if s.Value == nil {
		return "not defined, as some point is not positive"
	}
	return fmt.Sprintf("%s (%s to %s), %s the predicted %s%s",
		decimals(*s.Value), decimals(*s.Low), decimals(*s.High), s.against(), report.Number(s.predicted), minus(s.bend))
}

// decimals shows two, or three where two would hide which side of a prediction x is on.
func decimals(x float64) report.Text {
	text := fmt.Sprintf("%.2f", x)
	if strings.HasSuffix(text, ".00") || strings.HasSuffix(text, ".50") {
		text = fmt.Sprintf("%.3f", x)
	}
	return minus(text)
}

func minus(numbers string) report.Text { return strings.ReplaceAll(numbers, "-", "−") }

func (d *drawing) summary() (lines []string) {
	for _, s := range d.slopes {
		fitted := "none: some point is not positive"
		if s.Value != nil {
			fitted = fmt.Sprintf("%6.3f (%6.3f to %6.3f), %s the predicted %g%s", *s.Value, *s.Low, *s.High, s.against(), s.predicted, s.bend)
		}
		lines = append(lines, fmt.Sprintf("  %-34s slope %s", s.of, fitted))
	}
	for _, fact := range d.facts {
		lines = append(lines, "  "+fact)
	}
	return lines
}

// series is a mean at each x, and the power law through those from x[from] up to x[to].
type series struct {
	x        []float64
	y        []analyze.Quantity
	from, to int
	slope    analyze.Quantity
	fitted   []float64
}

// add appends a point whose datasets no other point shares.
func (s *series) add(x float64, y analyze.Quantity) { s.x, s.y = append(s.x, x), append(s.y, y) }

// fit fits all the points, which are independent.
func (s series) fit() series { return s.fitWithin(0, math.Inf(1)) }

func (s series) fitWithin(least, most float64) series {
	s.from, _ = slices.BinarySearch(s.x, least)
	s.to, _ = slices.BinarySearch(s.x, math.Nextafter(most, math.Inf(1)))
	s.slope, s.fitted = analyze.PowerLaw(s.x[s.from:s.to], s.y[s.from:s.to])
	return s
}

// bend gives the range of the slopes between adjacent points, if some point misses
// the fit by over a tenth and by over twice its interval. The slope's own interval
// allows only for noise, and would pass a curve off as a line.
func (s series) bend() string {
	var local []float64
	bent := false
	for i, fitted := range s.fitted {
		at := s.from + i
		y := *s.y[at].Value
		bent = bent || math.Abs(math.Log(y/fitted)) > max(0.1, 2*math.Log(*s.y[at].High/y))
		if i > 0 {
			local = append(local, math.Log(y / *s.y[at-1].Value)/math.Log(s.x[at]/s.x[at-1]))
		}
	}
	if !bent {
		return ""
	}
	return fmt.Sprintf(" (the points bend: %.2f to %.2f between adjacent ones)", slices.Min(local), slices.Max(local))
}

// along returns the mean of independent paths, fitted from x = least on. The
// points of a path are dependent, so the slope's interval is a jackknife over paths.
func along(x []float64, paths [][]float64, least float64) series {
	means := func(paths [][]float64) (s series) {
		for i := range x {
			s.add(x[i], mean(paths, func(path []float64) float64 { return path[i] }))
		}
		return s.fitWithin(least, math.Inf(1))
	}
	s, count, squares := means(paths), float64(len(paths)), 0.0
	for i := range paths {
		without := means(slices.Concat(paths[:i], paths[i+1:])).slope
		if s.slope.Value == nil || without.Value == nil {
			s.slope, s.fitted = without, nil
			return s
		}
		shift := *without.Value - *s.slope.Value
		squares += shift * shift
	}
	margin := distuv.StudentsT{Sigma: 1, Nu: count - 1}.Quantile(0.975) * math.Sqrt(squares*(count-1)/count)
	s.slope = analyze.Estimated(*s.slope.Value, *s.slope.Value-margin, *s.slope.Value+margin, "The slope on log axes, with a jackknife over runs.")
	return s
}

func (s series) curve(label report.Text, role report.Role, group int) report.Curve {
	c := report.Curve{Label: label, Role: role, Group: group}
	for i, x := range s.x {
		c.Points = append(c.Points, report.Point{X: x, Quantity: s.y[i]})
	}
	return c
}

// line is a curve with no intervals.
func line(label report.Text, role report.Role, group int, x, y []float64) report.Curve {
	var s series
	for i := range y {
		s.add(x[i], analyze.Exact.Of(y[i], ""))
	}
	return s.curve(label, role, group)
}

// show adds a fitted series to a panel and, under the name of, to the summary. It
// returns the slope for the caption.
func (d *drawing) show(p *report.Panel, label report.Text, group int, s series, of string, predicted float64) report.Text {
	if s.slope.Value != nil {
		label += ", slope " + minus(strings.Replace(fmt.Sprintf("%.2f", *s.slope.Value), "-0.00", "0.00", 1))
		p.Curves = append(p.Curves, line("", report.Fitted, group, s.x[s.from:s.to], s.fitted))
	}
	p.Curves = append(p.Curves, s.curve(label, report.Measured, group))
	d.slopes = append(d.slopes, slope{of, s.slope, predicted, s.bend()})
	return d.slopes[len(d.slopes)-1].stated()
}

// guide adds a line of a given slope, from so many times the first fitted point of s.
func guide(p *report.Panel, label report.Text, role report.Role, s series, power, times float64) {
	if s.fitted != nil {
		x := []float64{s.x[s.from], s.x[s.to-1]}
		start := times * s.fitted[0]
		p.Curves = append(p.Curves, line(label, role, report.Neutral, x, []float64{start, start * math.Pow(x[1]/x[0], power)}))
	}
}

// The ends of captions.
const (
	howToReadFits   = " Bars and brackets are 95% intervals. Dashed lines are fitted power laws."
	howToRead       = howToReadFits + " Grey lines show a slope only."
	howToReadBounds = howToReadFits + " Dash-dotted lines are bounds."
)

func column[T, V any](trials []T, of func(T) V) []V {
	values := make([]V, len(trials))
	for i, trial := range trials {
		values[i] = of(trial)
	}
	return values
}

func mean[T any](trials []T, of func(T) float64) analyze.Quantity {
	return analyze.Mean(column(trials, of), "")
}

func count[T any](trials []T, holds func(T) bool) (n int) {
	for _, trial := range trials {
		if holds(trial) {
			n++
		}
	}
	return n
}

// whole is the markup for a count, which must have at most three significant digits.
func whole[T int | int64](n T) report.Text { return report.Number(float64(n)) }

// ratios says how many times the measured values some bounds are.
func ratios(bounds []float64, s series) report.Text {
	least, most := math.Inf(1), math.Inf(-1)
	for i, bound := range bounds {
		least, most = min(least, bound / *s.y[i].Value), max(most, bound / *s.y[i].Value)
	}
	return report.Number(least) + " to " + report.Number(most)
}

var (
	sizeAxis = report.Axis{Label: "Transitions $n$"}
	stepAxis = report.Axis{Label: "Steps $T$"}
)
