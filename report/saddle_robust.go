package report

import (
	"cmp"
	"fmt"
	"slices"

	"ballast/analyze/esp"
	"ballast/report/internal/chart"
	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

func (r saddleRun) robustPart() saddlePart {
	// The scenarios that hold the fit come first, then the worst of the rest.
	scenarios := slices.Clone(r.Robust.Scenarios)
	slices.SortStableFunc(scenarios, func(a, b esp.Scenario) int {
		return cmp.Or(cmp.Compare(max(b.Weight, 1e-6), max(a.Weight, 1e-6)), cmp.Compare(b.Error, a.Error))
	})
	worst := page.Finding{Question: "How bad is the worst scenario?", Answer: r.number("value"), Qualifier: "mean squared error, on this log", Text: r.whyMissing("heldout_value")}
	headline := "The worst scenario’s error is " + r.number("value") + " on this log"
	if r.has("heldout_value") && r.has("heldout_pooled_value") {
		headline = "Expect a worst-scenario error of " + r.estimate("heldout_value")
		ours, _ := r.value("heldout_value")
		theirs, _ := r.value("heldout_pooled_value")
		worst.Answer, worst.Qualifier = r.number("heldout_value"), "mean squared error, held out"
		worst.Parts = []page.Part{{Label: "Robust fit", Value: typeset.Number(ours), Length: ours}, {Label: "Least squares", Value: typeset.Number(theirs), Length: theirs}}
		worst.Text = sentences("On rows that it did not see, the robust fit’s worst scenario has "+r.estimate("heldout_value")+", and that of ordinary least squares "+r.estimate("heldout_pooled_value")+".",
			when(r.has("true_value"), "In the known model the robust fit’s is "+r.number("true_value")+"."))
	}
	var mean, pooledMean float64
	for _, s := range scenarios {
		share := float64(s.Count) / float64(r.Data.Transitions)
		mean, pooledMean = mean+share*s.Error, pooledMean+share*s.PooledError
	}
	first := scenarios[0]
	return saddlePart{
		overview: fmt.Sprintf("One linear fit of %s was chosen to make the worst of %s as good as it can be, from %s.",
			counted(len(r.Robust.Coefficients), "coefficient"), counted(len(scenarios), "scenario"), counted(r.Data.Transitions, "row")),
		sample: "one row of every scenario", headline: headline,
		findings: []page.Finding{worst, {
			Question: "What does it cost?", Answer: typeset.Number(mean), Qualifier: "error over all rows",
			Text: "Over all the log’s rows the robust fit’s mean squared error is " + typeset.Number(mean) + ", and that of least squares " + typeset.Number(pooledMean) +
				". If the average matters more to you than the worst scenario, use least squares.",
		}, {
			Question: "Which scenario holds the fit?", Answer: typeset.Percent(first.Weight), Qualifier: "of the weight is on one",
			Text: "It is “" + typeset.Label(first.Label) + "”, with " + shareOf(first.Count, r.Data.Transitions) + " of the rows. The worst error falls only if the scenarios with weight are fitted better, as by a feature that tells them apart.",
		}},
		sections: []section{scenariosSection(scenarios), coefficientsSection(r.Robust.Coefficients)},
		entries: []entry{
			{"value", "Worst error, on this log"},
			{"heldout_value", "Worst error, held out"},
			{"true_value", "True worst error"},
			{"pooled_value", "Least squares, on this log"},
			{"heldout_pooled_value", "Least squares, held out"},
			{"true_gap", "True duality gap"},
			{"radius", "Radius for Lemma 3"},
		},
		terms: []labelled{
			{"Robust fit", "The linear fit whose largest mean squared error over the scenarios is least. It is the plug-in solution."},
			{"Pooled fit", "Ordinary least squares on all the rows, in which a scenario counts as often as it was logged."},
			{"Scenario weight", "The robust fit is least squares with the scenarios so weighted. Only those with the worst error have any."},
		},
	}
}

func scenariosSection(scenarios []esp.Scenario) section {
	const mostDrawn = 8
	errors, weights := chart.Bars{Title: "Mean squared error"}, chart.Bars{Title: "Weight in the robust fit"}
	var rows []page.Row
	for i, s := range scenarios[:min(len(scenarios), mostListed)] {
		label, weight := typeset.Label(s.Label), fmt.Sprintf("%.3f", s.Weight)
		rows = append(rows, page.Row{Cells: []string{label, typeset.Count(s.Count), weight, typeset.Number(s.Error), typeset.Number(s.PooledError)}})
		if i < mostDrawn {
			errors.Bars = append(errors.Bars,
				chart.Bar{Label: "*{" + label + ", robust}", Length: s.Error, Value: typeset.Number(s.Error)},
				chart.Bar{Label: label + ", pooled", Length: s.PooledError, Value: typeset.Number(s.PooledError)})
			weights.Bars = append(weights.Bars, chart.Bar{Label: label, Length: s.Weight, Value: weight})
		}
	}
	some := when(len(scenarios) > mostDrawn, fmt.Sprintf(" These are the first %d of the table.", mostDrawn))
	return section{
		heading:    "Scenarios",
		paragraphs: []string{"Errors are those on this log, in the target’s units squared. Scenarios with the most weight come first. " + listedIn(len(scenarios), "train/scenarios.csv")},
		figures: [][]page.Figure{{
			{Name: "scenario-errors", Chart: errors, Caption: "*{Each scenario’s error under the two fits.} The robust fit lowers the worst at the cost of others." + some},
			{Name: "scenario-weights", Chart: weights, Caption: "*{The scenarios’ weights.} One with none has no say in the worst error." + some},
		}},
		tables: []page.Table{numbersTable(rows, "Scenario", "Rows", "Weight", "Robust error", "Pooled error")},
	}
}

func coefficientsSection(coefficients []esp.Coefficient) section {
	var rows []page.Row
	for _, c := range coefficients[:min(len(coefficients), mostListed)] {
		rows = append(rows, page.Row{Cells: []string{typeset.Label(c.Feature), typeset.Rounded(c.Robust, 4), typeset.Rounded(c.Pooled, 4)}})
	}
	return section{
		heading: "Coefficients",
		paragraphs: []string{"A prediction is the sum of each feature, in the log’s units, times its coefficient. Where each state is a feature, its coefficient is its prediction. " +
			listedIn(len(coefficients), "train/coefficients.csv")},
		tables: []page.Table{numbersTable(rows, "Feature", "Robust fit", "Pooled fit")},
	}
}

// numbersTable has a column of labels, then columns of numbers.
func numbersTable(rows []page.Row, label string, titles ...string) page.Table {
	const share = 0.16
	columns := []page.Column{{Title: label, Share: 1 - share*float64(len(titles))}}
	for _, title := range titles {
		columns = append(columns, page.Column{Title: title, Share: share, Align: typeset.Right})
	}
	return page.Table{Columns: columns, Groups: []page.RowGroup{{Rows: rows}}, Whole: true}
}
