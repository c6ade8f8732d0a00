package commands

import (
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"ballast/datasets"
	"ballast/pipeline/internal/console"
	"ballast/pipeline/internal/record"
	"ballast/pipeline/internal/stages"
)

func (c commands) stages(first, last stages.Stage) cli.ActionFunc {
	return func(ctx *cli.Context) error {
		return c.holdRun(ctx, first == stages.Ingest, func(run *stages.Run) error {
			if first == stages.Ingest {
				return ingestFrom(ctx, run, last)
			}
			return run.Execute(ctx.Context, first, last)
		})
	}
}

// holdRun does work on the folder --out, with its lock. The saved settings are
// read only then, since the last holder may have changed them.
func (c commands) holdRun(ctx *cli.Context, takesLogs bool, work func(*stages.Run) error) error {
	if err := checkArguments(ctx, takesLogs); err != nil {
		return err
	}
	cluster, err := clusterOf(ctx)
	if err != nil {
		return err
	}
	hold := stages.Hold
	if cluster != nil {
		hold = stages.HoldForCluster
	}
	return hold(ctx.Context, ctx.String("out"), c.console, func() error {
		run, err := c.openRun(ctx, takesLogs)
		if err != nil {
			return err
		}
		run.Cluster = cluster
		return work(run)
	})
}

// ingestFrom runs the stages up to last. It keeps standard input in the run's
// folder, where later commands find it as they would any log.
func ingestFrom(ctx *cli.Context, run *stages.Run, last stages.Stage) error {
	defer sweepSpools(run.Dir)
	if slices.Contains(ctx.Args().Slice(), standardInput) {
		logs, err := spool(ctx.Context, ctx.Args().Slice(), run.Dir)
		if err != nil {
			return err
		}
		if err = run.Config.SetText("logs", logs...); err != nil {
			return err
		}
	}
	return nameInput(run.Execute(ctx.Context, stages.Ingest, last))
}

func (c commands) status(ctx *cli.Context) error {
	run, err := c.openRun(ctx, false)
	if err != nil {
		return err
	}
	if info, err := os.Stat(run.Dir); err != nil || !info.IsDir() {
		return &datasets.InputError{File: run.Dir, Problem: "no such folder", Remedy: "give --out the folder of an earlier run"}
	}
	states, err := run.Status(ctx.Context)
	if err == nil {
		err = run.Describe(states)
	}
	if err != nil {
		return err
	}
	if record.Interrupted(run.Dir) {
		c.console.Notef("A run is moving its results into place, or stopped while it was. The next run finishes that first.")
	}
	var rows [][]string
	for _, state := range states {
		rows = append(rows, []string{state.Stage.String(), state.Verdict()})
	}
	return c.console.Print(console.Align(rows)...)
}
