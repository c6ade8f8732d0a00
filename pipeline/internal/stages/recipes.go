package stages

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ballast/datasets"
	"ballast/ingest"
	"ballast/pipeline/internal/record"
)

// source is an input from outside the run's folder: a file, or with no path a
// fact that is its own checksum.
type source struct{ name, path, fact string }

// recipe says what a stage would be made from now. The stages before it must
// have their outputs.
func (r *Run) recipe(ctx context.Context, stage Stage) (record.Recipe, error) {
	definition := r.definition(stage)
	recipe := record.Recipe{
		Algorithm: definition.algorithm,
		Settings:  r.Config.Settings(definition.settings...),
		Inputs:    make(map[string]string),
	}
	for earlier := range stage {
		for file, checksum := range r.outputs[earlier].Manifest.Checksums {
			name := earlier.String() + "/" + file
			if slices.Contains(definition.reads, name) || slices.Contains(definition.reads, earlier.String()) {
				recipe.Inputs[name] = checksum
			}
		}
	}
	if definition.sources == nil {
		return recipe, nil
	}
	sources, err := definition.sources(r)
	if err != nil {
		return recipe, err
	}
	r.sources[stage] = sources
	checksums, err := r.hash(ctx, sources)
	maps.Copy(recipe.Inputs, checksums)
	return recipe, err
}

func (r *Run) hash(ctx context.Context, sources []source) (map[string]string, error) {
	checksums := make(map[string]string)
	var names, paths []string
	for _, s := range sources {
		if s.path == "" {
			checksums[s.name] = s.fact
			continue
		}
		names, paths = append(names, s.name), append(paths, s.path)
		if _, seen := r.hashed[s.path]; !seen {
			r.hashed[s.path] = stamp(s.path)
		}
	}
	sums, err := record.Checksums(ctx, paths...)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, &datasets.InputError{
			File: cause.Path, Problem: fmt.Sprintf("cannot be read (%v)", cause.Err),
			Remedy: "check the path given for " + names[max(slices.Index(paths, cause.Path), 0)],
		}
	}
	for i, sum := range sums {
		checksums[names[i]] = sum
	}
	return checksums, err
}

// stamp changes when a file is written to.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// touchedSources returns the user's files that were written to after they were
// hashed.
func (r *Run) touchedSources() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.hashed)), func(path string) bool { return stamp(path) == r.hashed[path] })
}

// changedSources returns the names of a stage's inputs that were so written to.
// Even if the content is now as it was, the stage may have read another.
func (r *Run) changedSources(stage Stage) (names []string) {
	for _, s := range r.sources[stage] {
		if s.path != "" && stamp(s.path) != r.hashed[s.path] {
			names = append(names, s.name)
		}
	}
	return names
}

// logSources names each log from the folder that holds them all. Ingest writes
// those names into its output, and its rows follow their order.
func (r *Run) logSources() ([]source, error) {
	if len(r.Config.Ingest.Logs) == 0 {
		return nil, &datasets.InputError{Problem: "no log is named", Remedy: "give one, as in: ballast run LOG --out " + quote(r.Dir)}
	}
	var err error
	if r.logs, err = LogFiles(r.Config.Ingest.Logs); err != nil {
		return nil, err
	}
	root := filepath.Dir(r.logs[0])
	for _, log := range r.logs {
		for !isWithin(log, root) && root != filepath.Dir(root) {
			root = filepath.Dir(root)
		}
	}
	var sources []source
	var names []string
	for _, log := range r.logs {
		// Quoting keeps a name that is not UTF-8 intact in the manifest.
		name := fmt.Sprintf("%q", filepath.ToSlash(strings.TrimLeft(strings.TrimPrefix(log, root), string(filepath.Separator))))
		sources, names = append(sources, source{name: logPrefix + name, path: log}), append(names, name)
	}
	if len(names) > 1 {
		sources = append(sources, source{name: "the list of logs", fact: record.Digest(strings.Join(names, ""))})
	}
	return sources, nil
}

func isWithin(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// logsAreGone reports whether the run's logs are the saved ones and none is
// left, as when its folder has been copied to another machine.
func (r *Run) logsAreGone() bool {
	logs := r.Config.Ingest.Logs
	return len(logs) > 0 && r.Saved != nil && slices.Equal(logs, r.Saved.Ingest.Logs) &&
		!slices.ContainsFunc(logs, func(log string) bool {
			_, statErr := os.Stat(log)
			_, err := ingest.Files([]string{log})
			return statErr == nil || err == nil
		})
}

func (r *Run) featureSources() ([]source, error) {
	sources := []source{
		{name: "train.features", path: r.Config.Train.Features},
		{name: "train.dual_features", path: r.Config.Train.DualFeatures},
	}
	return r.withReading(slices.DeleteFunc(sources, func(s source) bool { return s.path == "" }))
}

func (r *Run) analyzeSources() ([]source, error) {
	sources, err := r.truthSources()
	if baseline := r.Config.Analyze.Baseline; baseline != "" {
		sources = append(sources, source{name: "analyze.baseline", path: baseline})
	}
	return sources, err
}

func (r *Run) truthSources() ([]source, error) {
	switch truth := r.Config.Analyze.Truth; {
	case truth == "":
		return nil, nil
	case datasets.IsBuiltinModel(truth):
		return []source{{name: "truth", fact: "built-in " + truth}}, nil
	default:
		return []source{{name: "truth", path: truth}}, nil
	}
}
