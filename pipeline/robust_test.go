package pipeline

import (
	"strings"
	"testing"
)

func TestRobustByHand(t *testing.T) {
	d := newDesk(t)
	// Two parallel lines, 2 above and below 3 + 10x, of which the lower is logged three times as often.
	d.write("log.csv", "scenario,x,y\n"+strings.Repeat("low,0.5,6\nlow,1.5,16\nlow,2.5,26\n", 3)+"=up,0.5,10\n=up,1.5,20\n=up,2.5,30\n")
	d.run(0, "run log.csv --set problem=robust --out out").prints("error is 4, against 9", "has only 3 rows")
	d.wantColumn("out/train/coefficients.csv", 1, 10, 3)
	d.wantColumn("out/train/coefficients.csv", 2, 10, 2)
	d.wantColumn("out/train/scenarios.csv", 2, 0.5, 0.5)
	if !strings.Contains(d.read("out/train/scenarios.csv"), "'=up") {
		t.Error("a label would run as a formula")
	}
}

func TestRobustDemo(t *testing.T) {
	d := newDesk(t)
	d.run(0, "demo --problem robust --set analyze.datasets=10 --out out").prints("clearly below", "true_gap")
	if !strings.HasPrefix(d.read("out/report/report.pdf"), "%PDF") {
		t.Error("there is no report")
	}
}
