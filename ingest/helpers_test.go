package ingest_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ballast/datasets"
	"ballast/ingest"
)

// result is a finished run.
type result struct {
	*ingest.Summary
	table *datasets.Table
	dir   string
}

// ingestLogs saves the logs as 1.log, 2.log, ... and reads them.
func ingestLogs(t testing.TB, set func(*ingest.Options), logs ...string) (result, error) {
	t.Helper()
	o, folder := ingest.DefaultOptions(), t.TempDir()
	for i, log := range logs {
		path := filepath.Join(folder, fmt.Sprintf("%d.log", i+1))
		if err := os.WriteFile(path, []byte(log), 0o644); err != nil {
			t.Fatal(err)
		}
		o.Logs = append(o.Logs, path)
	}
	if set != nil {
		set(&o)
	}
	r := result{dir: t.TempDir()}
	var err error
	if r.Summary, err = ingest.Run(t.Context(), o, r.dir); err != nil {
		if _, ok := errors.AsType[*datasets.InputError](err); !ok {
			t.Fatalf("not an InputError: %v", err)
		}
		return r, err
	}
	if r.table, err = datasets.ReadTable(filepath.Join(r.dir, datasets.TransitionsFile)); err != nil {
		t.Fatal(err)
	}
	accounted := r.Transitions
	for _, count := range r.Dropped {
		accounted += count
	}
	if accounted != r.RowsRead || int64(r.table.Len()) != r.Transitions || int64(len(r.table.Episodes)) != r.Episodes || !slices.Equal(r.Actions, r.table.Actions) {
		t.Fatalf("the summary %+v does not add up, or is not that of a table of %d rows", r.Summary, r.table.Len())
	}
	return r, nil
}

func mustIngest(t testing.TB, set func(*ingest.Options), logs ...string) result {
	t.Helper()
	r, err := ingestLogs(t, set, logs...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r result) file(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(r.dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// links spells the transitions as in "0>1 1>end / 5>6", a slash between episodes.
func (r result) links() string {
	table := r.table
	state := func(i int, states []int32, vectors []float64) string {
		if table.Discrete() {
			return table.States[states[i]]
		}
		return fmt.Sprint(vectors[i*len(table.Features):][:len(table.Features)])
	}
	var words []string
	for i := range table.Len() {
		if i > 0 && table.Episode[i] != table.Episode[i-1] {
			words = append(words, "/")
		}
		next := "end"
		if !table.Terminal[i] {
			next = state(i, table.NextState, table.NextVector)
		}
		words = append(words, state(i, table.State, table.Vector)+">"+next)
	}
	return strings.Join(words, " ")
}

// logCase is a log and its right reading.
type logCase struct {
	name string
	logs []string // a space stands for a line end, and a tilde for a space
	set  func(*ingest.Options)

	links    string
	dropped  map[string]int64
	warnings string   // the codes
	actions  string   // checked if set
	refusal  []string // what the error must mention
}

func checkCases(t *testing.T, cases []logCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			for i := range c.logs {
				c.logs[i] = strings.NewReplacer(" ", "\n", "~", " ").Replace(c.logs[i])
			}
			r, err := ingestLogs(t, c.set, c.logs...)
			if (err != nil) != (c.refusal != nil) {
				t.Fatalf("got the error %v and the summary %+v", err, r.Summary)
			}
			for _, part := range c.refusal {
				if !strings.Contains(err.Error(), part) {
					t.Errorf("%q is not in: %v", part, err)
				}
			}
			if err != nil {
				return
			}
			if r.links() != c.links || !maps.Equal(r.Dropped, c.dropped) {
				t.Errorf("got %q, dropping %v; want %q, dropping %v", r.links(), r.Dropped, c.links, c.dropped)
			}
			var codes []string
			for _, warning := range r.Warnings {
				codes = append(codes, warning.Code)
			}
			if strings.Join(codes, " ") != c.warnings {
				t.Errorf("got the warnings %v, want %q", r.Warnings, c.warnings)
			}
			if c.actions != "" && strings.Join(r.Actions, " ") != c.actions {
				t.Errorf("got the actions %q, want %q", r.Actions, c.actions)
			}
		})
	}
}

type counts = map[string]int64

func logs(texts ...string) []string { return texts }

func mentions(parts ...string) []string { return parts }

func skip(o *ingest.Options) { o.OnBadRow = "skip" }

func limit(steps int) func(*ingest.Options) { return func(o *ingest.Options) { o.TimeLimit = steps } }

func scope(s string) func(*ingest.Options) { return func(o *ingest.Options) { o.EpisodeScope = s } }

func states(s string) func(*ingest.Options) { return func(o *ingest.Options) { o.States = s } }

func columns(c ingest.Columns) func(*ingest.Options) {
	return func(o *ingest.Options) { o.Columns = c }
}
