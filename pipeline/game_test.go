package pipeline

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"ballast/analyze"
)

func TestAGameFromItsPlays(t *testing.T) {
	d := newDesk(t)
	// The row player mixes 1:3 and the column player 1:1, for a value of 25. Were
	// the row player to minimise, "poor" would be played, for a value of 5.
	cells := "=up,1,40\n=up,2,10\ndown,1,20\ndown,2,30\npoor,1,0\n"
	d.write("plays.csv", "Row,Column,Payoff\n"+strings.Repeat(cells+"poor,2,5\n", 30)+"down,2,30\n")
	d.run(0, "run plays.csv --out out --set problem=game").prints("wins 25 a play", "analyze.reward_range")
	lines := strings.Fields(d.read("out/train/strategies.csv"))
	want := map[string]float64{"row,'=up": 0.25, "row,down": 0.75, "row,poor": 0, "column,1": 0.5, "column,2": 0.5}
	if lines[0] != "player,strategy,probability" || len(lines) != 1+len(want) {
		t.Fatalf("strategies.csv holds %q", lines)
	}
	for _, line := range lines[1:] {
		comma := strings.LastIndex(line, ",")
		got, err := strconv.ParseFloat(line[comma+1:], 64)
		if weight, known := want[line[:comma]]; err != nil || !known || math.Abs(got-weight) > 1e-12 {
			t.Errorf("strategies.csv has %q", line)
		}
	}
	if payoffs := d.read("out/train/payoffs.csv"); !strings.Contains(payoffs, "down,2,30,31\n") {
		t.Errorf("payoffs.csv lacks the count of the most played cell:\n%s", payoffs)
	}

	d.run(0, "run --out out --set analyze.reward_range=[0,50]").prints("With probability 95%")
	d.run(2, "run --out out --set analyze.reward_range=[0,1]").says("from 0 to 40")
	d.run(0, "init plays.csv --set problem=game").prints("problem: game", "action: Column", "states: discrete")

	d.write("gappy.csv", "row,column,payoff\n"+cells)
	d.run(2, "run gappy.csv --out gappy --set problem=game").says(`row "poor" was never played against column "2"`)
}

func TestAKnownGame(t *testing.T) {
	d := newDesk(t)
	d.write("game.json", `{"payoff": [[0.5, -0.3], [-0.5, 0.7]], "rows": ["b", "a"]}`)
	d.write("plays.csv", d.run(0, "simulate game.json --episodes 2000").stdout)
	for _, cores := range []int{1, 3} {
		d.env = []string{fmt.Sprint("GOMAXPROCS=", cores)}
		d.run(0, fmt.Sprint("run plays.csv --set problem=game --set truth=game.json --out out", cores))
	}
	d.wantSame("on other cores", d.results("out1"), d.results("out3"))
	summary, err := analyze.ReadSummary(d.path("out1/analyze"))
	d.must(err)
	if q := summary.Quantities; math.Abs(*q["true_value"].Value-0.1) > 1e-12 || *q["true_gap"].Value > *q["gap_certificate"].Value {
		t.Errorf("got %v", summary.Rows())
	}

	d.write("other.json", `{"payoff": [[0, 0], [0, 0], [1, 1]], "rows": ["a", "b", "c"]}`)
	d.run(2, "run --out out1 --set truth=other.json").says(`the row "c", which the log never plays`)
	d.run(0, "demo --problem game --out demo").prints("gap_certificate", "true_gap")
}
