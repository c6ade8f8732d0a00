package report

import (
	"math"
	"slices"

	"ballast/analyze"
	"ballast/report/internal/chart"
	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

// comparison is a measured quantity and the paper's bounds on it.
type comparison struct {
	title    string
	subject  string // as it reads in a sentence
	measured rung
	// against names the measurement in a sentence.
	against string
	// bounds starts with the one that the first page quotes.
	bounds []rung
}

// rung is a quantity and its short label in the figure.
type rung struct{ name, label string }

var comparisons = []comparison{
	{"Stability", "stability", rung{"stability_scaled", "Measured, in the bounds’ coordinates"}, "the measured value (rescaled to match)",
		[]rung{{"stability_bound", "Theorem 3 as printed"}, {"stability_bound_minibatch", "Theorem 3, minibatch form"}}},
	{"Generalization gap: true error less training error", "the gap between true and training error",
		rung{"true_generalization_gap", "True, from the known model"}, "the true gap",
		[]rung{{"generalization_bound", "Lemma 5 with measured stability"}, {"generalization_bound_theorem3", "Lemma 5 with Theorem 3"}}},
	{"Excess risk: true error less the best possible", "the excess over the best possible error",
		rung{"true_excess_risk", "True, from the known model"}, "the true excess",
		[]rung{{"excess_risk_bound", "Theorem 7"}}},
}

var symbols = map[analyze.Kind]chart.Symbol{
	analyze.Exact:       {Label: "Exact", Marker: chart.Square, Color: chart.Black},
	analyze.Estimate:    {Label: "Estimate, with its interval", Marker: chart.Circle, Color: chart.Blue},
	analyze.Certificate: {Label: "Certificate", Marker: chart.Triangle, Color: chart.Orange},
	analyze.Paper:       {Label: "Paper’s formula, not a guarantee", Marker: chart.OpenDiamond, Color: chart.Red},
}

// times returns how many times the measured value a bound is, if that has a
// meaning.
func times(bound, measured float64) (string, bool) {
	ratio := bound / measured
	if !(bound > 0 && measured > 0) || math.IsInf(ratio, 0) {
		return "", false
	}
	if 0.95 < ratio && ratio < 1.05 { // two digits would hide which is larger
		return typeset.Rounded(ratio, 4), true
	}
	return typeset.Rounded(ratio, 2), true
}

// heldOutScale returns the upper end of the held-out error: the yardstick for a
// bound on error when there is no truth to compare it with.
func (r run) heldOutScale() float64 {
	_, high, _ := r.interval("heldout_msbe")
	return high
}

// compare puts a comparison's first bound into words. The ratio is to the
// measurement, and is empty if there is none.
func (r run) compare(c comparison) (phrase, ratio string) {
	bound, ok := r.value(c.bounds[0].name)
	if !ok {
		return "", ""
	}
	phrase = "The bound on " + c.subject + " is " + typeset.Number(bound)
	measured, known := r.value(c.measured.name)
	if ratio, ok := times(bound, measured); ok {
		return phrase + ", or " + ratio + " times " + c.against + when(bound < measured, ": *{the measurement exceeds the bound}") + ".", ratio
	}
	if known {
		return phrase + "; " + c.against + " is " + typeset.Number(measured) + ".", ""
	}
	if ratio, ok := times(bound, r.heldOutScale()); ok && c.measured.name != "stability_scaled" {
		return phrase + ", or " + ratio + " times the upper end of the held-out error.", ""
	}
	return phrase + ".", ""
}

// unitCaveat warns when the ratio for stability does not compare like with like.
func (r run) unitCaveat() string {
	_, bounded := r.value("stability_bound")
	return when(bounded && r.Data.Replaced == "episode",
		"The bound on stability is for one row replaced, but the measurement is for a whole episode.")
}

func (r run) boundsFinding() page.Finding {
	f := page.Finding{Question: "What do the bounds say?", Answer: notAvailable}
	var phrases []string
	for _, c := range comparisons {
		phrase, ratio := r.compare(c)
		if phrase != "" {
			phrases = append(phrases, phrase)
		}
		if ratio != "" && f.Qualifier == "" {
			f.Qualifier = "the bound on " + c.subject + " is " + ratio + " times the measurement"
		}
	}
	if len(phrases) == 0 {
		f.Text = "*{The paper’s bounds could not be evaluated.} " + r.whyMissing("generalization_bound")
		return f
	}
	f.Answer = "No guarantee"
	f.Text = sentences("They are the paper’s formulas on estimated constants, *{not guarantees}, and typically lie "+
		"hundreds to 10^{11} times above what is measured, or more.", sentences(phrases...), r.unitCaveat(), "Go by the measurements.")
	return f
}

func (r run) boundsSection() section {
	s := section{heading: "Bounds beside measurements"}
	ladder := chart.Ladder{Remarks: []string{sentences(r.verdict().headline+".",
		when(r.Training.Projected, "The bounds concern the projected risk."))}}
	var reasons []string
	anyBound := false
	for _, c := range comparisons {
		group := chart.RungGroup{Title: c.title, Rungs: r.rungs(c.measured)}
		measured, _ := r.value(c.measured.name)
		for _, bound := range r.rungs(c.bounds...) {
			if ratio, ok := times(bound.Value, measured); ok {
				bound.Comment = ratio + " times"
			}
			group.Rungs, anyBound = append(group.Rungs, bound), true
		}
		if len(group.Rungs) > 0 {
			ladder.Groups = append(ladder.Groups, group)
		}
		if _, ok := r.value(c.bounds[0].name); !ok && !slices.Contains(reasons, r.whyMissing(c.bounds[0].name)) {
			reasons = append(reasons, r.whyMissing(c.bounds[0].name))
		}
	}
	if !anyBound {
		s.paragraphs = []string{sentences("The bounds of "+paperTitle+" could not be evaluated.", sentences(reasons...))}
		return s
	}
	totals := r.rungs(
		rung{"empirical_msbe", "Training" + when(r.Training.Projected, " (lower bound)")},
		rung{"heldout_msbe", "Held out" + when(r.continuous(), " (bracket)")},
		rung{"true_msbe", "True, from the known model"})
	if len(totals) > 0 {
		ladder.Groups = append(ladder.Groups, chart.RungGroup{Title: "The error itself, for scale", Rungs: totals})
	}
	s.paragraphs = []string{sentences("The bounds are the formulas of "+paperTitle+". Their constants were estimated "+
		"along this run, where the theorems need the worst case, so a bound here is not a guarantee. They concern the "+
		"average over logs like this one, whereas a true value belongs to this log alone, and its gap can be negative.",
		when(r.Training.Projected, "Because ζ is not a table, they concern the projected risk: the part of the error that ζ can see."),
		r.unitCaveat(), when(len(reasons) > 0, "Some could not be evaluated. "+sentences(reasons...)))}
	s.figures = [][]page.Figure{{{Name: "bounds", Chart: ladder,
		Caption: "*{Each bound below the quantity that it bounds}, on one logarithmic axis. The farther right a diamond lies " +
			"of the measurement in its group, the looser the bound; the last column gives their ratio where both are known and " +
			"positive. A bound on the gap or the excess risk that lies far right of the error itself says little about this run."}}}
	return s
}

// rungs returns the figure's rows for those of the quantities that have a value.
func (r run) rungs(wanted ...rung) []chart.Rung {
	var rungs []chart.Rung
	for _, w := range wanted {
		value, ok := r.value(w.name)
		if !ok {
			continue
		}
		symbol, known := symbols[r.Quantities[w.name].Kind]
		if !known {
			symbol = symbols[analyze.Estimate]
		}
		low, high, _ := r.interval(w.name)
		rungs = append(rungs, chart.Rung{Label: w.label, Value: value, Low: low, High: high, Symbol: symbol})
	}
	return rungs
}
