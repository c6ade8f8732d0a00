package stages

import (
	"context"
	"errors"
	"slices"

	"ballast/analyze/esp"
	"ballast/datasets"
	"ballast/ingest"
	"ballast/pipeline/internal/console"
	"ballast/report"
	"ballast/train/saddle"
)

// saddleSettings are the settings that each saddle point problem reads in
// training, beside saddle.weight.
var saddleSettings = map[string][]string{
	"game":              {"analyze.reward_range"},
	"average-reward":    {"analyze.reward_range", "saddle.tau", "saddle.mixing_time"},
	"policy-evaluation": {"train.discount"},
}

// saddleDefinition returns a stage of one of the saddle point problems.
func saddleDefinition(stage Stage, problem string) definition {
	d := softDefinition(stage)
	switch stage {
	case Ingest:
		if problem == "game" || problem == "robust" {
			d.settings = slices.Concat(d.settings, []string{"problem"})
		}
	case Neighbours:
		d.algorithm, d.settings = 1, []string{"problem", "seed", "neighbours"}
		if problem == "average-reward" {
			d.settings = append(d.settings, "train.min_count")
		}
		d.build, d.summary = (*Run).buildSamples, (*Run).samplesSummary
	case Train:
		d.algorithm, d.settings = 1, append([]string{"problem", "saddle.weight"}, saddleSettings[problem]...)
		d.sources, d.build, d.summary = (*Run).saddleSources, (*Run).buildSolutions, (*Run).solutionsSummary
	case Analyze:
		d.algorithm, d.settings = 2, []string{"problem", "seed", "analyze"}
		d.build, d.summary = (*Run).buildSaddleAnalysis, (*Run).saddleAnalysisSummary
	case Report:
		d.build = (*Run).buildSaddleReport
	}
	return d
}

func (r *Run) saddleSources() ([]source, error) {
	options := r.Config.SaddleOptions()
	sources := []source{{name: "train.features", path: options.Features}, {name: "saddle.target_policy", path: options.TargetPolicy}}
	sources = slices.DeleteFunc(sources, func(s source) bool { return s.path == "" })
	if options.Problem == "average-reward" {
		return r.withReading(sources)
	}
	return sources, nil
}

func (r *Run) loadSamples() (_ *datasets.Samples, err error) {
	if r.samples == nil {
		r.samples, err = datasets.ReadSamples(r.outputs[Neighbours].Dir)
	}
	return r.samples, err
}

func (r *Run) loadSolutions() (*saddle.Result, error) {
	if r.solutions != nil {
		return r.solutions, nil
	}
	table, err := r.loadTable()
	if err != nil {
		return nil, err
	}
	samples, err := r.loadSamples()
	if err != nil {
		return nil, err
	}
	r.solutions, err = saddle.Read(r.outputs[Train].Dir, table, samples, r.Config.SaddleOptions())
	return r.solutions, err
}

func (r *Run) buildSamples(_ context.Context, dir string) error {
	table, err := r.loadTable()
	if err != nil {
		return err
	}
	if r.samples, err = saddle.BuildSamples(table, r.Config.SaddleOptions(), r.Config.Neighbours); err != nil {
		return err
	}
	return r.samples.Write(dir)
}

func (r *Run) samplesSummary() ([]string, error) {
	samples, err := r.loadSamples()
	if err != nil {
		return nil, err
	}
	return append([]string{samples.Summary()}, console.WarningLines(samples.Warnings)...), nil
}

func (r *Run) buildSolutions(ctx context.Context, dir string) error {
	table, err := r.loadTable()
	if err != nil {
		return err
	}
	samples, err := r.loadSamples()
	if err != nil {
		return err
	}
	options := r.Config.SaddleOptions()
	options.Progress = r.Console.Progress("train")
	r.solutions, err = saddle.Run(ctx, table, samples, options, dir)
	return err
}

func (r *Run) solutionsSummary() ([]string, error) {
	solutions, err := r.loadSolutions()
	if err != nil {
		return nil, err
	}
	return append([]string{solutions.Summary()}, console.WarningLines(solutions.Warnings)...), nil
}

func (r *Run) buildSaddleAnalysis(ctx context.Context, dir string) error {
	summary, err := ingest.ReadSummary(r.outputs[Ingest].Dir)
	if err != nil {
		return err
	}
	input := esp.Input{Warnings: summary.Warnings}
	if input.Table, err = r.loadTable(); err != nil {
		return err
	}
	if input.Training, err = r.loadSolutions(); err != nil {
		return err
	}
	options := r.Config.Analyze
	options.Progress = r.Console.Progress("analyze")
	_, err = esp.Run(ctx, input, options, dir)
	if fault, ok := errors.AsType[*datasets.InputError](err); ok && fault.File == "" {
		fault.File = options.Truth // all else has been checked by now
	}
	return err
}

func (r *Run) saddleAnalysisSummary() ([]string, error) {
	results, err := esp.Read(r.outputs[Analyze].Dir)
	if err != nil {
		return nil, err
	}
	return append(console.SaddleLines(results), r.resultsLine()), nil
}

func (r *Run) buildSaddleReport(ctx context.Context, dir string) error {
	results, err := esp.Read(r.outputs[Analyze].Dir)
	if err != nil {
		return err
	}
	options, err := r.reportOptions(ctx, dir)
	if err != nil {
		return err
	}
	return report.RunSaddle(ctx, results, options, dir)
}
