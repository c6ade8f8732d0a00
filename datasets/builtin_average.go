package datasets

// tabulatedModel has transitions p[s][a][s′] and rewards r[s][a].
func tabulatedModel(states, actions []string, p [][][]float64, r [][]float64) *Model {
	m := newModel(states, actions, make([]bool, len(states)))
	for pair := range m.Outcomes {
		s, a := pair/len(actions), pair%len(actions)
		for next, probability := range p[s][a] {
			if probability > 0 {
				m.Outcomes[pair] = append(m.Outcomes[pair], Outcome{Next: next, Probability: probability, Reward: r[s][a]})
			}
		}
	}
	return m
}

// forestModel is the forest of the MDP toolbox. The state is its age, and a fire
// comes one year in ten. Always cutting avoids the older states, so τ is infinite.
func forestModel() *Model {
	cut := []float64{1, 0, 0}
	return tabulatedModel(countingLabels(3), []string{"wait", "cut"},
		[][][]float64{{{0.1, 0.9, 0}, cut}, {{0.1, 0, 0.9}, cut}, {{0.1, 0, 0.9}, cut}},
		[][]float64{{0, 0}, {0, 1}, {4, 2}})
}

// machineModel is a machine whose state is its wear. Care costs output today and
// saves wear tomorrow. Any state can follow any other, so τ is finite.
func machineModel() *Model {
	return tabulatedModel([]string{"wear_0", "wear_1", "wear_2", "wear_3"}, []string{"run", "service", "overhaul"},
		[][][]float64{
			{{0.40, 0.30, 0.20, 0.10}, {0.50, 0.25, 0.15, 0.10}, {0.55, 0.20, 0.15, 0.10}},
			{{0.10, 0.35, 0.35, 0.20}, {0.45, 0.30, 0.15, 0.10}, {0.55, 0.20, 0.15, 0.10}},
			{{0.10, 0.10, 0.35, 0.45}, {0.30, 0.35, 0.25, 0.10}, {0.55, 0.20, 0.15, 0.10}},
			{{0.10, 0.10, 0.10, 0.70}, {0.10, 0.15, 0.25, 0.50}, {0.55, 0.20, 0.15, 0.10}},
		},
		[][]float64{{10, 9, 7}, {8, 7, 5}, {5, 4, 2}, {2, 1, -1}})
}
