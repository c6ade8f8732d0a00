package report

import (
	"math"
	"strconv"

	"ballast/report/internal/chart"
	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

// valued is false for results that hold nothing of the policy's value, not even
// a reason for its absence.
func (r run) valued() bool {
	_, estimated := r.quantities["policy_value"]
	return estimated || r.has("true_policy_value")
}

// rival names what the learned policy is compared with, and the quantity of its value.
func (r run) rival() (words, name string) {
	if r.Value.Against == "baseline" {
		return "the baseline", "baseline_value"
	}
	return "the logged policy", "behaviour_value"
}

// comparison claims a difference only if its whole interval is on one side of zero.
func (r run) comparison() (answer, sentence string) {
	rival, _ := r.rival()
	low, high, known := r.interval("policy_improvement")
	difference := ": the difference in return (total discounted reward) is " + r.estimate("policy_improvement") + "."
	switch {
	case !known:
		return "Not known", sentences("*{The log cannot show whether the learned policy beats "+rival+".}", r.whyMissing("policy_improvement"))
	case low > 0:
		return "Yes", "*{The learned policy does better than " + rival + "}" + difference
	case high < 0:
		return "No, worse", "*{The learned policy does worse than " + rival + "}" + difference
	}
	return "Not shown", "*{These data cannot tell the learned policy from " + rival + "}" + difference
}

func (r run) valueFinding() page.Finding {
	rival, name := r.rival()
	answer, sentence := r.comparison()
	return page.Finding{
		Question: "Is the policy better?", Answer: answer, Qualifier: "against " + rival + ", on held-out data",
		Text: sentences(sentence,
			when(r.has("policy_value"), "The return of the learned policy is "+r.estimate("policy_value")+"."),
			when(r.has(name), "The return of "+rival+" is "+r.estimate(name)+"."),
			when(r.has("true_policy_value"), "The known model puts the learned policy at "+r.number("true_policy_value")+".")),
	}
}

func (r run) valueSection() section {
	s := section{heading: "What the policy is worth"}
	if _, estimated := r.quantities["policy_value"]; !estimated {
		s.paragraphs = []string{"The results hold no estimate of it."}
		return s
	}
	_, sentence := r.comparison()
	s.paragraphs = []string{sentences(sentence, "A return is the sum of rewards from an episode’s start, at discount "+
		strconv.FormatFloat(r.Value.Discount, 'g', -1, 64)+". The estimates assume that the logged state holds all that the logged decisions went by, "+
		"and that the process stays as it was.")}
	s.notes = []labelled{r.statement("Learned policy", "policy_value"), r.statement("Logged policy", "behaviour_value")}
	if r.Value.Against == "baseline" {
		s.notes = append(s.notes, r.statement("Baseline", "baseline_value"))
	}
	for _, e := range []entry{
		{"policy_improvement", "Improvement"}, {"effective_sample_size", "Effective episodes"}, {"low_propensity_share", "Low propensity"},
	} {
		if r.has(e.name) {
			s.notes = append(s.notes, r.statement(e.meaning, e.name))
		}
	}
	if !r.has("policy_value") {
		return s
	}
	row := []page.Figure{{
		Name: "value", Caption: "The learned policy’s return beside the logged one’s, with 95% intervals.",
		Chart: r.intervals("Expected return", []entry{{"behaviour_value", "Logged"}, {"baseline_value", "Baseline"}, {"policy_value", "Learned"}}),
	}}
	if rival, _ := r.rival(); r.has("policy_improvement") {
		difference := r.intervals("Difference in return", []entry{{"policy_improvement", "Learned, less " + rival}})
		difference.Levels = []chart.Level{{Label: "No difference"}}
		row = append(row, page.Figure{
			Name: "improvement", Chart: difference,
			Caption: "Both sides are taken on the same held-out episodes, so this is not quite the gap between the two returns.",
		})
	}
	s.figures = [][]page.Figure{row}
	return s
}

// intervals sets estimates side by side, each with its truth if that is known.
func (r run) intervals(label string, entries []entry) chart.Curves {
	c := chart.Curves{X: chart.Axis{Linear: true}, Y: chart.Axis{Label: label, Linear: true}}
	estimates := chart.Series{Label: "Estimate", Color: chart.Blue, Marker: chart.Circle, Scattered: true}
	truths := chart.Series{Label: "Known model", Color: chart.Black, Marker: chart.OpenDiamond, Scattered: true}
	for _, e := range entries {
		if !r.has(e.name) {
			continue
		}
		q, x := r.quantities[e.name], float64(len(c.X.Marks))
		c.X.Marks = append(c.X.Marks, chart.Mark{At: x, Label: typeset.Prose(e.meaning)})
		estimates.X, estimates.Y = append(estimates.X, x), append(estimates.Y, *q.Value)
		estimates.Low, estimates.High = append(estimates.Low, orGap(q.Low)), append(estimates.High, orGap(q.High))
		if truth := orGap(r.quantities["true_"+e.name].Value); !math.IsNaN(truth) {
			truths.X, truths.Y = append(truths.X, x+0.1), append(truths.Y, truth)
		}
	}
	c.X.Spans, c.Series = []float64{-0.5, float64(len(c.X.Marks)) - 0.5}, []chart.Series{estimates, truths}
	return c
}
