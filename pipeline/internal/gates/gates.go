// Package gates judges results against the limits that the user set on them.
package gates

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ballast/analyze"
	"ballast/datasets"
)

// Set is all the gates of a run.
type Set struct {
	Limits []Limit
	// Warnings are the codes that must not appear.
	Warnings []string
}

// Limit bounds a quantity, or one end of its interval. Equality passes.
type Limit struct {
	Quantity string
	// End is "low", "high", or empty for the value itself.
	End string
	// Side is "min" or "max".
	Side string
	At   float64
}

// Key returns the limit's place under the setting gates, as in "stability.high.max".
func (l Limit) Key() string {
	if l.End == "" {
		return l.Quantity + "." + l.Side
	}
	return l.Quantity + "." + l.End + "." + l.Side
}

// Verdict is the outcome of one gate.
type Verdict struct {
	// Gate is a [Limit.Key], or "warnings." and a code.
	Gate    string   `json:"gate"`
	Passed  bool     `json:"passed"`
	Limit   *float64 `json:"limit"`
	Value   *float64 `json:"value"`
	Message string   `json:"message"`
}

// Judge returns a verdict for every gate. What cannot be shown to pass fails.
// nearest suggests a name for one that the results do not have, or returns "".
func (s Set) Judge(results analyze.Summary, nearest func(name string) string) []Verdict {
	verdicts := []Verdict{}
	for _, limit := range s.Limits {
		if quantity, found := results.Quantities[limit.Quantity]; found {
			verdicts = append(verdicts, limit.Judge(quantity))
			continue
		}
		advice := "analyze/quantities.csv lists them."
		if name := nearest(limit.Quantity); name != "" {
			advice = "did you mean " + name + "?"
		}
		verdicts = append(verdicts, Verdict{Gate: limit.Key(), Limit: &limit.At, Message: fmt.Sprintf(
			"these results have no quantity %s; %s To remove the gate: --set gates.%[1]s=", limit.Quantity, advice)})
	}
	for _, code := range s.Warnings {
		verdict := Verdict{Gate: "warnings." + code, Passed: true, Message: "there is no warning " + code}
		if i := slices.IndexFunc(results.Warnings, func(w datasets.Warning) bool { return w.Code == code }); i >= 0 {
			verdict.Passed, verdict.Message = false, results.Warnings[i].Message
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts
}

// Judge compares a quantity with the limit.
func (l Limit) Judge(q analyze.Quantity) Verdict {
	verdict, subject := Verdict{Gate: l.Key(), Limit: &l.At}, l.Quantity
	if q.Value == nil {
		verdict.Message = strings.TrimSpace(l.Quantity + " has no value. " + q.Note)
		return verdict
	}
	if l.End != "" {
		subject = "the " + l.End + " end of " + l.Quantity
	}
	if verdict.Value = map[string]*float64{"": q.Value, "low": q.Low, "high": q.High}[l.End]; verdict.Value == nil {
		verdict.Message = fmt.Sprintf("%s has no interval, and so no %s end", l.Quantity, l.End)
		return verdict
	}
	value, relation := *verdict.Value, "above the maximum of"
	switch {
	case l.Side == "max" && value <= l.At:
		verdict.Passed, relation = true, "within the maximum of"
	case l.Side == "min" && value >= l.At:
		verdict.Passed, relation = true, "not below the minimum of"
	case l.Side == "min":
		relation = "below the minimum of"
	}
	verdict.Message = fmt.Sprintf("%s is %s, %s %v", subject, beside(value, l.At), relation, l.At)
	return verdict
}

// beside rounds value, but never onto or across the limit.
func beside(value, limit float64) string {
	text := strconv.FormatFloat(value, 'g', 6, 64)
	if rounded, _ := strconv.ParseFloat(text, 64); (rounded < limit) != (value < limit) || (rounded > limit) != (value > limit) {
		return fmt.Sprint(value)
	}
	return text
}

// FailedError says that the work is done, and that these gates failed.
type FailedError struct{ Verdicts []Verdict }

func (e *FailedError) Error() string {
	names := make([]string, len(e.Verdicts))
	for i, verdict := range e.Verdicts {
		names[i] = verdict.Gate
	}
	return "gates failed: " + strings.Join(names, ", ")
}

// Check returns a [FailedError] unless every gate passed.
func Check(verdicts []Verdict) error {
	if failed := slices.DeleteFunc(slices.Clone(verdicts), func(v Verdict) bool { return v.Passed }); len(failed) > 0 {
		return &FailedError{failed}
	}
	return nil
}
