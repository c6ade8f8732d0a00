package datasets_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"ballast/datasets"
)

// randomTransitions returns a discrete table when features is 0.
func randomTransitions(rows, features int) *datasets.Table {
	random := rand.New(rand.NewPCG(1, 2))
	t := &datasets.Table{Actions: []string{"2", "10", "wait"}}
	for j := range features {
		t.Features = append(t.Features, datasets.Feature{Column: "x" + strconv.Itoa(j)})
	}
	if features == 0 {
		t.States = []string{"bin 2", "bin 10", "é"}
	}
	for i := range rows {
		if i%7 == 0 {
			t.Episodes = append(t.Episodes, strconv.Itoa(rows-i))
		}
		terminal := i%14 == 6
		t.Episode, t.Step = append(t.Episode, int32(i/7)), append(t.Step, int64(i%7))
		t.Action, t.Reward = append(t.Action, random.Int32N(3)), append(t.Reward, random.NormFloat64())
		t.Terminal, t.Propensity = append(t.Terminal, terminal), append(t.Propensity, random.Float64())
		if features == 0 {
			t.State, t.NextState = append(t.State, random.Int32N(3)), append(t.NextState, random.Int32N(3))
			if terminal {
				t.NextState[i] = -1
			}
		}
		for range features {
			t.Vector, t.NextVector = append(t.Vector, random.Float64()), append(t.NextVector, random.Float64())
			if terminal {
				t.NextVector[len(t.NextVector)-1] = 0
			}
		}
	}
	return t
}

func writtenTransitions(t testing.TB, table *datasets.Table) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), datasets.TransitionsFile)
	if err := datasets.WriteTable(path, table); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTableSurvivesItsFile(t *testing.T) {
	for _, size := range [][2]int{{50, 0}, {32768, 0}, {70001, 0}, {50, 1}, {30000, 8}} {
		want := randomTransitions(size[0], size[1])
		got, err := datasets.ReadTable(writtenTransitions(t, want))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%d rows of %d features came back changed (error: %v)", size[0], size[1], err)
		}
	}
}

func TestCategoriesBecomeIndicators(t *testing.T) {
	for _, numeric := range []int{0, 1} {
		path := filepath.Join(t.TempDir(), datasets.TransitionsFile)
		features := []datasets.Feature{{Column: "age"}, {Column: "ward", Category: "a"}, {Column: "ward", Category: "b"}}
		w, err := datasets.CreateTable(path, datasets.Layout{Features: features[:numeric], Categories: []string{"ward"}})
		if err != nil {
			t.Fatal(err)
		}
		state := func(age float64, ward string) datasets.Observation {
			return datasets.Observation{Numbers: []float64{age}[:numeric], Labels: []string{ward}}
		}
		for _, row := range []datasets.Transition{
			{Episode: "0", Action: "x", State: state(5, "b"), Next: state(6, "a")},
			{Episode: "0", Action: "x", State: state(6, "a"), Next: state(7, "home"), Terminal: true},
		} {
			if err := w.Append(&row); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		got, err := datasets.ReadTable(path)
		if err != nil {
			t.Fatal(err)
		}
		want := [][]float64{{5, 0, 1, 6, 1, 0}, {6, 1, 0, 0, 0, 0}}
		if numeric == 0 {
			want = [][]float64{{0, 1, 1, 0}, {1, 0, 0, 0}}
		}
		if !reflect.DeepEqual(got.Features, features[1-numeric:]) || !reflect.DeepEqual([][]float64{got.Vector, got.NextVector}, want) {
			t.Errorf("got %v, %v, %v; want %v", got.Features, got.Vector, got.NextVector, want)
		}
	}
}

func TestUnreadableTransitionsAreErrors(t *testing.T) {
	path := writtenTransitions(t, randomTransitions(50, 2))
	sound, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	read := func(content []byte) error {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			t.Fatal(err)
		}
		_, err := datasets.ReadTable(path)
		return err
	}
	// The version is stored as a string of length one.
	newer := bytes.ReplaceAll(sound, []byte("\x01\x00\x00\x001\x00"), []byte("\x01\x00\x00\x009\x00"))
	if err := read(newer); err == nil || !strings.Contains(err.Error(), "upgrade Ballast") {
		t.Errorf("a newer format gave %v", err)
	}
	for length := 0; length < len(sound); length += 97 {
		if read(sound[:length]) == nil {
			t.Errorf("the first %d bytes were read as a table", length)
		}
	}
	overwritten := bytes.Clone(sound)
	copy(overwritten[len(sound)/5:len(sound)/2], bytes.Repeat([]byte{0x7f}, len(sound)))
	if read(overwritten) == nil {
		t.Error("a file with an overwritten batch was read as a table")
	}
}

func BenchmarkReadTable(b *testing.B) {
	path := writtenTransitions(b, randomTransitions(1_000_000, 8))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := datasets.ReadTable(path); err != nil {
			b.Fatal(err)
		}
	}
}
