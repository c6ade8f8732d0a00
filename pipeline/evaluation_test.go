package pipeline

import (
	"encoding/csv"
	"math"
	"strconv"
	"strings"
	"testing"
)

// wantColumn checks the numbers of one column of a CSV file.
func (d *desk) wantColumn(file string, column int, want ...float64) {
	d.Helper()
	rows, err := csv.NewReader(strings.NewReader(d.read(file))).ReadAll()
	d.must(err)
	for i, value := range want {
		if got, err := strconv.ParseFloat(rows[i+1][column], 64); err != nil || math.Abs(got-value) > 1e-6 {
			d.Errorf("%s has %v, want %v in column %d", file, rows[i+1], value, column)
		}
	}
}

func TestPolicyEvaluationByHand(t *testing.T) {
	d := newDesk(t)
	// From a, going earns 1 and leads to b, and quitting earns 0. From b, going earns 4 and ends.
	d.write("log.csv", "episode,state,action,reward,terminal\n1,a,go,1,0\n1,b,go,4,1\n2,a,quit,0,1\n3,a,go,1,0\n3,b,go,4,1\n4,a,quit,0,1\n")
	const run = "run log.csv --set problem=policy-evaluation --set train.discount=0.5 --out "
	d.run(0, run+"logged").prints("logged policy is worth 1.5")
	d.wantColumn("logged/train/values.csv", 1, 1.5, 4)

	d.write("phi.json", `{"states": ["b", "a"], "phi": [[[1, 2, 1]], [[1, 2, 0]]]}`) // collinear
	d.run(0, run+"mapped --set train.features=phi.json")
	d.wantColumn("mapped/train/values.csv", 1, 1.5, 4)

	const target = run + "target --set saddle.target_policy=target.csv"
	d.write("target.csv", "state,action,probability\na,go,1\nb,go,0.5\nb,quit,0.5\n")
	d.run(0, target).prints("target policy is worth 3", "confined to logged actions")
	for rows, complaint := range map[string]string{
		"a,go,1\nb,quit,1\n":   `in the state "b" the target policy takes no action`,
		"a,go,0.5\nb,go,1\n":   "sum to 0.5",
		"a,go,often\nb,go,1\n": "not a probability",
		"a,go,1\na,go,1\n":     "listed before",
	} {
		d.write("target.csv", "state,action,probability\n"+rows)
		d.run(2, target).says(complaint)
	}
}

func TestPolicyEvaluationDemo(t *testing.T) {
	d := newDesk(t)
	d.run(0, "demo --problem policy-evaluation --set analyze.datasets=10 --out out").prints("logged policy is worth", "true_policy_value", "rows of an episode are not")
	if !strings.HasPrefix(d.read("out/report/report.pdf"), "%PDF") {
		t.Error("there is no report")
	}
}
