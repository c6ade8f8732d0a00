package history

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"ballast/datasets"
	"ballast/pipeline/internal/record"
	"ballast/train/policy"
)

// keptFolder holds what the latest entry learned, for the next to compare with.
const keptFolder = ".kept"

var keptName = regexp.MustCompile(`^[0-9a-f]{24}$`)

// The measures of movement.
const (
	totalVariation    = "mean total variation"
	valueChange       = "mean absolute change in value"
	coefficientChange = "relative change in the coefficients"
)

// Movement says how far what was learned has moved since the previous entry.
type Movement struct {
	// Value is nil if the two cannot be compared, and Note then says why.
	Value   *float64 `json:"value"`
	Measure string   `json:"measure"`
	// Since is the number of that entry.
	Since int `json:"since"`
	// Compared counts the states, players or features that both have. Added and
	// Removed count the others.
	Compared int    `json:"compared"`
	Added    int    `json:"added"`
	Removed  int    `json:"removed"`
	Note     string `json:"note"`
}

// learned holds numbers by state (or player, or feature), and then by action.
type learned struct {
	measure string
	numbers map[string]map[string]float64
}

// tables are the files in which training gives what it learned by label. A policy
// on continuous states has none.
var tables = []string{"policy.csv", "strategies.csv", "values.csv", "coefficients.csv"}

func tableAmong(files map[string]string) string {
	for _, name := range tables {
		if files[name] != "" {
			return name
		}
	}
	return ""
}

// keep copies what is needed of the training, and returns the checksums.
func (h *History) keep(ctx context.Context, results string, training *record.Output) (map[string]string, error) {
	name := cmp.Or(tableAmong(training.Manifest.Checksums), policy.File)
	if training.Manifest.Checksums[name] == "" {
		return nil, nil
	}
	content, err := os.ReadFile(filepath.Join(training.Dir, name))
	if err == nil {
		err = h.put(content, keptFolder, results, name)
	}
	if err != nil {
		return nil, err
	}
	return checksums(ctx, h.path(keptFolder, results), []string{name})
}

func checksums(ctx context.Context, dir string, names []string) (map[string]string, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	sums, err := record.Checksums(ctx, paths...)
	byName := make(map[string]string)
	for i, sum := range sums {
		byName[names[i]] = sum
	}
	return byName, err
}

func whole(ctx context.Context, dir string, want map[string]string) bool {
	got, err := checksums(ctx, dir, slices.Collect(maps.Keys(want)))
	return err == nil && len(want) > 0 && maps.Equal(got, want)
}

func (h *History) forgetAllBut(results string) {
	folders, _ := os.ReadDir(h.path(keptFolder))
	for _, kept := range folders {
		if keptName.MatchString(kept.Name()) && kept.Name() != results {
			_ = os.RemoveAll(h.path(keptFolder, kept.Name())) // it costs only space
		}
	}
}

func (h *History) movement(ctx context.Context, entry *Entry, table func() (*datasets.Table, error)) Movement {
	previous := h.latest
	switch {
	case previous == nil:
		return Movement{Note: "There is no earlier entry."}
	case previous.Problem != entry.Problem || tableAmong(previous.Kept) != tableAmong(entry.Kept):
		return Movement{Since: previous.Number, Note: "The previous entry is of another problem, or another kind of state."}
	case !whole(ctx, h.path(keptFolder, previous.Results), previous.Kept):
		return Movement{Since: previous.Number, Note: "What the previous entry learned is lost or damaged."}
	}
	load := func(e *Entry) (learned, error) {
		if name := tableAmong(e.Kept); name != "" {
			return readTable(h.path(keptFolder, e.Results, name))
		}
		t, err := table()
		if err != nil {
			return learned{}, err
		}
		return policyOnSample(h.path(keptFolder, e.Results), t)
	}
	before, beforeErr := load(previous)
	after, afterErr := load(entry)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return Movement{Since: previous.Number, Note: "The two cannot be compared: " + err.Error() + "."}
	}
	moved := compare(before, after)
	moved.Since = previous.Number
	return moved
}

// readTable leaves out a state with no value, or with no action to take.
func readTable(path string) (learned, error) {
	file, err := os.Open(path)
	if err != nil {
		return learned{}, err
	}
	rows, err := csv.NewReader(file).ReadAll()
	if err = errors.Join(err, file.Close()); err != nil || len(rows) == 0 || len(rows[0]) < 2 {
		return learned{}, errors.Join(err, errors.New(filepath.Base(path)+" is not a table"))
	}
	l, column := learned{totalVariation, map[string]map[string]float64{}}, slices.Index(rows[0], "probability")
	if column < 0 {
		if l.measure, column = valueChange, 1; rows[0][1] == "coefficient" {
			l.measure = coefficientChange
		}
	}
	for _, row := range rows[1:] {
		x, err := strconv.ParseFloat(row[column], 64)
		if err != nil || x == 0 && l.measure == totalVariation {
			continue
		}
		action := ""
		if l.measure == totalVariation {
			action = row[1]
		}
		if l.numbers[row[0]] == nil {
			l.numbers[row[0]] = map[string]float64{}
		}
		l.numbers[row[0]][action] = x
	}
	return l, nil
}

// compare averages ½ Σ_a |π(a|s) − π′(a|s)|, or |V(s) − V′(s)|, over the states
// that both have; an action that one lacks has probability 0 there. Coefficients
// give ‖x − x′‖₁ / (‖x‖₁ + ‖x′‖₁), where a missing one is 0.
func compare(before, after learned) Movement {
	m := Movement{Measure: after.measure}
	var distance, size float64
	for _, state := range union(before.numbers, after.numbers) {
		a, b := before.numbers[state], after.numbers[state]
		switch {
		case a == nil:
			m.Added++
		case b == nil:
			m.Removed++
		default:
			m.Compared++
		}
		if a != nil && b != nil || m.Measure == coefficientChange {
			for _, action := range union(a, b) {
				distance += math.Abs(a[action] - b[action])
				size += math.Abs(a[action]) + math.Abs(b[action])
			}
		}
	}
	if m.Compared == 0 || before.measure != after.measure {
		m.Note = "The two have no label in common."
		return m
	}
	switch {
	case m.Measure == totalVariation:
		distance /= 2 * float64(m.Compared)
	case m.Measure == valueChange:
		distance /= float64(m.Compared)
	case size > 0:
		distance /= size
	}
	if math.IsNaN(distance) || math.IsInf(distance, 0) {
		m.Note = "The change is beyond the range of floating-point numbers."
		return m
	}
	m.Value = &distance
	return m
}

func union[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
