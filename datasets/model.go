package datasets

import (
	"encoding/json"
	"io"
)

// Model is a known Markov decision process with the policy that logs it. Every
// field is filled in. Entering a terminal state is a terminal transition.
type Model struct {
	// States and Actions are labels, in the model's own order.
	States, Actions []string
	// Outcomes lists, at state*len(Actions) + action, the successors of
	// positive probability. A terminal state has none.
	Outcomes [][]Outcome
	// Start is the distribution of an episode's first state, which is never
	// terminal.
	Start []float64
	// Behaviour is the logging policy, at state*len(Actions) + action.
	Behaviour []float64
	Terminal  []bool
}

// Outcome is one result of taking an action in a state.
type Outcome struct {
	Next                int
	Probability, Reward float64
}

// newModel returns a model with no outcomes yet, a uniform behaviour policy and
// a uniform start over the states that are not terminal.
func newModel(states, actions []string, terminal []bool) *Model {
	pairs := len(states) * len(actions)
	m := &Model{
		States: states, Actions: actions, Terminal: terminal,
		Outcomes: make([][]Outcome, pairs), Start: make([]float64, len(states)), Behaviour: make([]float64, pairs),
	}
	for pair := range m.Behaviour {
		m.Behaviour[pair] = 1 / float64(len(actions))
	}
	var live []int
	for state, isTerminal := range terminal {
		if !isTerminal {
			live = append(live, state)
		}
	}
	for _, state := range live {
		m.Start[state] = 1 / float64(len(live))
	}
	return m
}

// WriteJSON writes the model in the form that [LoadModel] reads.
func (m *Model) WriteJSON(w io.Writer) error {
	states, actions := len(m.States), len(m.Actions)
	p, r := make([][][]float64, states), make([][][]float64, states)
	behaviour := make([][]float64, states)
	for state := range states {
		behaviour[state] = m.Behaviour[state*actions : (state+1)*actions]
		for _, outcomes := range m.Outcomes[state*actions : (state+1)*actions] {
			probabilities, rewards := make([]float64, states), make([]float64, states)
			for _, outcome := range outcomes {
				probabilities[outcome.Next], rewards[outcome.Next] = outcome.Probability, outcome.Reward
			}
			p[state], r[state] = append(p[state], probabilities), append(r[state], rewards)
		}
	}
	return json.NewEncoder(w).Encode(map[string]any{
		"states": m.States, "actions": m.Actions, "P": p, "R": r,
		"start": m.Start, "behaviour": behaviour, "terminal": m.Terminal,
	})
}
