package columnar

import (
	"context"
	"slices"

	"ballast/datasets"
	"ballast/datasets/store"
	"ballast/ingest/internal/cells"
)

// maskTerminals follows d3rlpy 1, where episode_terminals alone ends an episode
// and terminals says how. Its own data sets raise terminals a row early as well.
func (a *Arrays) maskTerminals() {
	terminals, ends := a.find("terminals"), a.find("episode_terminals")
	if terminals == nil || ends == nil || terminals.rows != ends.rows || terminals.width() != 1 || ends.width() != 1 {
		return
	}
	unmasked := terminals.bind
	terminals.sources = slices.Concat(terminals.sources, ends.sources)
	terminals.bind = func(s *sink, sources []*store.Array) func(int, int) cells.Cell {
		cell := unmasked(s, sources)
		return func(row, item int) cells.Cell {
			if sources[1].Float(row) == 0 {
				return cells.Float(0)
			}
			return cell(row, item)
		}
	}
}

// splitTrajectories follows the imitation library, which joins trajectories end
// to end. Each has one observation more than it has actions and one terminal
// flag, and indices says at which action each but the first begins.
func (a *Arrays) splitTrajectories(ctx context.Context) error {
	indices, actions, observations := a.find("indices"), a.find("acts", "actions"), a.find("obs", "observations")
	if indices == nil || actions == nil || observations == nil || len(indices.shape) > 0 || observations.rows != actions.rows+indices.rows+1 {
		return nil
	}
	steps, episodes := actions.rows, indices.rows+1
	loaded, err := a.unpack(ctx, indices.sources)
	if err != nil {
		return err
	}
	var starts []int
	previous := 0
	for i := range indices.rows {
		index := loaded[indices.sources[0].Name].Float(i)
		start := int(index)
		if float64(start) != index || start <= previous || start >= steps {
			return &datasets.InputError{
				Column: "indices", Problem: "the rows at which trajectories begin are not whole numbers that rise within the actions",
				Remedy: "give the row of each trajectory's first action, from the second trajectory on",
			}
		}
		starts, previous = append(starts, start), start
	}
	episodeOf := func(row int) int {
		episode, _ := slices.BinarySearch(starts, row+1)
		return episode
	}
	var arranged []series
	for _, c := range a.series {
		switch {
		case c.name == "indices":
		case c.rows == steps+episodes:
			next := c.reindexed(steps, func(row int) int { return row + episodeOf(row) + 1 })
			next.name = "next_" + c.name
			arranged = append(arranged, c.reindexed(steps, func(row int) int { return row + episodeOf(row) }), next)
		case c.name == "terminal" && c.rows == episodes:
			arranged = append(arranged, c.reindexed(steps, func(row int) int {
				if row+1 < steps && episodeOf(row+1) == episodeOf(row) {
					return noRow
				}
				return episodeOf(row)
			}))
		default:
			arranged = append(arranged, c)
		}
	}
	a.series = append(arranged, series{name: "episode", rows: steps, bind: func(*sink, []*store.Array) func(int, int) cells.Cell {
		return func(row, _ int) cells.Cell { return cells.Float(float64(episodeOf(row))) }
	}})
	return nil
}

// noRow stands for a row of zeros.
const noRow = -1

// reindexed returns a series of the given rows, each of which is row from(row) of c.
func (c series) reindexed(rows int, from func(row int) int) series {
	bind := c.bind
	c.rows, c.bind = rows, func(s *sink, sources []*store.Array) func(int, int) cells.Cell {
		cell := bind(s, sources)
		return func(row, item int) cells.Cell {
			if row = from(row); row == noRow {
				return cells.Float(0)
			}
			return cell(row, item)
		}
	}
	return c
}
