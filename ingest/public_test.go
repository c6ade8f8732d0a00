package ingest_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"ballast/datasets"
	"ballast/ingest"
)

func setting(t *testing.T, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Skip(variable + " is not set")
	}
	return value
}

func ingestPath(t testing.TB, set func(*ingest.Options), path string) (result, error) {
	t.Helper()
	return ingestLogs(t, func(o *ingest.Options) {
		if o.Logs = []string{path}; set != nil {
			set(o)
		}
	})
}

// The answers are those that the data's own README gives.
func TestPublicLogs(t *testing.T) {
	data := setting(t, "BALLAST_DATA")
	bus := columns(ingest.Columns{Episode: "bus", Step: "month", State: []string{"mileage_bin"}, Action: "decision"})
	bandit := func(o *ingest.Options) {
		o.TimeLimit, o.Columns = 1, ingest.Columns{State: []string{"user_feature_*"}, Action: "item_id", Reward: "click"}
	}
	for _, c := range []struct {
		path                                                  string
		set                                                   func(*ingest.Options)
		rows, transitions, episodes, terminals, actions, lost int64
		rewards                                               float64 // their sum, checked if set
	}{
		{"rust-bus/bus.csv", bus, 4329, 4292, 37, 0, 2, 37, 0},
		{"open-bandit/random_men.csv", bandit, 10_000, 10_000, 10_000, 10_000, 34, 0, 46},
		{"d3rlpy-cartpole/cartpole_random_v1.1.0.h5", nil, 99_999, 99_998, 4512, 4511, 2, 1, 99_998},
		{"rllib/small.json", nil, 102, 102, 3, 3, 2, 0, 102},
		{"rllib/large.json", nil, 4137, 4137, 21, 21, 2, 0, 4137},
		{"rllib/large.json", limit(200), 4137, 4137, 21, 1, 2, 0, 4137},
		{"rllib/parquet", limit(200), 4137, 4137, 21, 1, 2, 0, 4137},
		{"stable-baselines", nil, 49_527, 49_427, 100, 0, 2, 100, 49_427},
	} {
		t.Run(c.path, func(t *testing.T) {
			if strings.HasSuffix(c.path, ".h5") {
				setting(t, "BALLAST_PYTHON")
			}
			r, err := ingestPath(t, c.set, filepath.Join(data, c.path))
			if err != nil {
				t.Fatal(err)
			}
			got := [...]int64{r.RowsRead, r.Transitions, r.Episodes, r.Terminals, int64(len(r.Actions)), r.Dropped["no_successor"]}
			if want := [...]int64{c.rows, c.transitions, c.episodes, c.terminals, c.actions, c.lost}; got != want {
				t.Errorf("got %v, want %v", got, want)
			}
			sum := 0.0
			for _, reward := range r.table.Reward {
				sum += reward
			}
			if c.rewards != 0 && sum != c.rewards {
				t.Errorf("the rewards come to %v, want %v", sum, c.rewards)
			}
		})
	}
	t.Run("minari-door", func(t *testing.T) {
		setting(t, "BALLAST_PYTHON")
		if _, err := ingestPath(t, nil, filepath.Join(data, "minari-door")); err == nil || !strings.Contains(err.Error(), "vector of 28 values") {
			t.Errorf("got %v, want the actions refused", err)
		}
	})
	t.Run("lines and shards agree", func(t *testing.T) {
		lines, err := ingestPath(t, nil, filepath.Join(data, "rllib/large.json"))
		if err != nil {
			t.Fatal(err)
		}
		shards, err := ingestPath(t, nil, filepath.Join(data, "rllib/parquet"))
		if err != nil {
			t.Fatal(err)
		}
		if lines.file(t, datasets.TransitionsFile) != shards.file(t, datasets.TransitionsFile) {
			t.Error("the transitions differ")
		}
		if len(shards.Warnings) != 1 || shards.Warnings[0].Code != "possible-time-limit" {
			t.Errorf("got the warnings %v, want one of a time limit", shards.Warnings)
		}
	})
}

// sameTransitions compares all but the names of features, which layouts choose.
func sameTransitions(a, b result) bool {
	values := func(r result) []any {
		t := r.table
		return []any{t.Episodes, t.Episode, t.Step, t.Actions, t.Action, t.Reward, t.Terminal}
	}
	return reflect.DeepEqual(values(a), values(b)) && a.links() == b.links() && maps.Equal(a.Dropped, b.Dropped)
}

func TestLogsWrittenByPython(t *testing.T) {
	folder := t.TempDir()
	if output, err := exec.Command(setting(t, "BALLAST_PYTHON"), "testdata/write_logs.py", folder).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, kind := range []string{"same", "timed", "linked", "refused"} {
		entries, err := os.ReadDir(filepath.Join(folder, kind))
		if err != nil || len(entries) == 0 {
			t.Fatal("nothing was written", err)
		}
		for _, entry := range entries {
			t.Run(kind+"/"+entry.Name(), func(t *testing.T) {
				got, err := ingestPath(t, nil, filepath.Join(folder, kind, entry.Name()))
				if kind == "refused" {
					word, _, _ := strings.Cut(entry.Name(), ".")
					if err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), filepath.Join(folder, kind, entry.Name()), ""), word) {
						t.Errorf("got %v", err)
					}
					return
				}
				want, wantErr := ingestPath(t, nil, filepath.Join(folder, kind+".jsonl"))
				if err != nil || wantErr != nil {
					t.Fatal(err, wantErr)
				}
				if !sameTransitions(got, want) {
					t.Errorf("got %+v, want the transitions of %+v", got.Summary, want.Summary)
				}
			})
		}
	}
}
