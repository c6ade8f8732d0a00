package report

import (
	"cmp"
	"slices"

	"ballast/report/internal/canvas"
	"ballast/report/internal/chart"
	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

// The classes of the heat map that come before the ranges of counts.
const (
	unseenClass = iota
	maskedClass
	firstCountClass
)

func (r run) pairsFigure() page.Figure {
	c := r.Coverage
	actions := len(c.Actions)
	masked := func(pair int) bool { return len(c.Masked) > 0 && c.Masked[pair] }
	forbidden := func(pair int) bool { return len(c.Forbidden) > 0 && c.Forbidden[pair] }
	var usable []int
	unseenMasked, seenMasked := 0, 0
	for pair, count := range c.Counts {
		switch {
		case forbidden(pair):
		case masked(pair) && count == 0:
			unseenMasked++
		case masked(pair):
			seenMasked++
		case count > 0:
			usable = append(usable, count)
		}
	}
	starts, countClasses := countRanges(usable)

	states := indices(len(c.States))
	pairAt := func(column, row int) int { return states[column]*actions + row }
	heatMap := chart.HeatMap{
		ColumnTitle: "State", RowTitle: "Action", Columns: labels(toldApart(c.States)), Rows: labels(toldApart(c.Actions)),
		Classes: append([]chart.Class{
			unseenClass: {Label: "Never seen" + when(unseenMasked > 0 && unseenMasked == c.UnseenPairs, " (masked)"), Color: canvas.Paper},
			maskedClass: {Label: "Seen, but masked", Color: chart.Highlight},
		}, countClasses...),
		Cell: func(column, row int) int {
			pair := pairAt(column, row)
			if forbidden(pair) {
				return firstCountClass + len(countClasses)
			}
			if c.Counts[pair] <= 0 {
				return unseenClass
			}
			if masked(pair) {
				return maskedClass
			}
			rangesReached, _ := slices.BinarySearch(starts, c.Counts[pair]+1)
			return firstCountClass + rangesReached - 1
		},
		Text: func(column, row int) string { return typeset.Count(c.Counts[pairAt(column, row)]) },
	}
	if c.ForbiddenPairs > 0 {
		heatMap.Classes = append(heatMap.Classes, chart.Class{Label: "Not allowed", Color: canvas.Hex(0xDDDDDD)})
	}
	pooled := heatMap.Pooled(page.Width)
	if pooled {
		visits := make([]int, len(states))
		for state := range visits {
			visits[state] = sum(c.Counts[state*actions : (state+1)*actions])
			heatMap.Columns[state] = typeset.Count(state)
		}
		slices.SortStableFunc(states, func(a, b int) int { return cmp.Compare(visits[b], visits[a]) })
		heatMap.ColumnTitle = "States by rank, from the most visited to the least"
	}
	return page.Figure{Name: "coverage", Chart: heatMap, Caption: sentences(
		"*{How often training saw each action in each state.} Darker blue is more evidence.",
		when(pooled, "There are too many pairs to draw singly, so the states are sorted by their visits, and the height of a "+
			"colour within a row is the share of pairs in that class."),
		when(c.UnseenPairs > 0, "White pairs were never seen, and "+maskedAmong(unseenMasked, c.UnseenPairs)+
			" masked, that is, left out of the policy."),
		when(seenMasked > 0, "Yellow pairs ("+typeset.Count(seenMasked)+") were seen, but too seldom, and are masked."),
		when(c.ForbiddenPairs > 0, "Grey pairs are never allowed by the log’s masks."),
		when(c.UnseenPairs == 0 && seenMasked == 0, "No "+when(c.ForbiddenPairs > 0, "other ")+"pair is unseen or masked."))}
}

func maskedAmong(masked, unseen int) string {
	switch masked {
	case 0:
		return "none of them is"
	case unseen:
		return "all of them are"
	}
	return typeset.Count(masked) + " of the " + typeset.Count(unseen) + " are"
}

// countRanges cuts positive counts into no more ranges than there are colours,
// at the finest round numbers that allow it. It returns where each range starts.
func countRanges(counts []int) (starts []int, classes []chart.Class) {
	if len(counts) == 0 {
		return nil, nil
	}
	least, most := slices.Min(counts), slices.Max(counts)
	for _, digits := range [][]int{{1, 2, 3, 5, 7}, {1, 2, 5}, {1, 3}, {1}} {
		starts = []int{least}
		for power := 1; power <= most; power *= 10 {
			for _, digit := range digits {
				if least < digit*power && digit*power <= most {
					starts = append(starts, digit*power)
				}
			}
		}
		if len(starts) <= len(chart.Ramp) {
			break
		}
	}
	starts = starts[:min(len(starts), len(chart.Ramp))]
	for i, start := range starts {
		end := most
		if i+1 < len(starts) {
			end = starts[i+1] - 1
		}
		classes = append(classes, chart.Class{
			Label: typeset.Count(start) + when(end > start, "–"+typeset.Count(end)),
			Color: chart.Ramp[i*(len(chart.Ramp)-1)/max(len(starts)-1, 1)],
		})
	}
	return starts, classes
}

func (r run) actionsFigure() page.Figure {
	const atEachEnd = 12
	c := r.Coverage
	bars := chart.Bars{Title: "Training transitions for each action"}
	shown := indices(len(c.Actions))
	if hidden := len(shown) - 2*atEachEnd; hidden > 1 {
		slices.SortStableFunc(shown, func(a, b int) int { return cmp.Compare(c.ActionCounts[b], c.ActionCounts[a]) })
		shown = slices.Delete(shown, atEachEnd, atEachEnd+hidden)
		bars.Remarks = []string{"These are the " + typeset.Count(atEachEnd) + " most and " + typeset.Count(atEachEnd) +
			" least frequent actions; " + typeset.Count(hidden) + " between them are left off."}
	}
	for _, action := range shown {
		count := c.ActionCounts[action]
		bars.Bars = append(bars.Bars, chart.Bar{Label: typeset.Label(c.Actions[action]), Length: float64(count),
			Value: typeset.Count(count) + " (" + shareOf(count, sum(c.ActionCounts)) + ")"})
	}
	return page.Figure{Name: "coverage", Chart: bars,
		Caption: "*{How often training saw each action.} The value of an action with a short bar rests on little evidence. " +
			"A long bar does not show that the action was tried in every kind of state."}
}

func indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func labels(texts []string) []string {
	markup := make([]string, len(texts))
	for i, text := range texts {
		markup[i] = typeset.Label(text)
	}
	return markup
}
