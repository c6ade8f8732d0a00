package saddle

import (
	"errors"
	"fmt"
	"path/filepath"

	"ballast/datasets"
	"ballast/datasets/store"
)

const (
	resultFormat   = 1
	summaryFile    = "summary.json"
	neighboursFile = "neighbours.arrow"
)

// Result holds the solutions, in the problem's own scaled units.
type Result struct {
	Options  Options            `json:"options"`
	Warnings []datasets.Warning `json:"warnings"`
	// Bases are the paper's regularised solutions, one for each size.
	Bases []Base `json:"bases"`
	// PlugIn solves the problem on all the data with no regulariser. It is
	// outside the paper's theorems.
	PlugIn Solution `json:"plug_in"`

	// Neighbours follow the order of Samples.Swaps.
	Neighbours []Neighbour       `json:"-"`
	Problem    Logged            `json:"-"`
	Samples    *datasets.Samples `json:"-"`
}

// Base is the regularised solution on the first Size samples.
type Base struct {
	Size    int  `json:"size"`
	Weights Pair `json:"weights"`
	Solution
}

// Neighbour is the solution with one of Size samples replaced.
type Neighbour struct {
	Size int
	Solution
	Move
}

// Full returns the regularised solution on all the training samples.
func (r *Result) Full() Base { return r.Bases[len(r.Bases)-1] }

// LargestGap returns the largest certified duality gap of any solve.
func (r *Result) LargestGap() float64 {
	gap := r.PlugIn.Gap
	for _, base := range r.Bases {
		gap = max(gap, base.Gap)
	}
	for _, neighbour := range r.Neighbours {
		gap = max(gap, neighbour.Gap)
	}
	return gap
}

// Summary says in one line what was solved.
func (r *Result) Summary() string {
	return fmt.Sprintf("%s: solved on %d samples, on all the data and on %d neighbours, to a duality gap of at most %.1e",
		r.Options.Problem, r.Full().Size, len(r.Neighbours), r.LargestGap())
}

type resultSummary struct {
	Format int `json:"format"`
	*Result
}

// neighbourColumns is neighbours.arrow; numbers follows [Neighbour.numbers].
type neighbourColumns struct {
	size    []int64
	x, y    [][]float64
	numbers [7][]float64
}

func (c *neighbourColumns) columns() []store.Column {
	columns := []store.Column{{Name: "size", Values: &c.size}, {Name: "x", Values: &c.x}, {Name: "y", Values: &c.y}}
	for i, name := range []string{"value", "gap", "distance", "square_x", "square_y", "lemma", "sharp"} {
		columns = append(columns, store.Column{Name: name, Values: &c.numbers[i]})
	}
	return columns
}

func (n *Neighbour) numbers() [7]*float64 {
	return [7]*float64{&n.Value, &n.Gap, &n.Distance, &n.Squares.X, &n.Squares.Y, &n.Lemma, &n.Sharp}
}

func (r *Result) write(dir string) error {
	var c neighbourColumns
	for _, n := range r.Neighbours {
		c.size, c.x, c.y = append(c.size, int64(n.Size)), append(c.x, n.X), append(c.y, n.Y)
		for i, number := range n.numbers() {
			c.numbers[i] = append(c.numbers[i], *number)
		}
	}
	return errors.Join(
		store.WriteArrow(filepath.Join(dir, neighboursFile), c.columns()...),
		store.WriteJSON(filepath.Join(dir, summaryFile), resultSummary{resultFormat, r}),
		r.Problem.writeTables(r, dir),
	)
}

// Read loads what [Run] wrote into dir from the same table, samples and options.
func Read(dir string, table *datasets.Table, samples *datasets.Samples, o Options) (*Result, error) {
	r, err := formulate(table, samples, o)
	if err != nil {
		return nil, err
	}
	var c neighbourColumns
	if err = errors.Join(
		store.ReadJSON(filepath.Join(dir, summaryFile), resultFormat, &resultSummary{Result: r}),
		store.ReadArrow(filepath.Join(dir, neighboursFile), c.columns()...),
	); err != nil {
		return nil, err
	}
	r.Neighbours = make([]Neighbour, len(c.size))
	for row := range r.Neighbours {
		n := &r.Neighbours[row]
		n.Size, n.Point = int(c.size[row]), Point{c.x[row], c.y[row]}
		for i, number := range n.numbers() {
			*number = c.numbers[i][row]
		}
	}
	return r, nil
}
