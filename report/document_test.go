package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ballast/analyze"
)

func TestContentsGiveThePageOfEachHeading(t *testing.T) {
	pages := pageTexts(t, write(t, variation("exact"), Options{Origin: &Origin{Kernel: "plain"}})["report.pdf"])
	for heading, opening := range map[string]string{"Coverage": "A policy can be", "Terms": "Transition", "Repeating this run": "The same inputs"} {
		number := 1 + slices.IndexFunc(pages, func(page string) bool { return strings.Contains(page, squeezed(heading+opening)) })
		expect(t, "the contents", pages[0], true, fmt.Sprint(heading, number))
	}
}

func TestInfluentialRowsShowWhichStateIsMeant(t *testing.T) {
	results, padding := typical(), strings.Repeat("x", 30)
	results.Coverage.States = []string{padding + "north" + padding, padding + "south" + padding}
	results.Influence.Rows = []analyze.Influential{{State: results.Coverage.States[1]}}
	stateCell := func() string { return run{results, results.Quantities}.influentialRows().Groups[0].Rows[0].Cells[3] }
	if cell := stateCell(); !strings.Contains(cell, "sou") {
		t.Errorf("a long state is shown as %q", cell)
	}
	results.Data.States, results.Influence.Rows[0].State = 0, ""
	if cell := stateCell(); cell != "–" {
		t.Errorf("a continuous state is shown as %q", cell)
	}
}

func TestOneReasonIsGivenOnce(t *testing.T) {
	q := quantities{"a": analyze.Estimate.Missing("No data."), "b": analyze.Estimate.Missing("No data."), "c": analyze.Estimate.Missing("No model.")}
	got := merged([]labelled{q.statement("A", "a"), q.statement("B", "b"), q.statement("C", "c")})
	if len(got) != 2 || got[0].label != "A; B" || got[1].label != "C" {
		t.Errorf("got %q", got)
	}
}
