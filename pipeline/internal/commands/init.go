package commands

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"ballast/datasets"
	"ballast/ingest"
	"ballast/pipeline/internal/config"
)

// draft is the init command. When the logs cannot be read as they are, it still
// prints a configuration to complete, provided that it has seen their columns.
func (c commands) draft(ctx *cli.Context) error {
	settings := config.Default()
	if err := override(ctx, settings); err != nil {
		return err
	}
	logs := settings.Ingest.Logs
	if ctx.Args().Present() {
		logs = ctx.Args().Slice()
	}
	if len(logs) == 0 {
		return usageError(ctx.Command, "init needs a LOG")
	}
	var found ingest.Inference
	failure := withLogs(ctx.Context, logs, func(logs []string) (err error) {
		options := settings.Ingest
		options.Logs, options.Progress = logs, c.console.Progress("init")
		found, err = ingest.Infer(ctx.Context, options)
		return err
	})
	fault, badInput := errors.AsType[*datasets.InputError](failure)
	if failure != nil && (!badInput || len(found.Names) == 0) {
		return failure
	}
	settings.Ingest.Columns, settings.Ingest.States = found.Options.Columns, found.Options.States
	if slices.Contains(logs, standardInput) {
		settings.Ingest.Logs = nil
	} else if err := settings.SetText("logs", logs...); err != nil {
		return err
	}
	if failure == nil {
		c.console.Notef("init: %s", found.Summary.Lines()[0])
	}
	return errors.Join(c.console.Print(settings.Draft(found, fault)...), failure)
}
