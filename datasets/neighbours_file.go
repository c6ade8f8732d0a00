package datasets

import (
	"errors"
	"path/filepath"
	"slices"

	"ballast/datasets/store"
)

const neighboursFormat = 1

type neighboursSummary struct {
	Format int `json:"format"`
	*Neighbours
}

// splitColumns is split.arrow: the training rows in their nested order, then
// the held-out rows.
type splitColumns struct {
	row, group []int32
	heldOut    []bool
}

func (c *splitColumns) columns() []store.Column {
	return []store.Column{{Name: "row", Values: &c.row}, {Name: "group", Values: &c.group}, {Name: "held_out", Values: &c.heldOut}}
}

// listColumns is neighbours.arrow, in the order of [Neighbour.fields].
type listColumns [6][]int64

func (c *listColumns) columns() []store.Column {
	var columns []store.Column
	for i, name := range []string{"size", "repeat", "index", "length", "replacement", "replacement_length"} {
		columns = append(columns, store.Column{Name: name, Values: &c[i]})
	}
	return columns
}

func (n *Neighbour) fields() [6]*int {
	return [6]*int{&n.Size, &n.Repeat, &n.Index, &n.Length, &n.Replacement, &n.ReplacementLength}
}

// Write stores the split and the neighbours in dir.
func (n *Neighbours) Write(dir string) error {
	split := splitColumns{row: slices.Concat(n.Training, n.HeldOut), group: make([]int32, len(n.Group)), heldOut: make([]bool, len(n.Group))}
	for i, row := range split.row {
		split.group[i], split.heldOut[i] = n.Group[row], i >= len(n.Training)
	}
	var list listColumns
	for _, neighbour := range n.List {
		for i, field := range neighbour.fields() {
			list[i] = append(list[i], int64(*field))
		}
	}
	return errors.Join(
		store.WriteArrow(filepath.Join(dir, "split.arrow"), split.columns()...),
		store.WriteArrow(filepath.Join(dir, "neighbours.arrow"), list.columns()...),
		store.WriteJSON(filepath.Join(dir, "summary.json"), neighboursSummary{neighboursFormat, n}),
	)
}

// ReadNeighbours loads what [Neighbours.Write] stored in dir.
func ReadNeighbours(dir string) (*Neighbours, error) {
	n := new(Neighbours)
	if err := store.ReadJSON(filepath.Join(dir, "summary.json"), neighboursFormat, &neighboursSummary{Neighbours: n}); err != nil {
		return nil, err
	}
	var split splitColumns
	var list listColumns
	if err := errors.Join(
		store.ReadArrow(filepath.Join(dir, "split.arrow"), split.columns()...),
		store.ReadArrow(filepath.Join(dir, "neighbours.arrow"), list.columns()...),
	); err != nil {
		return nil, err
	}
	full := n.Sizes[len(n.Sizes)-1]
	n.Training, n.HeldOut = split.row[:full:full], split.row[full:]
	n.Group = make([]int32, len(split.row))
	for i, row := range split.row {
		n.Group[row] = split.group[i]
	}
	n.List = make([]Neighbour, len(list[0]))
	for row := range n.List {
		for i, field := range n.List[row].fields() {
			*field = int(list[i][row])
		}
	}
	return n, nil
}
