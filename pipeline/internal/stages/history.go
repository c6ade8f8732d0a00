package stages

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"ballast/analyze"
	"ballast/pipeline/internal/config"
	"ballast/pipeline/internal/history"
	"ballast/pipeline/internal/record"
)

// resultsID identifies an analysis, and what it analysed, by content.
func resultsID(analysis *record.Manifest) string {
	return record.Digest(fmt.Sprintf("%q %q", analysis.Checksums, analysis.Recipe.Inputs))
}

// catchUpHistory records published results that the history lacks, as after a
// kill, before this command can replace them.
func (r *Run) catchUpHistory(ctx context.Context) {
	analysis := r.store(Analyze).Manifest()
	if analysis == nil {
		return
	}
	past := history.Open(r.Dir)
	if past.EndsWith(resultsID(analysis)) {
		return
	}
	earlier := &Run{Dir: r.Dir, Config: r.Saved, Console: r.Console}
	if earlier.Config == nil {
		earlier.Config = config.Default()
	}
	for stage := range Report {
		if earlier.outputs[stage], _, _ = r.store(stage).Published(ctx, r.store(stage).Recorded()); earlier.outputs[stage] == nil {
			return // damaged, and about to be built again
		}
		for file, checksum := range earlier.outputs[stage].Manifest.Checksums {
			if read, ok := analysis.Recipe.Inputs[stage.String()+"/"+file]; ok && read != checksum {
				return // the analysis is of files that are gone
			}
		}
	}
	if err := earlier.addEntry(ctx, past); err != nil {
		r.Console.Notef("warning: the earlier results could not be added to the history: %v", err)
	}
}

// updateHistory records the results if they are new, brings the trend up to
// date, and returns lines for the summary.
func (r *Run) updateHistory(ctx context.Context) (lines []string, err error) {
	if r.DeferHistory {
		return nil, nil
	}
	past := history.Open(r.Dir)
	if !past.EndsWith(resultsID(r.outputs[Analyze].Manifest)) {
		err = r.addEntry(ctx, past)
	}
	var trend string
	if err == nil {
		trend, err = past.Draw(ctx, r.Config.Gates)
	}
	for _, damage := range past.Skipped() {
		r.Console.Note("history", "warning: "+damage)
	}
	if err != nil {
		// Not %w: even an interrupt has not left the earlier results as they were.
		return nil, fmt.Errorf("the results are in place, but the history is left for the next run: %s", err.Error())
	}
	r.tellPath("history_entry", past.LatestPath())
	r.tellPath("trend", trend+".csv")
	r.tellPath("trend_figure", trend+".png")
	if moved := past.Latest().Movement; moved.Value != nil {
		lines = append(lines, fmt.Sprintf("Since the previous results: %s %.3g.", moved.Measure, *moved.Value))
	}
	return lines, nil
}

func (r *Run) addEntry(ctx context.Context, past *history.History) error {
	results, err := analyze.ReadSummary(r.outputs[Analyze].Dir)
	if err != nil {
		return err
	}
	analysis := r.outputs[Analyze].Manifest
	entry := history.Entry{
		Time: analysis.Timings.Started, Results: resultsID(analysis),
		Problem: results.Problem, N: results.N, Quantities: results.Quantities, Warnings: results.Warnings,
		Gates: judge(r.Config.Gates, results), Settings: map[string]string{}, Checksums: map[string]string{},
	}
	for stage := range Report {
		manifest := r.outputs[stage].Manifest
		maps.Copy(entry.Settings, manifest.Recipe.Settings)
		for file, checksum := range manifest.Checksums {
			entry.Checksums[stage.String()+"/"+file] = checksum
		}
		for name, checksum := range manifest.Recipe.Inputs {
			if stage > Ingest && !strings.Contains(name, "/") { // the truth, feature maps and the like
				entry.Checksums[name] = checksum
			}
		}
	}
	// One checksum for all the logs, or entries would grow night by night.
	entry.Checksums["logs"] = record.Digest(fmt.Sprintf("%q", r.outputs[Ingest].Manifest.Recipe.Inputs))
	if err = r.Keep(past.Add(ctx, entry, r.outputs[Train], r.loadTable)); err == nil {
		r.Console.Event("history", "recorded", "added "+filepath.Base(past.LatestPath()), "entry", past.Latest().Number)
	}
	return err
}
