package report

import (
	"slices"
	"strings"

	"ballast/analyze"
	"ballast/report/internal/typeset"
)

const (
	paperTitle   = "“Statistical Complexity of Soft Bellman Residual Minimization”"
	notAvailable = "Not available"
)

// run is the results of one training run, with the methods that put them into
// words and figures.
type run struct{ *analyze.Results }

// value returns a quantity's value, unless it is absent or null.
func (r run) value(name string) (float64, bool) {
	if q := r.Quantities[name]; q.Value != nil {
		return *q.Value, true
	}
	return 0, false
}

// interval returns the ends of a quantity's interval, if it has one.
func (r run) interval(name string) (low, high float64, ok bool) {
	if q := r.Quantities[name]; q.Value != nil && q.Low != nil && q.High != nil {
		return *q.Low, *q.High, true
	}
	return 0, 0, false
}

// estimate returns a quantity's value and interval.
func (r run) estimate(name string) string {
	value, _ := r.value(name)
	if low, high, ok := r.interval(name); ok {
		return typeset.Number(value) + " (" + typeset.Number(low) + " to " + typeset.Number(high) + ")"
	}
	return typeset.Number(value)
}

func (r run) note(name string) string { return typeset.Prose(r.Quantities[name].Note) }

// whyMissing explains why a quantity has no value.
func (r run) whyMissing(name string) string {
	if note := r.note(name); note != "" {
		return note
	}
	return "The analysis gave no value for " + typeset.Label(name) + "."
}

func (r run) continuous() bool { return r.Data.States == 0 }

// sentences joins those of its arguments that are not empty.
func sentences(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), " ")
}

// when returns text if the condition holds, and otherwise nothing.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// counted returns "1 state" or "12 states".
func counted[T int | int64](n T, noun string) string {
	return typeset.Count(n) + " " + noun + when(n != 1, "s")
}

func shareOf(part, whole int) string { return typeset.Percent(float64(part) / float64(max(whole, 1))) }
