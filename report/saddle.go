package report

import (
	"context"
	"errors"
	"fmt"

	"ballast/analyze/esp"
	"ballast/report/internal/chart"
	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

const saddlePaperTitle = "“Generalization Bounds for Stochastic Saddle Point Problems”"

// saddleRun is the results of a saddle point problem, with the methods that put
// them into words and figures.
type saddleRun struct {
	*esp.Results
	quantities
}

// saddlePart is what one problem adds to the pages that all share.
type saddlePart struct {
	// overview opens the report: what was solved, from what log.
	overview string
	// sample says what one sample is, to follow "A sample is".
	sample string
	// headline stands in the banner, above the verdict.
	headline string
	findings []page.Finding
	sections []section
	// entries name the problem's own quantities, and terms its own words.
	entries []entry
	terms   []labelled
}

var saddleParts = map[string]func(saddleRun) saddlePart{
	"game":              saddleRun.gamePart,
	"average-reward":    saddleRun.averagePart,
	"policy-evaluation": saddleRun.evaluationPart,
	"robust":            saddleRun.robustPart,
}

// RunSaddle is [Run] for the results of a saddle point problem.
func RunSaddle(ctx context.Context, results *esp.Results, o Options, dir string) error {
	if results == nil || saddleParts[results.Problem] == nil {
		return errors.New("there are no results of a saddle point problem to report")
	}
	r := saddleRun{results, results.Quantities}
	part := saddleParts[r.Problem](r)
	first := firstPage{
		overview: sentences(part.overview, howToRead),
		color:    chart.Blue, headline: part.headline, meaning: typeset.Prose(r.Verdict),
		findings: append(part.findings, r.stabilityFinding(), r.boundsFinding()), warnings: r.Warnings,
	}
	if !r.Solved {
		first.color, first.headline = chart.Red, "The solver stopped short of a solution"
	}
	sections := append(part.sections, r.stabilitySection(), r.generalizationSection(), r.termsSection(part), r.table(r.topics(part)), r.dataSection(part))
	return render(ctx, first, sections, o, dir)
}

func (saddleRun) topics(part saddlePart) []topic {
	return []topic{
		{"*{The solution}", append(part.entries, entry{"duality_gap", "Solver’s duality gap"}, entry{"duality_gap_regularised", "The same, regularised"})},
		{"*{Stability}   It is that of the regularised solution.", []entry{
			{"stability", "Distance of a neighbour"},
			{"stability_unweighted", "The same, unweighted"},
			{"stability_slope", "Its slope in $n$"},
			{"stability_bound", "Lemma 2’s bound"},
			{"stability_bound_sharp", "Sharp bound"},
			{"lemma_ratio", "Largest distance over bound"},
		}},
		{"*{Generalization}   These are means over datasets.", []entry{
			{"wgm_bound", "Bound on WGM"},
			{"true_wgm", "WGM, measured"},
			{"wgm_slope", "Its slope in $n$"},
			{"sgm_bound", "Bound on SGM"},
			{"sgm_bound_sharp", "The same, sharpened"},
			{"true_sgm", "SGM, measured"},
			{"sgm_slope", "Its slope in $n$"},
			{"squared_distance_bound", "Bound on $d$^{2}"},
			{"squared_distance_bound_sharp", "The same, sharpened"},
			{"true_squared_distance", "$d$^{2}, measured"},
			{"squared_distance_slope", "Its slope in $n$"},
		}},
	}
}

func (r saddleRun) dataSection(part saddlePart) section {
	d := r.Data
	return section{
		heading: dataHeading,
		paragraphs: []string{fmt.Sprintf("A sample is %s. The regularised solution uses %s, or %s of the log’s rows. The plug-in solution uses every sample and the rows left over.",
			part.sample, counted(r.N, "sample"), shareOf(r.N*d.Cells, d.Transitions))},
		tables: []page.Table{settingsTable(page.RowGroup{Rows: inThrees([]setting{
			{"Problem", typeset.Prose(r.Problem)},
			{"Rows", typeset.Count(d.Transitions)},
			{"Rows in a sample", typeset.Count(d.Cells)},
			{"Samples, $n$", typeset.Count(r.N)},
			{"Spare samples", typeset.Count(d.Spare)},
			{"Neighbours", typeset.Count(len(r.Moves))},
			{"Weight multiplier", typeset.Rounded(d.Weight, -1)},
			{"Weight α_{x}", typeset.Number(d.WeightX)},
			{"Weight α_{y}", typeset.Number(d.WeightY)},
		})})},
	}
}

func (saddleRun) termsSection(part saddlePart) section {
	return section{heading: "Terms", notes: append(part.terms, []labelled{
		{"Saddle point", "A pair of choices, $x$ to make an objective small and $y$ to make it large, that neither side can improve alone."},
		{"Duality gap", "How much the two sides together could gain by changing their choices. It is 0 at a saddle point."},
		{"Plug-in", "The solution that takes the log’s averages for the truth. It uses all the data, and the paper’s theorems do not cover it."},
		{"Regularised", "The paper’s solution. A small penalty, with weights α_{x} and α_{y}, keeps it from leaning on any one sample."},
		{"Neighbour", "The training data with one sample replaced, to see how far that moves the solution."},
		{"SGM, WGM", "The strong generalization measure is the true duality gap, averaged over datasets. The weak one averages before each side picks its best reply, and is never larger."},
		{"$d$^{2}", "The squared distance from the true saddle point, averaged over datasets."},
		{"The paper", saddlePaperTitle + "."},
	}...)}
}
