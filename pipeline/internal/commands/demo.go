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

// example is a built-in model, and the log that a demo draws from it.
type example struct {
	model             string
	episodes, horizon int
	// story says what the log holds.
	story string
	// settings are key=value.
	settings []string
}

const demoSeed = 1

// examples holds the demo of each problem.
var examples = map[string]example{
	config.SoftBRM: {
		model: "inventory", episodes: 200, horizon: 50, story: "200 episodes of 50 days of a shop that restocks at random",
		settings: []string{"neighbours.count=15", "report.title=Ballast demo: restocking a shop"},
	},
	"game": {
		model: "penalty", episodes: 24000, horizon: 1, story: "24,000 penalty kicks in which the kicker and the keeper choose at random",
		settings: []string{"report.title=Ballast demo: penalty kicks"},
	},
	"average-reward": {
		model: "machine", episodes: 40, horizon: 250, story: "40 runs of 250 days of a machine that is cared for at random",
		settings: []string{"report.title=Ballast demo: caring for a machine"},
	},
	"policy-evaluation": {
		model: "inventory", episodes: 200, horizon: 50, story: "200 episodes of 50 days of a shop that restocks at random",
		settings: []string{"report.title=Ballast demo: the value of restocking at random"},
	},
	"robust": {
		model: "delivery", episodes: 5000, horizon: 1, story: "the hours that 5,000 parcels of five sizes took to reach three regions",
		settings: []string{"report.title=Ballast demo: delivery times for every region"},
	},
}

func demoFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{outFlag("ballast-demo")}, settingFlags("truth"), []cli.Flag{forceFlag()}, outputFlags())
}

func (c commands) demo(ctx *cli.Context) error {
	if err := checkArguments(ctx, false); err != nil {
		return err
	}
	return stages.Hold(ctx.Context, ctx.String("out"), c.console, func() error { return c.runDemo(ctx) })
}

// runDemo inherits nothing from its folder, so that it is always the same demo.
func (c commands) runDemo(ctx *cli.Context) error {
	run := &stages.Run{Dir: ctx.String("out"), Config: config.Default(), Console: c.console, Force: ctx.Bool("force")}
	run.Saved, _ = readSaved(run.Dir)                 // one that cannot be read is replaced
	if err := override(ctx, run.Config); err != nil { // to learn the problem
		return err
	}
	e := examples[run.Config.Problem]
	logPath, modelPath := filepath.Join(run.Dir, e.model+".csv"), filepath.Join(run.Dir, e.model+".json")
	err := cmp.Or(run.Config.SetText("logs", logPath), run.Config.SetText("truth", modelPath))
	for _, setting := range e.settings {
		err = cmp.Or(err, run.Config.Set(setting))
	}
	if err = cmp.Or(err, override(ctx, run.Config)); err != nil {
		return err
	}
	model, err := datasets.LoadModel(e.model)
	if err != nil {
		return err
	}
	var log, modelFile bytes.Buffer
	err = cmp.Or(datasets.WriteSimulation(&log, model, e.episodes, e.horizon, demoSeed), model.WriteJSON(&modelFile))
	if err != nil {
		return err
	}
	for path, content := range map[string][]byte{logPath: log.Bytes(), modelPath: modelFile.Bytes()} {
		if err = run.Keep(record.Replace(path, content, content)); err != nil {
			return err
		}
	}
	c.console.Notef("demo: %s has %s, and %s is its true model", logPath, e.story, modelPath)
	return run.Execute(ctx.Context, stages.Ingest, stages.Report)
}
