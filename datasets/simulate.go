package datasets

import (
	"encoding/csv"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"

	"ballast/datasets/store"
)

// Simulate draws episodes of at most horizon steps under the model's behaviour
// policy. The table is the one that ingesting [WriteSimulation]'s log gives: it
// knows only the states and actions that occur, so its indices need not be the
// model's.
func Simulate(m *Model, episodes, horizon int, seed uint64) *Table {
	t := &Table{Episodes: countingLabels(episodes)}
	for move := range m.moves(episodes, horizon, seed) {
		next := int32(move.Next)
		if m.Terminal[next] {
			next = -1
		}
		t.appendSimulated(move.episode, move.step, move.action, move.Reward, next < 0, move.propensity)
		t.State, t.NextState = append(t.State, int32(move.state)), append(t.NextState, next)
	}
	t.States = keepUsedLabels(m.States, t.State, t.NextState)
	t.Actions = keepUsedLabels(m.Actions, t.Action)
	return t
}

// WriteSimulation streams the episodes of [Simulate] as a CSV log. The step that
// reaches the horizon is marked truncated, unless it is terminal.
func WriteSimulation(w io.Writer, m *Model, episodes, horizon int, seed uint64) error {
	out := csv.NewWriter(w)
	row := []string{"episode", "step", "state", "action", "reward", "next_state", "terminal", "truncated", "propensity"}
	if err := out.Write(row); err != nil {
		return err
	}
	for move := range m.moves(episodes, horizon, seed) {
		terminal := m.Terminal[move.Next]
		row = append(row[:0], strconv.Itoa(move.episode), strconv.Itoa(move.step),
			store.Text(m.States[move.state]), store.Text(m.Actions[move.action]), store.Number(move.Reward),
			store.Text(m.States[move.Next]), flagCell(terminal), flagCell(!terminal && move.step == horizon-1),
			store.Number(move.propensity))
		if err := out.Write(row); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// modelMove is one simulated transition, in the model's indices.
type modelMove struct {
	Outcome
	episode, step, state, action int
	propensity                   float64
}

func (m *Model) moves(episodes, horizon int, seed uint64) iter.Seq[modelMove] {
	actions := len(m.Actions)
	start := newCumulative(m.Start)
	behaviour := make([]cumulative, len(m.States))
	for state := range behaviour {
		behaviour[state] = newCumulative(m.Behaviour[state*actions : (state+1)*actions])
	}
	successors := make([]cumulative, len(m.Outcomes))
	for pair, outcomes := range m.Outcomes {
		probabilities := make([]float64, len(outcomes))
		for i, outcome := range outcomes {
			probabilities[i] = outcome.Probability
		}
		successors[pair] = newCumulative(probabilities)
	}
	return func(yield func(modelMove) bool) {
		random := rand.New(rand.NewPCG(seed, simulationStream))
		for episode := range episodes {
			state := start.draw(random)
			for step := 0; step < horizon && !m.Terminal[state]; step++ {
				action := behaviour[state].draw(random)
				pair := state*actions + action
				outcome := m.Outcomes[pair][successors[pair].draw(random)]
				if !yield(modelMove{outcome, episode, step, state, action, m.Behaviour[pair]}) {
					return
				}
				state = outcome.Next
			}
		}
	}
}

// cumulative holds the running sums of a distribution.
type cumulative []float64

func newCumulative(probabilities []float64) cumulative {
	sums := slices.Clone(probabilities)
	for i := 1; i < len(sums); i++ {
		sums[i] += sums[i-1]
	}
	return sums
}

// draw never returns an index of probability 0: the point lies in (0, total],
// and the first sum to reach it is one that has just grown.
func (c cumulative) draw(random *rand.Rand) int {
	return sort.SearchFloat64s(c, (1-random.Float64())*c[len(c)-1])
}

func (t *Table) appendSimulated(episode, step, action int, reward float64, terminal bool, propensity float64) {
	t.Episode = append(t.Episode, int32(episode))
	t.Step = append(t.Step, int64(step))
	t.Action = append(t.Action, int32(action))
	t.Reward = append(t.Reward, reward)
	t.Terminal = append(t.Terminal, terminal)
	t.Propensity = append(t.Propensity, propensity)
}

// keepUsedLabels returns the labels that the columns refer to, in the order of
// [CompareLabels], and renumbers the columns to match. It leaves -1 alone.
func keepUsedLabels(labels []string, columns ...[]int32) []string {
	seen := make([]bool, len(labels))
	var used []int32
	for _, column := range columns {
		for _, index := range column {
			if index >= 0 && !seen[index] {
				seen[index], used = true, append(used, index)
			}
		}
	}
	slices.SortFunc(used, func(a, b int32) int { return CompareLabels(labels[a], labels[b]) })
	kept, renumbered := make([]string, len(used)), make([]int32, len(labels))
	for i, index := range used {
		kept[i], renumbered[index] = labels[index], int32(i)
	}
	for _, column := range columns {
		for row, index := range column {
			if index >= 0 {
				column[row] = renumbered[index]
			}
		}
	}
	return kept
}

func flagCell(set bool) string {
	if set {
		return "1"
	}
	return "0"
}
