package train

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"ballast/datasets"
)

// Tally tells how much of a training is in its scratch folder, for a program
// that hands out shards. Each method looks at the folder afresh.
type Tally struct {
	planned *Result
	saved   *scratch
}

// NewTally plans the training that [Run] would do, and trains nothing.
func NewTally(ctx context.Context, t *datasets.Table, n *datasets.Neighbours, o Options) (*Tally, error) {
	empty := Shard{Index: 1, Count: math.MaxInt}
	planned, err := fitShare(ctx, t, n, o, &empty)
	if err != nil {
		return nil, err
	}
	saved, err := planned.newScratch(o.Scratch, "")
	return &Tally{planned, saved}, err
}

// Runs returns the number of runs, which is the most shards that can have work.
func (t *Tally) Runs() int { return len(t.planned.Runs) }

// Unfinished returns the number of runs that [Run] would still work on here.
func (t *Tally) Unfinished() int {
	left := t.Runs()
	wanted := slices.Repeat([]bool{true}, left)
	for _, name := range t.saved.names(false) {
		if p, ok := t.saved.load(name); ok && p.Step == t.planned.Options.Steps {
			_, count := t.planned.claim(p, wanted)
			left -= count
		}
	}
	return left
}

// Delivered reports whether each of so many shards, in order, has left a file of
// finished runs. It may yet be damaged, or of another kernel.
func (t *Tally) Delivered(shards int) []bool {
	owners := make(map[string]bool)
	for _, name := range t.saved.names(false) {
		if fields := strings.Split(name, "."); fields[0] == fmt.Sprint(t.planned.Options.Steps) {
			owners[fields[len(fields)-2]] = true
		}
	}
	delivered := make([]bool, shards)
	for i := range delivered {
		delivered[i] = owners[fmt.Sprintf("%d-of-%d", i+1, shards)]
	}
	return delivered
}
