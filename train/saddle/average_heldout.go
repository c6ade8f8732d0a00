package saddle

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// HeldOutGain is the scaled gain of a policy that was chosen without the rows
// that value it.
type HeldOutGain struct {
	// Policy is the plug-in policy of the first two thirds of each pair's visits.
	Policy []float64
	// Gain is its gain in the process estimated from the last third.
	Gain, StandardError float64
	// Thin is the larger share of the time that it, or the plug-in policy of all the
	// data, spends on pairs with too few held-out visits to judge by. It is 1 if
	// the gain depends on the start.
	Thin float64
}

// HeldOut splits the log that the problem was read from. The error is the delta
// method's: a pair with long-run share y adds y²·Var(r + h(s′))/visits, for the
// policy's bias h.
func (a *AverageReward) HeldOut() (HeldOutGain, error) {
	if a.table == nil {
		return HeldOutGain{}, errNoLog
	}
	visits := a.samples.Visits
	choosing, judging := a.process(meanOf(a, visits, earlyVisits)), a.process(meanOf(a, visits, lateVisits))
	solution, err := choosing.Exact()
	if err != nil {
		return HeldOutGain{}, err
	}
	h := HeldOutGain{Policy: choosing.Policy(solution.X, 0)}
	gains, bias := judging.Evaluate(h.Policy)
	h.Gain = floats.Dot(gains, a.start)
	scores, span, variance := judging.Scores(bias), 1+slices.Max(bias)-slices.Min(bias), 0.0
	occupancy := judging.Occupancy(h.Policy, a.start)
	for pair, share := range occupancy {
		rows, mean := lateVisits(visits[pair]), scores[pair]+bias[a.samples.Cells[pair].State]
		// One imagined far outcome stands for those too rare to have been seen.
		squares := span * span / 4
		for _, row := range rows {
			miss := a.scaled(a.table.Reward[row]) + bias[a.next(row)] - mean
			squares += miss * miss
		}
		variance += share * share * squares / float64(len(rows)*max(1, len(rows)-1))
	}
	// One lucky late row can draw the final policy to a pair that this one shuns.
	all := a.process(meanOf(a, visits, allVisits))
	if solution, err = all.Exact(); err != nil {
		return HeldOutGain{}, err
	}
	h.Thin = max(a.thin(occupancy), a.thin(all.Occupancy(all.Policy(solution.X, 0), a.start)))
	if h.StandardError = math.Sqrt(variance); slices.Max(gains)-slices.Min(gains) > 1e-9 {
		h.Thin = 1
	}
	return h, nil
}

// A pair with one visit has it both early and late, and counts as thin.
func earlyVisits(visits []int32) []int32 { return visits[:max(1, 2*len(visits)/3)] }
func lateVisits(visits []int32) []int32  { return visits[2*len(visits)/3:] }

func (a *AverageReward) thin(occupancy []float64) (share float64) {
	const fewestVisits = 10
	for pair, visits := range a.samples.Visits {
		if len(lateVisits(visits)) < fewestVisits {
			share += occupancy[pair]
		}
	}
	return share
}
