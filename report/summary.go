package report

import (
	"fmt"

	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

// addSummary writes the first page: the verdict on training, the questions that
// a reader has, and the warnings.
func (r run) addSummary(document *page.Document) {
	document.Title(r.overview())
	v := r.verdict()
	headline := v.headline
	if len(r.Warnings) > 0 {
		headline += "; see " + counted(len(r.Warnings), "warning") + " below"
	}
	document.Banner(v.color, headline, sentences(typeset.Prose(r.Convergence.Reason), v.meaning))
	findings := []page.Finding{r.stabilityFinding(), r.errorFinding(), r.boundsFinding(), r.coverageFinding()}
	if value, ok := r.value("true_policy_value"); ok {
		findings = append(findings, page.Finding{
			Question:  "What is the policy worth?",
			Answer:    typeset.Number(value),
			Qualifier: "true value, from the known model",
			Text:      sentences(r.note("true_policy_value"), "No number here says what it would be worth if that model is wrong."),
		})
	}
	document.Findings(findings)

	document.Heading("Warnings")
	if len(r.Warnings) == 0 {
		document.Paragraph("No stage raised a warning.")
	}
	for _, w := range r.Warnings {
		document.Note(typeset.Label(w.Code), typeset.Prose(w.Message))
	}
	document.IfRoom(func() { addTerms(document) })
	document.EndFirstPage()
}

func addTerms(document *page.Document) {
	document.Heading("Terms")
	document.Note("Transition", "One step of the log: a state, the action taken, the reward and the next state.")
	document.Note("Learned values, $Q$", "For each state and action, the discounted reward that the model expects from there "+
		"on, with a bonus for keeping its choices varied.")
	document.Note("Policy", "The probability of each action in each state. It favours actions of higher value.")
	document.Note("The paper", paperTitle+".")
}

func (r run) overview() string {
	states := counted(r.Data.States, "state")
	if r.continuous() {
		states = "continuous states of " + counted(r.Data.Features, "feature")
	}
	return fmt.Sprintf("A policy learned from a log of %s in %s, with %s and %s. Training used %s of the transitions. "+
		"Ranges in parentheses are 95%% intervals.", counted(r.Data.Transitions, "transition"),
		counted(r.Data.Episodes, "episode"), states, counted(r.Data.Actions, "action"), typeset.Count(r.N))
}

// projectionCaveat says what a restricted ζ does to the numbers, if there is one.
func (r run) projectionCaveat() string {
	return when(r.Training.Projected, "The helper function ζ is not a table, so training sees only part of the error: "+
		"the training error (empirical_msbe) is a *{lower bound}, and the bounds concern that projected risk.")
}

func (r run) errorFinding() page.Finding {
	f := page.Finding{Question: "How large is the error?", Answer: notAvailable, Qualifier: "on held-out data"}
	text := "*{The error on new data was not measured.} " + r.whyMissing("heldout_msbe")
	if value, ok := r.value("heldout_msbe"); ok {
		f.Answer = typeset.Number(value)
		text = r.heldOutError(value)
		if r.continuous() {
			f.Qualifier = "the TD error on held-out data, which errs high"
		} else if _, high, ok := r.interval("heldout_msbe"); ok && high > 0 {
			f.Qualifier = "on held-out data; its 95% interval reaches " + typeset.Number(high)
		}
	}
	if value, ok := r.value("empirical_msbe"); ok {
		text += " On the training data it is " + when(r.Training.Projected, "at least ") + typeset.Number(value) +
			when(r.Training.Loss == "paper", ", by the paper’s loss, which assumes that rewards are not random") + "."
		if _, high, bounded := r.interval("heldout_msbe"); bounded && value > high {
			text += " *{That is above the held-out range}, which may be missing error in rare situations."
		}
	}
	if value, ok := r.value("true_msbe"); ok {
		text += " The known model puts the true error at " + typeset.Number(value) +
			when(r.Coverage.MaskedPairs > 0, ", masked pairs aside") + "."
	}
	f.Text = sentences(text, r.projectionCaveat(), "A small error does not by itself show that the policy is good.")
	return f
}

func (r run) heldOutError(value float64) string {
	opening := "The error is how far the learned values are from agreeing with the rewards and with each other " +
		"(the mean squared Bellman error). On " + counted(r.Data.HeldOut, "transition") + " kept out of training it "
	low, high, bounded := r.interval("heldout_msbe")
	if r.continuous() {
		return sentences(opening+"can only be bracketed, because no state repeats"+
			when(bounded, ": from "+typeset.Number(low)+" to "+typeset.Number(high)+", allowing for sampling error")+".",
			"The figure of "+typeset.Number(value)+" is the TD error, which errs high because it counts the noise in the transitions too.")
	}
	return sentences(opening+"is "+r.estimate("heldout_msbe")+".",
		when(!bounded, "It has no interval. "+r.note("heldout_msbe")),
		when(bounded && low <= 0 && high > 0,
			"These data cannot tell it from zero, nor rule out "+typeset.Number(high)+"."),
		when(value < 0, "The true error is never negative, but an unbiased estimate of it can be."),
		when(r.Coverage.HeldOutMasked > 0, "It leaves out what cannot be scored, such as the "+
			typeset.Percent(r.Coverage.HeldOutMasked)+" of held-out transitions on masked pairs."))
}
