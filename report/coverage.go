package report

import (
	"cmp"
	"fmt"
	"slices"

	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

// checkCoverage refuses tables whose sizes disagree, as in an edited file.
func (r run) checkCoverage() error {
	c := r.Coverage
	pairs := len(c.States) * len(c.Actions)
	if len(c.ActionCounts) != len(c.Actions) || len(c.Counts) != pairs || len(c.Masked) != 0 && len(c.Masked) != pairs ||
		len(c.Forbidden) != 0 && len(c.Forbidden) != pairs {
		return fmt.Errorf("the coverage in the results does not fit its %d states and %d actions; run analyze again",
			len(c.States), len(c.Actions))
	}
	return nil
}

func (r run) coverageFinding() page.Finding {
	f := page.Finding{Question: "What does the log cover?", Answer: notAvailable}
	c := r.Coverage
	switch {
	case len(c.Counts) > 0:
		c.Pairs -= c.ForbiddenPairs
		f.Answer = shareOf(c.Pairs-c.UnseenPairs, c.Pairs) + " seen"
		f.Qualifier = "of the " + counted(c.Pairs, when(c.ForbiddenPairs > 0, "allowed ")+"state–action pair")
		if c.ThinPairs > 0 {
			f.Qualifier += "; " + shareOf(c.Pairs-c.UnseenPairs-c.ThinPairs, c.Pairs) + " at least " + counted(c.ThinBelow, "time")
		}
		f.Text = r.pairCoverage()
	case len(c.Actions) > 0:
		f.Answer, f.Qualifier = "Not known", "only the actions are counted"
		f.Text = "States are continuous, so their coverage is not measured: in states unlike those of the log, " +
			"the learned values are extrapolations that nothing here checks."
	default:
		f.Text = "The results hold no counts of states or actions."
	}
	if len(c.Actions) == 1 {
		f.Text += " *{The log has only one action}, so the policy has nothing to choose."
	}
	return f
}

func (r run) pairCoverage() string {
	c := r.Coverage
	c.Pairs -= c.ForbiddenPairs
	var opening string
	switch {
	case c.UnseenPairs > 0:
		opening = fmt.Sprintf("*{Training never saw %s of the %s} (%s), so the log says nothing about those choices.",
			typeset.Count(c.UnseenPairs), counted(c.Pairs, "state–action pair"), shareOf(c.UnseenPairs, c.Pairs))
		if c.ThinPairs > 0 {
			opening += " It saw another " + typeset.Count(c.ThinPairs) + " fewer than " + counted(c.ThinBelow, "time") + "."
		}
	case c.ThinPairs > 0:
		opening = fmt.Sprintf("Training saw every state–action pair, but *{%s of the %s fewer than %s}, which is thin evidence.",
			typeset.Count(c.ThinPairs), typeset.Count(c.Pairs), counted(c.ThinBelow, "time"))
	default:
		least := slices.Max(c.Counts)
		for _, count := range c.Counts {
			if count > 0 {
				least = min(least, count)
			}
		}
		opening = "Training saw every state–action pair at least " + counted(least, "time") + "."
	}
	return sentences(opening,
		when(c.ForbiddenPairs > 0, "That is apart from the "+counted(c.ForbiddenPairs, "pair")+" that the log’s masks never allow."),
		when(c.MaskedPairs > 0, "The policy leaves out (masks) "+counted(c.MaskedPairs, "pair")+" for lack of evidence."),
		when(c.MaskedPairs == 0 && c.UnseenPairs > 0, "None is masked, so the policy may choose an action whose value is a guess."))
}

// pairDetail is what the first page has no room for.
func (r run) pairDetail() string {
	c := r.Coverage
	return sentences(when(c.MaskedPairs > 0, "A masked pair need not be a bad choice."),
		when(c.ForcedStates > 0, "In "+counted(c.ForcedStates, "state")+" there is evidence for one action only, "+
			"so no choice was learned there."),
		when(c.UnseenStates > 0, "In "+counted(c.UnseenStates, "state")+" no action was seen at all."),
		"States that the log never reaches are beyond what this run can judge.")
}

func (r run) actionDetail() string {
	c := r.Coverage
	if len(c.Actions) < 2 {
		return ""
	}
	rarest := slices.Index(c.ActionCounts, slices.Min(c.ActionCounts))
	return fmt.Sprintf("The least frequent of the %s, “%s”, was taken %s in training (%s).", counted(len(c.Actions), "action"),
		typeset.Label(clipped(c.Actions[rarest])), counted(c.ActionCounts[rarest], "time"),
		shareOf(c.ActionCounts[rarest], sum(c.ActionCounts)))
}

// clipped shortens a label for running text.
func clipped(label string) string {
	const end = 18
	if runes := []rune(label); len(runes) > 2*end+1 {
		return string(runes[:end]) + "…" + string(runes[len(runes)-end:])
	}
	return label
}

// cellLabels returns what gives the markup of any of the labels for a table's
// cell, in which long ones keep the part that tells them apart.
func cellLabels(all []string) func(label string) string {
	shown := make(map[string]string, len(all))
	for i, distinct := range toldApart(all) {
		shown[all[i]] = distinct
	}
	return func(label string) string { return typeset.Label(clipped(cmp.Or(shown[label], label))) }
}

func sum(counts []int) int {
	total := 0
	for _, count := range counts {
		total += count
	}
	return total
}

func (r run) coverageSection() section {
	s := section{heading: "Coverage"}
	var detail string
	if len(r.Coverage.Counts) > 0 {
		detail, s.figures = r.pairDetail(), [][]page.Figure{{r.pairsFigure()}}
	} else if len(r.Coverage.Actions) > 0 {
		detail, s.figures = r.actionDetail(), [][]page.Figure{{r.actionsFigure()}}
	}
	s.paragraphs = []string{sentences("A policy can be trusted only where the log has evidence.", r.coverageFinding().Text, detail)}
	return s
}
