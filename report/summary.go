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
	findings := []page.Finding{r.diagnosisFinding(), r.errorFinding(), r.certificatesFinding(), r.stabilityFinding(), r.coverageFinding()}
	if value, ok := r.value("true_policy_value"); ok {
		findings = append(findings, page.Finding{
			Question:  "What is the policy worth?",
			Answer:    typeset.Number(value),
			Qualifier: "in the known model",
			Text:      sentences(r.note("true_policy_value"), "It holds only if the known model is right."),
		})
	}
	document.Findings(append(findings, r.boundsFinding()))

	if len(r.Warnings) > 0 {
		document.Heading("Warnings")
	}
	for _, w := range r.Warnings {
		document.Note(typeset.Label(w.Code), typeset.Prose(w.Message))
	}
	document.EndFirstPage()
}

func (r run) overview() string {
	states := counted(r.Data.States, "state")
	if r.continuous() {
		states = "continuous states of " + counted(r.Data.Features, "feature")
	}
	return fmt.Sprintf("A policy learned from a log of %s in %s, with %s and %s. Training used %s of the transitions. "+
		"Ranges in parentheses are 95%% intervals. Terms are explained at the end.", counted(r.Data.Transitions, "transition"),
		counted(r.Data.Episodes, "episode"), states, counted(r.Data.Actions, "action"), typeset.Count(r.N))
}
