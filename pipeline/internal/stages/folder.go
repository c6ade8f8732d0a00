package stages

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"ballast/datasets"
	"ballast/pipeline/internal/console"
	"ballast/pipeline/internal/record"
	"ballast/pipeline/internal/slurm"
)

// Hold does work with a run's folder to itself, once any publication that was
// cut short is finished. It makes the folder if need be, and removes it again if
// the work leaves it empty.
func Hold(ctx context.Context, dir string, terminal *console.Console, work func() error) error {
	return hold(ctx, dir, terminal, false, work)
}

// HoldForCluster is [Hold] for a run with a [Cluster]. The tasks of an earlier
// run's array do not keep it out, since it waits for them or cancels them.
func HoldForCluster(ctx context.Context, dir string, terminal *console.Console, work func() error) error {
	array, err := slurm.Noted(arrayHome(dir))
	if err != nil {
		return err
	}
	return hold(ctx, dir, terminal, array != nil, work)
}

func hold(ctx context.Context, dir string, terminal *console.Console, besideShards bool, work func() error) error {
	if _, err := os.Stat(dir); err != nil {
		defer record.RemoveIfUnused(dir)
	}
	if cause, ok := errors.AsType[*fs.PathError](os.MkdirAll(dir, 0o777)); ok {
		return &datasets.InputError{File: dir, Problem: fmt.Sprintf("cannot be made a folder (%v)", cause.Err), Remedy: "choose another --out"}
	}
	lock := record.FolderLock(dir)
	if err := take(ctx, lock, terminal); err != nil {
		return err
	}
	defer lock.Release()
	r := &Run{Dir: dir, Console: terminal}
	if !besideShards {
		if err := r.store(Train).SharesInUse(ctx); err != nil {
			return err
		}
	}
	if record.Interrupted(dir) {
		terminal.Notef("An earlier run stopped while it was moving its results into place; that is finished first.")
		if err := r.Keep(record.Recover(dir)); err != nil {
			return err
		}
	}
	return work()
}

func take(ctx context.Context, lock *record.Lock, terminal *console.Console) error {
	err := lock.Take(ctx)
	if errors.Is(err, record.ErrNoLocks) {
		terminal.Notef("warning: %v, so nothing keeps a second run out of this folder", err)
		return nil
	}
	return err
}
