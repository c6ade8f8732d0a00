package report

import (
	"ballast/analyze"
	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

func (r run) errorFinding() page.Finding {
	f := page.Finding{Question: "How large is the error?", Answer: notAvailable, Qualifier: "on held-out data"}
	if value, ok := r.value("heldout_msbe"); ok {
		f.Answer = typeset.Number(value)
		if r.continuous() {
			f.Qualifier = "the TD error on held-out data, which errs high"
		} else if _, high, ok := r.interval("heldout_msbe"); ok && high > 0 {
			f.Qualifier = "on held-out data; its 95% interval reaches " + typeset.Number(high)
		}
	}
	f.Text = sentences(r.heldOutError(), r.trueError(),
		when(r.trainingExceedsHeldOut(), "*{The training error is above the held-out range}, which may miss rare situations."),
		// On other runs the gap is rough, and must not be read without its note.
		when(r.has("generalization_gap") && r.optimumKnown() && r.Convergence.Status == analyze.Converged,
			"The gap from training error to true error averages "+r.estimate("generalization_gap")+
				when(r.Training.Projected, ", in the part that training sees")+"."),
		when(r.Training.Projected, "The training error is only a *{lower bound}, as the helper function ζ is not a table."),
		"A small error does not by itself make a good policy.")
	return f
}

func (r run) heldOutError() string {
	value, ok := r.value("heldout_msbe")
	if !ok {
		return "*{The error on new data was not measured.} " + r.whyMissing("heldout_msbe")
	}
	const opening = "The error is how far the learned values are from agreeing with the rewards and with each other. On new data it "
	low, high, bounded := r.interval("heldout_msbe")
	if r.continuous() {
		return opening + "can only be bracketed, because no state repeats" +
			when(bounded, ": from "+typeset.Number(low)+" to "+typeset.Number(high)) + "."
	}
	return sentences(opening+"is "+r.estimate("heldout_msbe")+
		when(r.Coverage.HeldOutMasked > 0, ", leaving out the "+typeset.Percent(r.Coverage.HeldOutMasked)+" of held-out transitions on masked pairs")+
		when(bounded && low <= 0 && high > 0, "; these data cannot tell it from zero")+".",
		when(!bounded, "It has no interval."),
		when(value < 0, "The true error is never negative, but an estimate can be."))
}

func (r run) trueError() string {
	return when(r.has("true_msbe"), "The known model puts the true error at "+r.estimate("true_msbe")+
		when(r.Coverage.MaskedPairs > 0, ", masked pairs aside")+".")
}

func (r run) trainingExceedsHeldOut() bool {
	training, known := r.value("empirical_msbe")
	_, high, bounded := r.interval("heldout_msbe")
	return known && bounded && training > high
}

func (r run) errorSection() section {
	return section{
		heading: "The error and its parts",
		paragraphs: []string{sentences("The error is how far the learned values are from agreeing with the rewards and with each "+
			"other: the mean squared Bellman error.",
			when(r.Data.HeldOut > 0, "To measure it, "+counted(r.Data.HeldOut, "transition")+" stayed out of training."),
			when(r.has("empirical_msbe"), "On the training data it is "+when(r.Training.Projected, "at least ")+r.number("empirical_msbe")+
				when(r.Training.Loss == "paper", ", by the paper’s loss, which assumes that rewards are not random")+"."),
			r.trueError(), r.projectionCaveat())},
		notes: []labelled{
			r.statement("Held-out error", "heldout_msbe"),
			r.statement("Generalization gap", "generalization_gap"),
			r.statement("Excess risk", "excess_risk"),
			r.statement("Optimisation error", "optimization_error"),
			r.statement("Sampling error", "sampling_error"),
			r.statement("Approximation error", "approximation_error"),
			r.statement("Transitions needed", "n_needed"),
		},
	}
}
