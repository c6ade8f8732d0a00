package commands

import (
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"ballast/datasets"
	"ballast/pipeline/internal/console"
	"ballast/pipeline/internal/stages"
)

func (c commands) stages(first, last stages.Stage) cli.ActionFunc {
	return func(ctx *cli.Context) error {
		run, err := c.openRun(ctx, first == stages.Ingest)
		if err != nil {
			return err
		}
		if first == stages.Ingest {
			return ingestFrom(ctx, run, last)
		}
		return run.Execute(ctx.Context, first, last)
	}
}

// ingestFrom runs the stages up to last. It keeps standard input in the run's
// folder, where later commands find it as they would any log.
func ingestFrom(ctx *cli.Context, run *stages.Run, last stages.Stage) error {
	_, absent := os.Stat(run.Dir)
	defer func() {
		if sweepSpools(run.Dir); absent != nil {
			_ = os.Remove(run.Dir) // only if empty
		}
	}()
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
	if err != nil {
		return err
	}
	var rows [][]string
	for _, state := range states {
		rows = append(rows, []string{state.Stage.String(), state.Verdict()})
	}
	return c.console.Print(console.Align(rows)...)
}
