package report

import (
	"fmt"
	"image/color"

	"ballast/datasets"
	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

const howToRead = "Ranges in parentheses are 95% intervals. See “Terms” for the words."

// firstPage holds a verdict, the questions that a reader has, and the warnings.
type firstPage struct {
	overview          string
	color             color.RGBA
	headline, meaning string
	findings          []page.Finding
	warnings          []datasets.Warning
}

func (f firstPage) addTo(document *page.Document, headings []string) {
	document.Title(f.overview)
	document.Banner(f.color, f.headline+when(len(f.warnings) > 0, "; see "+counted(len(f.warnings), "warning")+" below"), f.meaning)
	document.Findings(f.findings)
	if len(f.warnings) > 0 {
		document.Heading("Warnings")
	}
	for _, w := range f.warnings {
		document.Note(typeset.Label(w.Code), typeset.Prose(w.Message))
	}
	document.Contents(headings)
	document.EndFirstPage()
}

func (r run) firstPage() firstPage {
	var findings []page.Finding
	if r.valued() {
		findings = append(findings, r.valueFinding())
	}
	findings = append(findings, r.coverageFinding(), r.errorFinding(), r.diagnosisFinding(), r.certificatesFinding(), r.stabilityFinding())
	v := r.verdict()
	return firstPage{
		overview: r.overview(), color: v.color, headline: v.headline, meaning: sentences(typeset.Prose(r.Convergence.Reason), v.meaning),
		findings: append(findings, r.boundsFinding()), warnings: r.Warnings,
	}
}

func (r run) overview() string {
	states := counted(r.Data.States, "state")
	if r.continuous() {
		states = "continuous states of " + counted(r.Data.Features, "feature")
	}
	return fmt.Sprintf("A policy learned from a log of %s (logged steps) in %s, with %s and %s. Training used %s of the transitions. ",
		counted(r.Data.Transitions, "transition"),
		counted(r.Data.Episodes, "episode"), states, counted(r.Data.Actions, "action"), typeset.Count(r.N)) + howToRead
}
