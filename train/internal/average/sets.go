package average

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
)

// Sets are X and Y of eq. 16: every |x| is at most Box, and y is a distribution
// that gives each of S states between 1/(√Tau·S) and √Tau/S. Tau may be +Inf.
type Sets struct{ Box, Tau float64 }

func (z Sets) limits(states int) (low, high float64) {
	return 1 / (math.Sqrt(z.Tau) * float64(states)), math.Sqrt(z.Tau) / float64(states)
}

// Gap returns max over Y of Φ(x, ·) less min over X of Φ(·, y).
func (p Process) Gap(z Sets, x, y []float64) float64 {
	scores, best := p.Scores(x), make([]float64, len(x))
	for s := range best {
		best[s] = slices.Max(p.of(s, scores))
	}
	slices.SortFunc(best, func(a, b float64) int { return cmp.Compare(b, a) })
	// Every state gets the least share, and the rest goes to the best first.
	low, high := z.limits(len(x))
	upper, spare := 0.0, max(0, 1-low*float64(len(x)))
	for _, score := range best {
		extra := min(spare, high-low)
		upper, spare = upper+(low+extra)*score, spare-extra
	}
	lower := floats.Dot(y, p.R)
	for _, flow := range p.Imbalance(y) {
		lower -= z.Box * math.Abs(flow)
	}
	return upper - lower
}

// respond returns the y in Y that maximises y′scores − α·Σ y log y, and which
// states are strictly within their limits.
func (p Process) respond(z Sets, scores []float64, alpha float64) (y []float64, free []bool) {
	y, levels := slices.Clone(scores), make([]float64, p.States())
	for s := range levels {
		levels[s] = soften(p.of(s, y), alpha)
	}
	shares, free := z.share(levels, alpha)
	for s, share := range shares {
		floats.Scale(share, p.of(s, y))
	}
	return y, free
}

// share returns clip(exp((level − c)/α)) for the c at which they sum to 1.
func (z Sets) share(levels []float64, alpha float64) (shares []float64, free []bool) {
	shares, free = slices.Clone(levels), slices.Repeat([]bool{true}, len(levels))
	if math.IsInf(z.Tau, 1) {
		soften(shares, alpha)
		return shares, free
	}
	// A state leaves its upper limit at one c and meets its lower at another. The
	// sum falls with c, so search those breakpoints.
	low, high := z.limits(len(levels))
	leave, meet := -alpha*math.Log(high), -alpha*math.Log(low)
	breaks := make([]float64, 0, 2*len(levels))
	for _, level := range levels {
		breaks = append(breaks, level+leave, level+meet)
	}
	slices.Sort(breaks)
	after := 1 + sort.Search(len(breaks)-2, func(i int) bool {
		total := 0.0
		for _, level := range levels {
			total += clip(math.Exp((level-breaks[i+1])/alpha), low, high)
		}
		return total <= 1
	})
	rest, inner := 1.0, []float64(nil)
	for s, level := range levels {
		switch {
		case level+leave >= breaks[after]:
			shares[s], free[s], rest = high, false, rest-high
		case level+meet <= breaks[after-1]:
			shares[s], free[s], rest = low, false, rest-low
		default:
			inner = append(inner, level)
		}
	}
	if len(inner) > 0 {
		soften(inner, alpha)
	}
	for s := range shares {
		if free[s] {
			shares[s], inner = clip(rest*inner[0], low, high), inner[1:]
		}
	}
	return shares, free
}
