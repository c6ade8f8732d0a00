package commands

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"ballast/datasets"
	"ballast/pipeline/internal/config"
	"ballast/pipeline/internal/record"
	"ballast/pipeline/internal/stages"
)

const (
	demoModel    = "inventory"
	demoEpisodes = 200
	demoHorizon  = 50
	demoSeed     = 1
)

func demoFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{outFlag("ballast-demo")}, settingFlags("truth"), []cli.Flag{forceFlag()})
}

// demo inherits nothing from its folder, so that it is always the same demo.
func (c commands) demo(ctx *cli.Context) error {
	run := &stages.Run{Dir: ctx.String("out"), Config: config.Default(), Console: c.console, Force: ctx.Bool("force")}
	if ctx.Args().Present() || run.Dir == "" {
		return usageError(ctx.Command, "demo takes no arguments, and its folder goes after --out")
	}
	run.Saved, _ = readSaved(run.Dir) // one that cannot be read is replaced
	logPath, modelPath := filepath.Join(run.Dir, demoModel+".csv"), filepath.Join(run.Dir, demoModel+".json")
	err := cmp.Or(
		run.Config.SetText("logs", logPath),
		run.Config.SetText("truth", modelPath),
		run.Config.SetText("neighbours.count", "15"),
		run.Config.SetText("report.title", "Ballast demo: restocking a shop"),
		override(ctx, run.Config),
	)
	if err != nil {
		return err
	}
	model, err := datasets.LoadModel(demoModel)
	if err != nil {
		return err
	}
	var log, modelFile bytes.Buffer
	err = cmp.Or(datasets.WriteSimulation(&log, model, demoEpisodes, demoHorizon, demoSeed), model.WriteJSON(&modelFile), stages.MakeDir(run.Dir))
	if err != nil {
		return err
	}
	for path, content := range map[string][]byte{logPath: log.Bytes(), modelPath: modelFile.Bytes()} {
		if err = run.Keep(record.Replace(path, content, content)); err != nil {
			return err
		}
	}
	c.console.Notef("demo: %s has %d episodes of %d days of a shop that restocks at random, and %s is its true model",
		logPath, demoEpisodes, demoHorizon, modelPath)
	return run.Execute(ctx.Context, stages.Ingest, stages.Report)
}
