package datasets

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestAModelOfPayoffs(t *testing.T) {
	load := func(text string) (*Model, error) {
		path := filepath.Join(t.TempDir(), "game.json")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return LoadModel(path)
	}
	m, err := load(`{"payoff": [[0.5, -1]], "rows": ["won"]}`)
	if err != nil {
		t.Fatal(err)
	}
	want := [][]Outcome{{{1, 0.25, -1}, {2, 0.75, 1}}, {{1, 1, -1}}}
	if labels := strings.Join(append(m.States, m.Actions...), " "); !reflect.DeepEqual(m.Outcomes[:2], want) || labels != "won lost won! 0 1" {
		t.Errorf("got %+v", m)
	}
	for text, complaint := range map[string]string{
		`{"payoff": [[0, 2]]}`:                 "payoff[0][1] is 2",
		`{"payoff": [0, 1]}`:                   "payoff[row][column]",
		`{"payoff": [[]]}`:                     "payoff[row][column]",
		`{"payoff": [[0]], "row": ["a"]}`:      `"row" is not an entry`,
		`{"payoff": [[0]], "columns": [1, 2]}`: "a list of 1 labels",
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
