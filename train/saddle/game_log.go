package saddle

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"ballast/datasets"
	"ballast/datasets/store"
)

// smallestGameWeight keeps the regulariser above the rounding of the payoffs.
const smallestGameWeight = 1e-6

func readGame(table *datasets.Table, samples *datasets.Samples, o Options) (Logged, []datasets.Warning, error) {
	if o.Weight < smallestGameWeight {
		return nil, nil, datasets.BadSetting("saddle.weight", o.Weight, "1e-6 or more; train/strategies.csv already holds the solution with no regulariser")
	}
	g := &Game{Rows: table.States, Columns: table.Actions, multiplier: o.Weight, payoffs: table.Reward}
	if len(samples.Cells) < g.width() {
		return nil, nil, g.neverPlayed(samples.Cells)
	}
	low, high, err := rewardRange(table, o)
	g.Offset, g.Scale = low+(high-low)/2, cmp.Or((high-low)/2, 1)
	return g, nil, err
}

func (g *Game) neverPlayed(played []datasets.Cell) error {
	columns, first := len(g.Columns), 0
	for first < len(played) && int(played[first].State)*columns+int(played[first].Action) == first {
		first++
	}
	problem := fmt.Sprintf("row %q was never played against column %q, so its payoff is unknown", g.Rows[first/columns], g.Columns[first%columns])
	if missing := g.width() - len(played); missing > 1 {
		problem += fmt.Sprintf(" (%d of the %d x %d cells were never played)", missing, len(g.Rows), columns)
	}
	return &datasets.InputError{Problem: problem, Remedy: "log a play of every row against every column, or remove the plays of that row or of that column"}
}

func (g *Game) width() int { return len(g.Rows) * len(g.Columns) }

func (g *Game) add(statistics []float64, cell int, row int32, weight float64) {
	statistics[cell] += weight * g.loss(g.payoffs[row])
}

// Population implements [Logged]. The model's states, other than terminal ones,
// are the rows, its actions are the columns, and a payoff is one step's reward.
func (g *Game) Population(m *datasets.Model) (Population, error) {
	rows, columns := datasets.MatchLabels(g.Rows, m.States), datasets.MatchLabels(g.Columns, m.Actions)
	err := cmp.Or(
		sameStrategies("row", g.Rows, m.States, rows, m.Terminal),
		sameStrategies("column", g.Columns, m.Actions, columns, make([]bool, len(m.Actions))),
	)
	if err != nil {
		return Population{}, err
	}
	cells := make([]lottery, g.width())
	for cell := range cells {
		for _, outcome := range m.Outcomes[rows[cell/len(columns)]*len(m.Actions)+columns[cell%len(columns)]] {
			cells[cell].offer(outcome.Probability, func(statistics []float64, weight float64) { statistics[cell] += weight * g.loss(outcome.Reward) })
		}
	}
	return drawnFrom(g.width(), cells...), nil
}

// sameStrategies refuses a model that is of another game than the log.
func sameStrategies(player string, logged, known []string, matches []int, terminal []bool) error {
	const remedy = "give the model exactly the log's strategies, under the same labels"
	for i, match := range matches {
		if match < 0 || terminal[match] {
			return &datasets.InputError{Problem: fmt.Sprintf("the log has the %s %q, which the model in truth lacks", player, logged[i]), Remedy: remedy}
		}
	}
	for i, label := range known {
		if !terminal[i] && !slices.Contains(matches, i) {
			return &datasets.InputError{Problem: fmt.Sprintf("the model in truth has the %s %q, which the log never plays", player, label), Remedy: remedy}
		}
	}
	return nil
}

func (g *Game) writeTables(r *Result, dir string) error {
	payoffs := [][]string{{"row", "column", "payoff", "count"}}
	for cell, c := range r.Samples.Cells {
		sum := 0.0 // in the user's units, so that whole numbers stay whole
		for _, row := range r.Samples.Visits[cell] {
			sum += g.payoffs[row]
		}
		payoffs = append(payoffs, []string{store.Text(g.Rows[c.State]), store.Text(g.Columns[c.Action]), store.Number(sum / float64(c.Count)), strconv.Itoa(c.Count)})
	}
	return errors.Join(
		store.WriteCSV(filepath.Join(dir, "strategies.csv"), g.strategies(r.PlugIn.Point)),
		store.WriteCSV(filepath.Join(dir, "strategies_regularised.csv"), g.strategies(r.Full().Point)),
		store.WriteCSV(filepath.Join(dir, "payoffs.csv"), payoffs),
	)
}

func (g *Game) strategies(solution Point) [][]string {
	lines := [][]string{{"player", "strategy", "probability"}}
	for i, label := range g.Rows {
		lines = append(lines, []string{"row", store.Text(label), store.Number(solution.X[i])})
	}
	for j, label := range g.Columns {
		lines = append(lines, []string{"column", store.Text(label), store.Number(solution.Y[j])})
	}
	return lines
}
