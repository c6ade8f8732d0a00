package datasets

import "slices"

// gameModel returns a game in which each play pays the row player one of two
// amounts. Chances holds that of the higher, row after row. Winning and losing
// are terminal states, which follow the rows.
func gameModel(rows, columns []string, chances []float64, lower, higher float64) *Model {
	states := slices.Clone(rows)
	for _, end := range []string{"lost", "won"} {
		for slices.Contains(rows, end) {
			end += "!"
		}
		states = append(states, end)
	}
	m := newModel(states, columns, append(make([]bool, len(rows)), true, true))
	for cell, chance := range chances {
		m.Outcomes[cell] = slices.DeleteFunc([]Outcome{{len(rows), 1 - chance, lower}, {len(rows) + 1, chance, higher}},
			func(o Outcome) bool { return o.Probability == 0 })
	}
	return m
}

// penaltyModel is a penalty kick with made-up chances of a goal, which pays 1.
// The kicker is better to the left, and should never chip.
func penaltyModel() *Model {
	return gameModel([]string{"chip", "left", "middle", "right"}, []string{"dive left", "dive right", "stay"}, []float64{
		0.70, 0.70, 0.05,
		0.55, 0.95, 0.95,
		0.90, 0.90, 0.20,
		0.90, 0.35, 0.85,
	}, 0, 1)
}

// readGame reads a model that is given as a table of mean payoffs.
func (f *arrayFile) readGame() (*Model, error) {
	for _, name := range f.names {
		if !slices.Contains([]string{"payoff", "rows", "columns"}, name) {
			return nil, f.fault("beside payoff, give only the labels in rows and columns", "%q is not an entry of a game", name)
		}
	}
	payoff, err := f.numbers("payoff")
	if err != nil {
		return nil, err
	}
	if len(payoff.shape) != 2 || slices.Contains(payoff.shape, 0) {
		return nil, f.fault("index it as payoff[row][column]", "payoff has the shape %s", shapeText(payoff.shape))
	}
	rows, err := f.labels("rows", payoff.shape[0])
	if err != nil {
		return nil, err
	}
	columns, err := f.labels("columns", payoff.shape[1])
	if err != nil {
		return nil, err
	}
	chances := make([]float64, len(rows)*len(columns))
	for cell := range chances {
		mean := payoff.number(cell)
		if !(mean >= -1 && mean <= 1) {
			return nil, f.fault("plays are drawn as +1 or -1, so scale the means into that range", "%s is %v", payoff.entry(cell), mean)
		}
		chances[cell] = (1 + mean) / 2
	}
	return gameModel(rows, columns, chances, -1, 1), nil
}
