// Package stages runs the five stages in a folder, skipping those that are up to
// date and never mixing results of different settings.
package stages

import (
	"context"
	"path/filepath"

	"ballast/analyze"
	"ballast/datasets"
	"ballast/ingest"
	"ballast/pipeline/internal/config"
	"ballast/pipeline/internal/console"
	"ballast/report"
	"ballast/train"
)

// Stage is a step of the pipeline. Each may read those before it.
type Stage int

// The stages, in order.
const (
	Ingest Stage = iota
	Neighbours
	Train
	Analyze
	Report
	count
)

// String returns the name of the stage's command and of its folder.
func (s Stage) String() string {
	return [count]string{"ingest", "neighbours", "train", "analyze", "report"}[s]
}

// definition is all that the runner knows about a stage.
type definition struct {
	// algorithm must be raised by any change that alters the stage's output for
	// the same settings and inputs, or stored runs will pass as up to date.
	algorithm int
	// settings are the keys and sections that the output depends on.
	settings []string
	// reads are the earlier stages, or single files of theirs, that it depends on.
	reads []string
	// sources lists the user's files that it depends on.
	sources func(*Run) ([]source, error)
	build   func(r *Run, ctx context.Context, dir string) error
	// summary is what a command that ends with this stage prints.
	summary func(*Run) ([]string, error)
}

const transitions = "ingest/" + datasets.TransitionsFile

// softDefinition returns a stage of soft Bellman residual minimization.
func softDefinition(stage Stage) definition {
	return [count]definition{
		Ingest: {
			algorithm: 3, settings: []string{"columns", "ingest"},
			sources: (*Run).logSources, build: (*Run).buildIngest, summary: (*Run).ingestSummary,
		},
		Neighbours: {
			algorithm: 1, settings: []string{"seed", "neighbours"}, reads: []string{transitions},
			build: (*Run).buildNeighbours, summary: (*Run).neighboursSummary,
		},
		Train: {
			algorithm: 1, settings: []string{"problem", "seed", "train"}, reads: []string{transitions, "neighbours"},
			sources: (*Run).featureSources, build: (*Run).buildTrain, summary: (*Run).trainSummary,
		},
		Analyze: {
			algorithm: 2, settings: []string{"problem", "analyze"},
			reads:   []string{transitions, "ingest/" + ingest.SummaryFile, "ingest/" + ingest.SourcesFile, "neighbours", "train"},
			sources: (*Run).analyzeSources, build: (*Run).buildAnalyze, summary: (*Run).analyzeSummary,
		},
		Report: {
			algorithm: 3, settings: []string{"report"}, reads: []string{"ingest/" + ingest.SummaryFile, "train", "analyze"},
			sources: (*Run).reportSources, build: (*Run).buildReport, summary: (*Run).reportSummary,
		},
	}[stage]
}

// definition returns a stage of the configured problem.
func (r *Run) definition(stage Stage) definition {
	if r.Config.Problem != config.SoftBRM {
		return saddleDefinition(stage, r.Config.Problem)
	}
	return softDefinition(stage)
}

func (r *Run) buildIngest(ctx context.Context, dir string) error {
	options := r.Config.Ingest
	// The very files that were hashed, even if more have arrived since.
	options.Logs, options.Progress = r.logs, r.Console.Progress("ingest")
	paceCollector(r.logs...)
	_, err := ingest.Run(ctx, options, dir)
	return err
}

func (r *Run) ingestSummary() ([]string, error) {
	summary, err := ingest.ReadSummary(r.outputs[Ingest].Dir)
	if err != nil {
		return nil, err
	}
	return append(summary.Lines(), console.WarningLines(summary.Warnings)...), nil
}

func (r *Run) buildNeighbours(_ context.Context, dir string) error {
	table, err := r.loadTable()
	if err != nil {
		return err
	}
	if r.neighbours, err = datasets.BuildNeighbours(table, r.Config.Neighbours); err != nil {
		return err
	}
	return r.neighbours.Write(dir)
}

func (r *Run) neighboursSummary() ([]string, error) {
	neighbours, err := r.loadNeighbours()
	if err != nil {
		return nil, err
	}
	return append([]string{neighbours.Summary()}, console.WarningLines(neighbours.Warnings)...), nil
}

func (r *Run) trainingInputs() (table *datasets.Table, neighbours *datasets.Neighbours, options train.Options, err error) {
	if table, err = r.loadTable(); err == nil {
		neighbours, err = r.loadNeighbours()
	}
	options = r.Config.Train
	options.Progress = r.Console.Progress("train")
	options.Planned = func(plan string, warnings []datasets.Warning) {
		r.note(Train, append([]string{plan}, console.WarningLines(warnings)...)...)
	}
	return table, neighbours, options, err
}

func (r *Run) buildTrain(ctx context.Context, dir string) error {
	table, neighbours, options, err := r.trainingInputs()
	if err != nil {
		return err
	}
	if options.Scratch, err = r.scratch(); err == nil {
		r.training, err = train.Run(ctx, table, neighbours, options, dir)
	}
	return err
}

func (r *Run) trainSummary() ([]string, error) {
	training, err := r.loadTraining()
	if err != nil {
		return nil, err
	}
	return append([]string{training.Summary()}, console.WarningLines(training.Warnings)...), nil
}

func (r *Run) buildAnalyze(ctx context.Context, dir string) error {
	summary, err := ingest.ReadSummary(r.outputs[Ingest].Dir)
	if err != nil {
		return err
	}
	input := analyze.Input{Warnings: summary.Warnings, Locate: func(rows []int32) ([]string, []int64, error) {
		return ingest.Locate(r.outputs[Ingest].Dir, rows)
	}}
	if r.Config.Ingest.TimeLimit == 0 { // at a stated limit, terminal rows are dropped too
		input.Unlinked = summary.Dropped["no_successor"] + summary.Dropped["no_next_mask"]
	}
	if input.Table, err = r.loadTable(); err != nil {
		return err
	}
	if input.Neighbours, err = r.loadNeighbours(); err != nil {
		return err
	}
	if input.Training, err = r.loadTraining(); err != nil {
		return err
	}
	options := r.Config.Analyze
	options.Progress = r.Console.Progress("analyze")
	_, err = analyze.Run(ctx, input, options, dir)
	return err
}

func (r *Run) analyzeSummary() ([]string, error) {
	results, err := analyze.Read(r.outputs[Analyze].Dir)
	if err != nil {
		return nil, err
	}
	return append(console.ResultLines(results), r.resultsLine()), nil
}

func (r *Run) resultsLine() string {
	return "Results: " + filepath.Join(r.outputs[Analyze].Dir, "results.json")
}

func (r *Run) buildReport(ctx context.Context, dir string) error {
	results, err := analyze.Read(r.outputs[Analyze].Dir)
	if err != nil {
		return err
	}
	options, err := r.reportOptions(ctx, dir)
	if err != nil {
		return err
	}
	return report.Run(ctx, results, options, dir)
}

func (r *Run) reportSummary() ([]string, error) {
	lines, err := r.definition(Analyze).summary(r)
	return append(lines, "Report: "+filepath.Join(r.outputs[Report].Dir, "report.pdf")), err
}
