package saddle

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"ballast/datasets"
)

var errNoLog = errors.New("the problem was not read from a log")

// restarted returns a pair's outcomes, with each that ends an episode spread over
// the starts.
func restarted(m *datasets.Model, state, action int) (outcomes []datasets.Outcome) {
	for _, outcome := range m.Outcomes[state*len(m.Actions)+action] {
		if !m.Terminal[outcome.Next] {
			outcomes = append(outcomes, outcome)
			continue
		}
		for next, chance := range m.Start {
			if chance > 0 {
				outcomes = append(outcomes, datasets.Outcome{Next: next, Probability: chance * outcome.Probability, Reward: outcome.Reward})
			}
		}
	}
	return outcomes
}

// Population implements [Logged], for the pairs that the problem keeps.
func (a *AverageReward) Population(m *datasets.Model) (Population, error) {
	if a.table == nil {
		return Population{}, errNoLog
	}
	misfit := func(format string, args ...any) (Population, error) {
		return Population{}, &datasets.InputError{Problem: fmt.Sprintf(format, args...), Remedy: "check that truth is the model behind this log, log more, or leave truth out"}
	}
	states, actions, err := matchModel(a.table, m)
	if err != nil {
		return Population{}, err
	}
	logged, laws := datasets.MatchLabels(m.States, a.table.States), make([][]datasets.Outcome, a.pairs())
	for pair, cell := range a.samples.Cells {
		state, action := states[cell.State], actions[cell.Action]
		if m.Terminal[state] {
			return misfit("the log takes action %q in state %q, and the known model cannot", a.table.Actions[cell.Action], a.table.States[cell.State])
		}
		for _, outcome := range restarted(m, state, action) {
			if logged[outcome.Next] < 0 {
				return misfit("the known model reaches state %q, which is not in the log, so no policy from the log says what to do there", m.States[outcome.Next])
			}
			laws[pair] = append(laws[pair], datasets.Outcome{Next: logged[outcome.Next], Probability: outcome.Probability, Reward: a.scaled(outcome.Reward)})
		}
	}
	return Population{
		Mean: a.mix(laws, expectedShares),
		Draw: func(n int, random *rand.Rand) []float64 {
			return a.mix(laws, func(law []datasets.Outcome, shares []float64) { drawShares(law, shares, n, random) })
		},
	}, nil
}

// mix returns the statistics in which each pair's outcomes have the shares that
// weigh gives them.
func (a *AverageReward) mix(laws [][]datasets.Outcome, weigh func(law []datasets.Outcome, shares []float64)) []float64 {
	statistics := make([]float64, a.width())
	p := a.process(statistics)
	for pair, law := range laws {
		shares := make([]float64, len(law))
		weigh(law, shares)
		for i, outcome := range law {
			p.P[pair*a.states()+outcome.Next] += shares[i]
			p.R[pair] += shares[i] * outcome.Reward
		}
	}
	return statistics
}

// drawShares draws the shares of n outcomes, one binomial after another.
func drawShares(law []datasets.Outcome, shares []float64, n int, random *rand.Rand) {
	left, mass := float64(n), 1.0
	for i, outcome := range law {
		count := left
		if i < len(law)-1 && left > 0 && outcome.Probability < mass {
			count = distuv.Binomial{N: left, P: outcome.Probability / mass, Src: random}.Rand()
		}
		shares[i], left, mass = count/float64(n), left-count, mass-outcome.Probability
	}
}

// BestGain returns the highest scaled gain in a model that
// [AverageReward.Population] accepts, with the pairs that the log lacks too.
func (a *AverageReward) BestGain(m *datasets.Model) (float64, error) {
	if a.table == nil {
		return 0, errNoLog
	}
	var laws [][]datasets.Outcome
	whole := &AverageReward{first: []int{0}, start: make([]float64, len(m.States))}
	for s, logged := range datasets.MatchLabels(m.States, a.table.States) {
		if m.Terminal[s] { // never entered, since its arrivals restart
			laws = append(laws, []datasets.Outcome{{Next: floats.MaxIdx(m.Start), Probability: 1}})
		}
		for action := 0; action < len(m.Actions) && !m.Terminal[s]; action++ {
			law := restarted(m, s, action)
			for i := range law {
				law[i].Reward = a.scaled(law[i].Reward)
			}
			laws = append(laws, law)
		}
		whole.first = append(whole.first, len(laws))
		if logged >= 0 {
			whole.start[s] = a.start[logged]
		}
	}
	if err := checkAverageSize(whole.states(), whole.pairs()); err != nil {
		return 0, err
	}
	statistics := whole.mix(laws, expectedShares)
	best, err := whole.Solve(statistics, Pair{}, nil)
	if err != nil {
		return 0, err
	}
	return whole.Gain(statistics, whole.Policy(statistics, Pair{}, best.Point)), nil
}

func expectedShares(law []datasets.Outcome, shares []float64) {
	for i, outcome := range law {
		shares[i] = outcome.Probability
	}
}
