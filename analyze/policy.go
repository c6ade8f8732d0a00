package analyze

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"ballast/train/policy"
)

// What one page can show.
const mostShownStates, mostShownActions = 160, 30

// PolicyView is as much of the learned policy as a page can show. The whole of it
// is in train/policy.json.
type PolicyView struct {
	// Kind is analyze.policy.
	Kind string `json:"kind"`
	// Actions are those that the policy takes most, in the table's order. Every
	// list by action below follows them.
	Actions []PolicyAction `json:"actions"`
	// Rows is how many training rows the shares are taken over: all, or a sample.
	Rows int `json:"rows"`
	// Agreement is the share of them whose action is the policy's likeliest.
	Agreement float64 `json:"agreement"`
	// States are the most visited discrete states, in the table's order.
	States []PolicyState `json:"states,omitempty"`
	// Slices follow the columns of a continuous state that matter most, the first most.
	Slices []PolicySlice `json:"slices,omitempty"`
	// Columns counts the columns of a continuous state.
	Columns int `json:"columns,omitempty"`
	// RowMasks says that the log has masks, which the shares honour, and which
	// States and Slices cannot, as they belong to rows.
	RowMasks bool `json:"row_masks,omitempty"`
}

// PolicyAction is an action's mean probability under the policy, and its share of
// the log, over the same rows.
type PolicyAction struct {
	Label  string  `json:"label"`
	Share  float64 `json:"share"`
	Logged float64 `json:"logged"`
}

// PolicyState is the policy in one discrete state.
type PolicyState struct {
	Label  string `json:"label"`
	Visits int    `json:"visits"`
	// Best is the likeliest action, or empty if there is none.
	Best string `json:"best"`
	// Q is null for a masked pair.
	Q           []*float64 `json:"q"`
	Probability []float64  `json:"probability"`
}

func (a *analysis) viewPolicy(ctx context.Context) error {
	p, err := a.Training.Policy(a.Table, a.Neighbours.Training)
	if err != nil {
		return err
	}
	p.Kind = a.options.Policy
	on, err := p.On(a.Table)
	if err != nil {
		return err
	}
	view := &a.results.Policy
	view.Kind, view.RowMasks = p.Kind, a.Table.HasMasks()
	rows := a.drawRows(min(20_000, 4_000_000/len(p.Actions)))
	shown := a.shareActions(on, rows)
	if !a.Table.Discrete() {
		return a.slicePolicy(ctx, on, rows, shown)
	}
	for _, state := range largest(p.Visits[:len(a.Table.States)], mostShownStates) {
		d := on.In(int32(state), nil)
		s := PolicyState{Label: p.States[state], Visits: p.Visits[state], Best: d.Action}
		for _, action := range shown {
			var q *float64
			if !math.IsNaN(d.Q[action]) {
				q = &d.Q[action]
			}
			s.Q, s.Probability = append(s.Q, q), append(s.Probability, d.Probability[action])
		}
		view.States = append(view.States, s)
	}
	return nil
}

// drawRows returns at most limit of the training rows, in a random but fixed order.
func (a *analysis) drawRows(limit int) []int32 {
	rows, random := slices.Clone(a.Neighbours.Training), rand.New(rand.NewPCG(1, 1))
	limit = min(limit, len(rows))
	for i := range limit {
		j := i + random.IntN(len(rows)-i)
		rows[i], rows[j] = rows[j], rows[i]
	}
	return rows[:limit]
}

// shareActions compares the policy's actions with the log's, and returns those to show.
func (a *analysis) shareActions(on *policy.OnTable, rows []int32) (shown []int) {
	t, view := a.Table, &a.results.Policy
	taken, logged, agreed := make([]float64, len(t.Actions)), make([]float64, len(t.Actions)), 0.0
	for _, row := range rows {
		d := on.At(row, t.Allowed(row))
		for action, probability := range d.Probability {
			taken[action] += probability
		}
		if logged[t.Action[row]]++; d.Action == t.Actions[t.Action[row]] {
			agreed++
		}
	}
	n := float64(len(rows))
	view.Rows, view.Agreement, shown = len(rows), agreed/n, largest(taken, mostShownActions)
	for _, action := range shown {
		view.Actions = append(view.Actions, PolicyAction{t.Actions[action], taken[action] / n, logged[action] / n})
	}
	return shown
}

// largest returns, in ascending order, the places of at most limit of the largest values.
func largest[T cmp.Ordered](values []T, limit int) []int {
	places := make([]int, len(values))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(i, j int) int { return cmp.Compare(values[j], values[i]) })
	places = places[:min(limit, len(places))]
	slices.Sort(places)
	return places
}
