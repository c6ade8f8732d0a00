package saddle

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"ballast/datasets"
	"ballast/train/internal/psd"
)

// modelPolicy returns the policy that is valued, in the model's order.
func (e *PolicyEvaluation) modelPolicy(m *datasets.Model) []float64 {
	if e.target == nil {
		return m.Behaviour
	}
	return e.target.over(m.States, m.Actions)
}

// Population implements [Logged]. Its rows are independent: the state is drawn
// as often as the log has it, and the action and outcome as the model says.
func (e *PolicyEvaluation) Population(m *datasets.Model) (Population, error) {
	states, _, err := matchModel(e.table, m)
	if err != nil {
		return Population{}, err
	}
	next := make([]terms, len(m.States))
	for state, terminal := range m.Terminal {
		if !terminal {
			next[state] = e.typical
		}
	}
	for logged, state := range states {
		if !m.Terminal[state] {
			next[state] = e.discrete[logged]
		} else if e.visits[logged] > 0 {
			return Population{}, &datasets.InputError{Problem: fmt.Sprintf("the log acts in the state %q, which is terminal in the known model", m.States[state]), Remedy: "give as truth the model that produced the log"}
		}
	}
	var rows lottery
	policy := e.modelPolicy(m)
	for logged, state := range states {
		for pair := state * len(m.Actions); pair < (state+1)*len(m.Actions); pair++ {
			for _, outcome := range m.Outcomes[pair] {
				t := transition{e.discrete[logged], next[outcome.Next], outcome.Reward / e.unit, policy[pair] / m.Behaviour[pair]}
				rows.offer(float64(e.visits[logged])*m.Behaviour[pair]*outcome.Probability,
					func(statistics []float64, weight float64) { e.addTransition(statistics, t, weight) })
			}
		}
	}
	return drawnFrom(e.width(), rows), nil
}

// TrueValues returns the policy's value in a known model, in the user's units:
// from the model's start, and from each state of the log. A value is NaN where
// the policy can reach a state for which the target gives no action of the model.
func (e *PolicyEvaluation) TrueValues(m *datasets.Model) (start float64, byState []float64, err error) {
	states, _, err := matchModel(e.table, m)
	if err != nil {
		return 0, nil, err
	}
	// (I − γP)V = r, and likewise for the discounted chance of an undefined step.
	size, policy := len(m.States), e.modelPolicy(m)
	bellman, right := mat.NewDense(size, size, nil), mat.NewDense(size, 2, nil)
	for state := range size {
		row, reward, defined := bellman.RawRowView(state), 0.0, 0.0
		row[state] = 1
		for pair := state * len(m.Actions); pair < (state+1)*len(m.Actions); pair++ {
			for _, outcome := range m.Outcomes[pair] {
				chance := policy[pair] * outcome.Probability
				row[outcome.Next] -= e.discount * chance
				reward, defined = reward+chance*outcome.Reward, defined+chance
			}
		}
		if right.Set(state, 0, reward); !m.Terminal[state] && defined < 1-1e-4 {
			right.Set(state, 1, 1)
		}
	}
	var solved mat.Dense
	if err = solved.Solve(bellman, right); err != nil {
		return 0, nil, fmt.Errorf("valuing the policy in the known model: %w", err)
	}
	known := func(both []float64) float64 {
		if both[1] > 1e-12 {
			return math.NaN()
		}
		return both[0]
	}
	for _, state := range states {
		byState = append(byState, known(solved.RawRowView(state)))
	}
	return known(psd.Times(solved.T(), m.Start)), byState, nil
}
