package figures

import (
	"fmt"
	"strconv"

	"ballast/report"
)

// dependence is figure 8. Q is linear: a table's gradients at the truth are
// martingale differences, which dependence leaves uncorrelated.
func dependence(l *lab, d *drawing) error {
	const stay, longest, fixedSize = 0.9, 50, 4000
	sticky := func(n, horizon int) setup {
		s := newSetup("linear", "exact", n)
		s.Process.Stay, s.Horizon = stay, horizon
		return s
	}
	logs, estimatedLogs := by(l, 20, 60, 250), by(l, 3, 5, 20)
	gapAt := func(n, horizon int) ([]errorsOf, error) {
		return trueErrors(l, fmt.Sprintf("sticky-%d-%d", n, horizon), sticky(n, horizon), logs)
	}

	bySize := report.Panel{Title: "More data", X: sizeAxis, Y: report.Axis{Label: "True generalization gap"}}
	var slopes []report.Text
	for group, kind := range []struct {
		label, name string
		horizon     int
	}{{"Independent", "independent rows", 1}, {fmt.Sprint("Episodes of ", longest), fmt.Sprint("episodes of ", longest), longest}} {
		var gap series
		for _, n := range by(l, []int{4000, 16000}, []int{2000, 4000, 8000, 16000}, []int{2000, 4000, 8000, 16000, 32000}) {
			trials, err := gapAt(n, kind.horizon)
			if err != nil {
				return err
			}
			gap.add(float64(n), mean(trials, gapOf))
		}
		slopes = append(slopes, d.show(&bySize, kind.label, group, gap.fit(), "gap, "+kind.name, -1))
		if group == 0 {
			guide(&bySize, "$n$^{−1}", report.Predicted, gap.fit(), -1, 0.5)
		}
	}

	var truth, byEpisode, byRow series
	for _, horizon := range by(l, []int{1, longest}, []int{1, 4, 10, 25, longest}, []int{1, 2, 4, 10, 25, longest}) {
		trials, err := gapAt(fixedSize, horizon)
		if err != nil {
			return err
		}
		s := sticky(fixedSize, horizon)
		estimates, err := repeat(l, fmt.Sprintf("sticky-estimates-%d", horizon), s, estimatedLogs, func(seed uint64) (gapEstimates, error) { return l.estimateGap(s, seed) })
		if err != nil {
			return err
		}
		truth.add(float64(horizon), mean(trials, func(e errorsOf) float64 { return fixedSize * e.Gap }))
		byEpisode.add(float64(horizon), mean(estimates, func(e gapEstimates) float64 { return fixedSize * e.ByEpisode }))
		byRow.add(float64(horizon), mean(estimates, func(e gapEstimates) float64 { return fixedSize * e.ByRow }))
	}
	last := len(truth.x) - 1
	d.Panels = []report.Panel{bySize, {
		Title: "Longer episodes, $n$ = " + whole(fixedSize), X: report.Axis{Label: "Steps in an episode"}, Y: report.Axis{Label: "$n$ × gap", Linear: true},
		Curves: []report.Curve{
			truth.curve("Truth", report.Measured, 2), byEpisode.curve("Estimate by episodes", report.Measured, 1), byRow.curve("Estimate by rows", report.Measured, 3),
		},
	}}
	d.facts = []string{fmt.Sprintf("n * gap in episodes of %d: true %.3g, estimated by episodes %.3g, by rows %.3g",
		longest, *truth.y[last].Value, *byEpisode.y[last].Value, *byRow.y[last].Value)}
	d.Caption = fmt.Sprintf("Dependent against independent data, for the exact saddle point with $Q$ linear in 5 features, on %s in which a move is skipped with probability %g. "+
		"Episodes start in the stationary distribution, so only the dependence between rows differs. "+
		"(a) The true gap, over %d logs a point, has slope %s, on independent rows, and %s, on episodes. "+
		"(b) $n$ times the gap is %s on independent rows and %s in episodes of %d steps. There the estimate from a single log averages %s with episodes as its units, "+
		"and %s if it takes rows as independent (%d logs a point).%s",
		randomMDPWords, stay, logs, slopes[0], slopes[1], report.Stated(truth.y[0]), report.Stated(truth.y[last]), longest,
		report.Stated(byEpisode.y[last]), report.Stated(byRow.y[last]), estimatedLogs, howToRead)
	return nil
}

// gapEstimates are the analysis's, told of the log's episodes and not told.
type gapEstimates struct{ ByEpisode, ByRow float64 }

func (l *lab) estimateGap(s setup, seed uint64) (e gapEstimates, err error) {
	const name = "generalization_gap"
	solved, err := l.run(s, seed)
	if err != nil {
		return e, err
	}
	_, told, err := l.analyse(solved, "", name)
	if err != nil || s.Horizon == 1 {
		return gapEstimates{told[name], told[name]}, err
	}
	rows := *solved.Table
	rows.Episodes, rows.Episode, rows.Step = make([]string, rows.Len()), make([]int32, rows.Len()), make([]int64, rows.Len())
	for row := range rows.Episode {
		rows.Episodes[row], rows.Episode[row] = strconv.Itoa(row), int32(row)
	}
	if solved, err = l.train(s, solved.model, &rows, seed); err != nil {
		return e, err
	}
	_, untold, err := l.analyse(solved, "", name)
	return gapEstimates{told[name], untold[name]}, err
}
