package pipeline

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"
)

// Labels that a spreadsheet would run or split, and how a CSV cell must hold each.
var (
	riskyStates  = []string{"=1+1", "+x", "@cmd", `say "hi"`, "two\nlines", "-2+3", "-1"}
	stateCells   = []string{"'=1+1", "'+x", "'@cmd", `say "hi"`, "two\nlines", "'-2+3", "-1"}
	riskyActions = []string{"=A1", "-5", "a,\"b\"\nc"}
	actionCells  = []string{"'=A1", "-5", "a,\"b\"\nc"}
)

func csvText(rows [][]string) string {
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(rows)
	return text.String()
}

// riskyLog spells the labels as they are. Action s%3 alone pays in state s.
func riskyLog() string {
	random, rows := rand.New(rand.NewPCG(1, 2)), [][]string{{"episode", "state", "action", "reward", "=width"}}
	for i := range 1000 {
		state, action, reward := random.IntN(len(riskyStates)), random.IntN(len(riskyActions)), -2+random.Float64()/10
		if action == state%3 {
			reward++
		}
		rows = append(rows, []string{fmt.Sprint("@", i/25), riskyStates[state], riskyActions[action], fmt.Sprint(reward), fmt.Sprint(random.Float64())})
	}
	return csvText(rows)
}

// wantText checks that a CSV text has no formula and no number turned into text,
// and that it has the wanted cells.
func (d *desk) wantText(name, text string, wanted ...string) {
	d.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		d.Fatalf("%s: %v", name, err)
	}
	cells := slices.Concat(rows...)
	isNumber := func(cell string) bool { _, err := strconv.ParseFloat(cell, 64); return err == nil }
	for _, cell := range cells {
		formula := cell != "" && strings.Contains("=+@-\t\r", cell[:1]) && (cell[0] != '-' || !isNumber(cell))
		if formula || strings.HasPrefix(cell, "''") || strings.HasPrefix(cell, "'-") && isNumber(cell[1:]) {
			d.Fatalf("%s has the cell %q", name, cell)
		}
	}
	for _, want := range wanted {
		if !slices.Contains(cells, want) {
			d.Errorf("%s lacks the cell %q", name, want)
		}
	}
}

// pdfText returns what a PDF of ours says, without white space.
func pdfText(pdf string) string {
	unescape, shown := strings.NewReplacer(`\\`, `\`, `\(`, `(`, `\)`, `)`, `\r`, "\r"), regexp.MustCompile(`(?s)Td \(((?:\\.|[^\\)])*)\) Tj`)
	var units []uint16
	for _, stream := range strings.Split(pdf, "\nstream\n") {
		reader, err := zlib.NewReader(strings.NewReader(stream))
		if err != nil {
			continue // not every stream is compressed
		}
		if content, _ := io.ReadAll(reader); bytes.Contains(content, []byte(") Tj ET")) {
			for _, match := range shown.FindAllSubmatch(content, -1) {
				for pair := range slices.Chunk([]byte(unescape.Replace(string(match[1]))), 2) {
					units = append(units, binary.BigEndian.Uint16(pair))
				}
			}
		}
	}
	return strings.Join(strings.Fields(string(utf16.Decode(units))), "")
}

func TestLabelsStayTextInEveryFileOfEveryProblem(t *testing.T) {
	both, mixed := slices.Concat(stateCells, actionCells), " --set columns.state=[=width,state]"
	for name, c := range map[string]struct {
		settings string
		cells    map[string][]string
		drawn    []string
	}{
		"soft-brm": {"", map[string][]string{"train/policy.csv": both, "analyze/influential.csv": {"'=log.csv"}}, slices.Concat(riskyStates, riskyActions)},
		"mixed":    {mixed + " --set train.model=linear", map[string][]string{"analyze/influential.csv": {"'=log.csv"}}, append([]string{"=width"}, riskyActions...)},
		"average":  {" --set problem=average-reward", map[string][]string{"train/policy.csv": both}, nil},
		"game":     {" --set problem=game", map[string][]string{"train/strategies.csv": both, "train/payoffs.csv": both}, slices.Concat(riskyStates, riskyActions)},
		"values":   {" --set problem=policy-evaluation", map[string][]string{"train/values.csv": stateCells}, riskyStates},
		"robust":   {mixed + " --set problem=robust", map[string][]string{"train/scenarios.csv": actionCells, "train/coefficients.csv": {"'=width"}}, riskyActions},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.write("=log.csv", riskyLog())
			d.run(0, "run =log.csv --out out"+quick+c.settings)
			files := d.files("out")
			c.cells["history/trend.csv"] = nil
			for file, content := range files {
				if path.Ext(file) == ".csv" {
					d.wantText(file, content, c.cells[file]...)
					delete(c.cells, file)
				}
			}
			if len(c.cells) > 0 {
				t.Errorf("not written: %q", c.cells)
			}
			text := pdfText(files["report/report.pdf"])
			for _, label := range c.drawn {
				if !strings.Contains(text, strings.NewReplacer(" ", "", "\n", "‹0A›").Replace(label)) {
					t.Errorf("the report lacks %q", label)
				}
			}
			if name == "soft-brm" || name == "mixed" || name == "average" {
				d.wantText("predict", d.run(0, "predict =log.csv --out out").stdout, append([]string{"q_=A1", "p_-5"}, actionCells...)...)
			}
		})
	}
}

func TestLabelsSurviveSimulateRunAndPredict(t *testing.T) {
	d := newDesk(t)
	var moves [7][3][7]float64
	var rewards [7][3]float64
	var want []string
	for s := range moves {
		for a := range moves[s] {
			moves[s][a][(s+1)%7], rewards[s][a] = 1, -2.5
		}
		rewards[s][s%3], want = -1.5, append(want, actionCells[s%3]+"/")
	}
	d.write("model.json", string(loaded(json.Marshal(map[string]any{"P": moves, "R": rewards, "states": riskyStates, "actions": riskyActions}))))
	both := slices.Concat(stateCells, actionCells)
	d.write("log.csv", d.run(0, "simulate model.json --episodes 30 --horizon 20").stdout)
	d.wantText("simulate", d.read("log.csv"), append(both, "-2.5")...)
	d.wantText("solve", d.run(0, "solve model.json --log log.csv").stdout, both...)
	d.trainInto("out", "log.csv", "--set train.solver=exact --set truth=model.json")
	if truth := d.run(0, "analyze --out out --json").summary().Quantities["true_policy_value"]; truth.Value == nil {
		t.Errorf("the model's labels did not match the log's: %+v", truth)
	}
	d.wantText("policy.csv", d.read("out/train/policy.csv"), both...)
	d.write("raw.csv", riskyLog())
	d.trainInto("raw", "raw.csv", "--set train.solver=exact")
	for _, states := range [][]string{riskyStates, stateCells} {
		d.stdin = csvText(slices.Collect(slices.Chunk(append([]string{"state"}, states...), 1)))
		for _, dir := range []string{"out", "raw"} {
			if got := d.predicted(d.run(0, "predict - --out "+dir)); got != strings.Join(want, " ") {
				t.Errorf("%s in %q: got %q, want %q", dir, states, got, want)
			}
		}
	}
}
