package saddle

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"ballast/datasets"
	"ballast/train/internal/average"
)

// AverageReward is eq. 18, whose saddle point gives a policy of high gain, or
// long-run reward per step:
//
//	Φ = Σ y(s,a)·(r(s,a) + P(s,a)·x − x(s)),  Ψ = αx‖x‖²/2 − αy·Σ y log y.
//
// x has a number for each state. y, like a policy, has one for each pair of a
// state and an action, in the order of Samples.Cells. The statistics are each
// pair's next-state distribution in turn, and then the rewards, scaled to [0, 1].
type AverageReward struct {
	// Tau and MixingTime are the paper's τ and t_mix, or +Inf.
	Tau, MixingTime float64
	// Avoided is a state that makes an estimated τ infinite, or else -1.
	Avoided int
	// Box bounds every |x|. It is 2·t_mix if that is finite, and otherwise wide
	// enough for the plug-in solution.
	Box float64
	// A scaled reward or gain g is Offset + Scale·g in the user's units.
	Offset, Scale float64

	first      []int     // each state's first pair, and then the number of pairs
	start      []float64 // the distribution of an episode's first state
	multiplier float64
	table      *datasets.Table // nil without a log, as is samples
	samples    *datasets.Samples
}

// NewAverageReward returns the problem and the statistics of transitions
// p[s][a][s′] and rewards r[s][a] in [0, 1]. States may have different numbers of
// actions, and are equally likely starts. A tau or mixingTime of zero is computed.
func NewAverageReward(p [][][]float64, r [][]float64, tau, mixingTime float64) (*AverageReward, []float64, error) {
	if len(p) == 0 || len(r) != len(p) || !(tau == 0 || tau >= 1) || !(mixingTime == 0 || mixingTime >= 1) {
		return nil, nil, errors.New("an average-reward problem needs transitions and rewards for the same states, and constants of 0, or of 1 or more")
	}
	a := &AverageReward{Tau: tau, MixingTime: mixingTime, Scale: 1, multiplier: 1, first: []int{0}}
	for s, rows := range p {
		invalid := func(row []float64) bool {
			return len(row) != len(p) || slices.Min(row) < 0 || !(math.Abs(floats.Norm(row, 1)-1) <= 1e-9)
		}
		if len(rows) == 0 || len(rows) != len(r[s]) || slices.ContainsFunc(rows, invalid) {
			return nil, nil, fmt.Errorf("state %d needs one or more actions, each with a reward and a distribution over the states", s)
		}
		a.first, a.start = append(a.first, a.first[s]+len(rows)), append(a.start, 1/float64(len(p)))
	}
	statistics := slices.Concat(append(slices.Concat(p...), r...)...)
	return a, statistics, a.settleConstants(statistics)
}

// settleConstants computes those that were not supplied.
func (a *AverageReward) settleConstants(statistics []float64) error {
	p := a.process(statistics)
	if a.Avoided = -1; a.Tau == 0 {
		a.Tau, a.Avoided = p.Ergodicity()
	}
	if a.MixingTime == 0 {
		a.MixingTime = p.MixingTime()
	}
	if a.Box = 2 * a.MixingTime; !math.IsInf(a.Box, 1) {
		return nil
	}
	exact, err := p.Exact()
	a.Box = max(2, floats.Norm(exact.X, math.Inf(1)))
	return err
}

func (a *AverageReward) states() int { return len(a.first) - 1 }
func (a *AverageReward) pairs() int  { return a.first[a.states()] }
func (a *AverageReward) width() int  { return a.pairs() * (a.states() + 1) }

func (a *AverageReward) process(statistics []float64) average.Process {
	split := a.pairs() * a.states()
	return average.Process{First: a.first, P: statistics[:split], R: statistics[split:]}
}

func (a *AverageReward) sets() average.Sets { return average.Sets{Box: a.Box, Tau: a.Tau} }

// Weights implements [Logged] with those of Theorem 4. An infinite τ takes
// Corollary 1's αx instead, with ℓx = √2.
func (a *AverageReward) Weights(n int) Pair {
	states, t, scale := float64(a.states()), a.Box/2, a.multiplier/math.Sqrt(float64(n))
	x := math.Pow(a.Tau, 1.5) / (states * t)
	if math.IsInf(x, 1) {
		x = math.Sqrt2 / (2 * a.Box * math.Sqrt(states))
	}
	return Pair{scale * x, scale * t / math.Sqrt(math.Log(float64(max(a.pairs(), 2))))}
}

// Solve implements [Problem]. Weights are both positive or both zero. Zero
// weights also drop the box and the limits that τ sets, which may be wrong, and
// the value is then the best gain from any state.
func (a *AverageReward) Solve(statistics []float64, weights Pair, warm *Point) (Solution, error) {
	var s average.Solution
	var err error
	switch p := a.process(statistics); {
	case weights == Pair{}:
		s, err = p.Exact()
	case weights.X > 0 && weights.Y > 0:
		var x []float64
		if warm != nil {
			x = warm.X
		}
		s, err = average.Regularised{Process: p, Sets: a.sets(), AlphaX: weights.X, AlphaY: weights.Y}.Solve(x)
	default:
		err = fmt.Errorf("the weights %v and %v must be both positive or both zero", weights.X, weights.Y)
	}
	return Solution{Point: Point{s.X, s.Y}, Value: s.Value, Gap: s.Gap}, err
}

// Gradient implements [Problem].
func (a *AverageReward) Gradient(statistics []float64, at Point) Point {
	p := a.process(statistics)
	return Point{p.Imbalance(at.Y), p.Scores(at.X)}
}

// Moduli implements [Problem]. Φ is bilinear, so they are the weights.
func (*AverageReward) Moduli(_ []float64, weights Pair) Pair { return weights }

// Norms implements [Problem].
func (*AverageReward) Norms() (x, y Norm) { return Euclidean, Taxicab }

// Gap implements [Problem], over the sets of eq. 16.
func (a *AverageReward) Gap(statistics []float64, points ...Point) float64 {
	x, y := make([]float64, a.states()), make([]float64, a.pairs())
	for _, point := range points {
		floats.AddScaled(x, 1/float64(len(points)), point.X)
		floats.AddScaled(y, 1/float64(len(points)), point.Y)
	}
	return a.process(statistics).Gap(a.sets(), x, y)
}

// Policy returns the policy of a solution for these statistics and weights. It is
// y(s,a)/Σ y(s,·), but is taken from x, and so is defined where y is zero.
func (a *AverageReward) Policy(statistics []float64, weights Pair, solution Point) []float64 {
	return a.process(statistics).Policy(solution.X, weights.Y)
}

// Gain returns a policy's scaled gain from an episode's start.
func (a *AverageReward) Gain(statistics, policy []float64) float64 {
	gains, _ := a.process(statistics).Evaluate(policy)
	return floats.Dot(gains, a.start)
}

// TauOf returns τ of the process with these statistics, or +Inf.
func (a *AverageReward) TauOf(statistics []float64) float64 {
	tau, _ := a.process(statistics).Ergodicity()
	return tau
}
