package mdp

import (
	"errors"
	"math"
	"slices"
	"testing"
)

// ring moves on with reward 1 out of state 0, whichever of its two actions is taken.
func ring(states int, discount float64) *MDP {
	m := New(states, 2, discount)
	for pair := range m.Successors {
		m.Allowed[pair], m.Successors[pair] = true, []Successor{{(pair/2 + 1) % states, 1}}
	}
	m.Reward[0], m.Reward[1] = 1, 1
	return m
}

func TestRingOnBothSidesOfTheDenseLimit(t *testing.T) {
	for _, states := range []int{5, maxDenseStates + 1} {
		solution, err := ring(states, 0.9).SolveSoft(t.Context(), 0.5, nil)
		if err != nil {
			t.Fatal(err)
		}
		for state, got := range solution.V {
			want := math.Pow(0.9, float64((states-state)%states))/(1-math.Pow(0.9, float64(states))) + 0.5*math.Ln2/0.1
			if math.Abs(got-want) > 1e-9 {
				t.Fatalf("%d states: V(%d) = %v, want %v", states, state, got, want)
			}
		}
	}
}

func TestAnEndlessUndiscountedReturnIsRefused(t *testing.T) {
	if _, err := ring(4, 1).Evaluate(t.Context(), slices.Repeat([]float64{0.5}, 8)); !errors.Is(err, ErrNotSettled) {
		t.Fatal(err)
	}
}
