package commands

import (
	"os"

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
		return run.Execute(ctx.Context, first, last)
	}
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
