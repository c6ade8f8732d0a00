package ingest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"ballast/datasets"
	"ballast/ingest/internal/episodes"
	"ballast/ingest/internal/roles"
)

// ReadDecisions returns every choice of an action in a discrete state that the
// logs hold, even one that gives no transition because nothing follows it, and
// the number of bad rows skipped. The logs need no rewards: of the table's
// columns, only Episode, Step, State and Action mean anything.
func ReadDecisions(ctx context.Context, o Options) (decisions *datasets.Table, skipped int64, err error) {
	o.States = "discrete"
	if err = o.Validate(); err != nil {
		return nil, 0, err
	}
	files, err := Files(o.Logs)
	if err != nil {
		return nil, 0, err
	}
	dir, err := os.MkdirTemp("", "ballast-decisions-")
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	// Inferring the roles insists on a reward, so it is given a stand-in. With
	// columns not nil, each inference ends the pass, and the roles are adapted
	// before any row is read under them.
	const standIn = "(no reward)"
	o.Columns.Reward, o.Columns.NextState, o.Columns.Propensity, o.Progress = standIn, []string{"none"}, "none", nil
	j := &job{
		options: o, settings: roles.Settings(o.Columns), dir: dir, files: files, shortNames: shortNames(files),
		names: []string{standIn}, columns: []string{},
	}
	summary, err := (&pass{job: j}).run(ctx)
	for errors.Is(err, errAgain) {
		// A row that is its own successor is never dropped for want of one.
		j.roles.Reward, j.roles.NextState = "", j.roles.State
		j.columns = j.roles.Columns()
		summary, err = (&pass{job: j}).run(ctx)
	}
	if fault, ok := errors.AsType[*datasets.InputError](err); ok {
		for _, text := range []*string{&fault.Problem, &fault.Remedy} {
			*text = strings.Replace(*text, strconv.Quote(standIn)+", ", "", 1)
		}
	}
	if err != nil {
		return nil, 0, err
	}
	decisions, err = datasets.ReadTable(filepath.Join(dir, datasets.TransitionsFile))
	return decisions, summary.Dropped[episodes.BadRow], err
}
