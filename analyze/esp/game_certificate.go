package esp

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"ballast/analyze"
	"ballast/train/saddle"
)

// meanLimits returns limits on the expectation of draws in [0, 1], from the mean
// of n. With probability 1 − delta they hold at every n at once, so it does not
// matter that players choose what to play by what they have won so far.
//
// At the true expectation p, Π (q/p)^X·((1−q)/(1−p))^(1−X) is a supermartingale
// for every q, by convexity in X. So is its mixture over q ~ Beta(½, ½), which by
// Ville's inequality stays under 1/delta. The limits are the p at which it does.
func meanLimits(mean float64, n int, delta float64) (low, high float64) {
	mean = min(max(mean, 0), 1)
	wins, losses := mean*float64(n), (1-mean)*float64(n)
	floor := mathext.Lbeta(wins+0.5, losses+0.5) - math.Log(math.Pi) + math.Log(delta)
	limit := func(inside, outside float64) float64 {
		for range 40 {
			if p := (inside + outside) / 2; wins*math.Log(p)+losses*math.Log1p(-p) > floor {
				inside = p
			} else {
				outside = p
			}
		}
		return outside
	}
	return limit(mean, 0), limit(mean, 1)
}

// certifyGame sets the value and the certificates, and finds the cells to play
// more. All rest on one event: that every cell's true payoff is within its limits.
func (a *analysis) certifyGame(g *saddle.Game, low, high float64, why string) error {
	page, span := a.results.Game, high-low
	// These are scaled losses, as the solver's are, so most is the row's worst case.
	least, most := make([]float64, len(page.Payoffs)), make([]float64, len(page.Payoffs))
	for cell, payoff := range page.Payoffs {
		lower, upper := meanLimits((payoff-low)/cmp.Or(span, 1), page.Counts[cell], a.options.Delta/float64(len(page.Payoffs)))
		least[cell], most[cell] = (g.Offset-low-span*upper)/g.Scale, (g.Offset-low-span*lower)/g.Scale
	}
	columnReplies, rowReplies := g.Gradient(most, page.PlugIn).Y, g.Gradient(least, page.PlugIn).X
	page.PlayMore = page.cellsToPlay(least, most, rowReplies, columnReplies, a.Training.PlugIn.Value)

	const meaning = "What the row player wins in a play at the equilibrium of the log's average payoffs."
	value := g.Payoff(a.Training.PlugIn.Value)
	if why != "" {
		for _, name := range []string{"gap_certificate", "row_guarantee", "column_guarantee"} {
			a.set(name, analyze.Certificate.Missing(why))
		}
		// The log's own range stands in for the true one only once it has had time to show.
		const fewestPlays = 10
		if span == 0 || slices.Min(page.Counts) < fewestPlays {
			a.set("value", analyze.Estimate.Of(value, meaning+" The log shows too little of the payoffs' range for an interval: set analyze.reward_range."))
			return nil
		}
	}
	// The value rises with every payoff, so it lies between those of the limits.
	worst, err := g.Solve(most, saddle.Pair{}, nil)
	if err != nil {
		return fmt.Errorf("solving the game of the lowest payoffs: %w", err)
	}
	best, err := g.Solve(least, saddle.Pair{}, nil)
	if err != nil {
		return fmt.Errorf("solving the game of the highest payoffs: %w", err)
	}
	surely := fmt.Sprintf("With probability %.6g%%, ", 100*page.Confidence)
	estimate := analyze.Estimated(value, g.Payoff(worst.Value+worst.Gap), g.Payoff(best.Value-best.Gap), meaning+" "+surely+"the interval holds the true value.")
	if why != "" {
		estimate.Note += " That assumes that no payoff can lie outside the range of those in the log."
		a.set("value", estimate)
		return nil
	}
	a.set("value", estimate)
	floor, ceiling := g.Payoff(slices.Max(columnReplies)), g.Payoff(slices.Min(rowReplies))
	a.set("row_guarantee", analyze.Certificate.Of(floor, surely+"the row strategy in strategies.csv wins at least this on average, against any column."))
	a.set("column_guarantee", analyze.Certificate.Of(ceiling, surely+"the column strategy in strategies.csv concedes at most this on average, against any row."))
	a.set("gap_certificate", analyze.Certificate.Of(max(ceiling-floor, 0),
		surely+"the true duality gap of the strategies in strategies.csv is at most this. It assumes that each cell's expected payoff never changes."))
	return nil
}

// cellsToPlay ranks the cells by what one more play takes off the certificate.
// A cell counts as often as one player uses it against a reply that might beat
// the value, and its limits close at the rate width/count.
func (r *GameResults) cellsToPlay(least, most, rowReplies, columnReplies []float64, value float64) []GameCell {
	const listed = 10
	threats := func(replies []float64, sign float64) []float64 {
		shares, sum := make([]float64, len(replies)), 0.0
		for i, reply := range replies {
			shares[i] = max(0, sign*(reply-value))
			sum += shares[i]
		}
		for i := range shares {
			shares[i] = quotient(shares[i], sum)
		}
		return shares
	}
	rowThreats, columnThreats, columns := threats(rowReplies, -1), threats(columnReplies, 1), len(r.Columns)
	var cells []int
	gains := make([]float64, len(least))
	for cell := range gains {
		i, j := cell/columns, cell%columns
		gains[cell] = (r.PlugIn.X[i]*columnThreats[j] + rowThreats[i]*r.PlugIn.Y[j]) * (most[cell] - least[cell]) / float64(r.Counts[cell])
		if gains[cell] > 0 {
			cells = append(cells, cell)
		}
	}
	slices.SortStableFunc(cells, func(a, b int) int { return cmp.Compare(gains[b], gains[a]) })
	chosen := []GameCell{}
	for _, cell := range cells[:min(listed, len(cells))] {
		chosen = append(chosen, GameCell{r.Rows[cell/columns], r.Columns[cell%columns], r.Counts[cell], r.Payoffs[cell]})
	}
	return chosen
}
