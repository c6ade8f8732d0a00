package history

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"ballast/datasets"
	"ballast/train/policy"
)

func TestMovementByLabel(t *testing.T) {
	table := func(content string) learned {
		path := filepath.Join(t.TempDir(), "table.csv")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		l, err := readTable(path)
		if err != nil {
			t.Fatal(err)
		}
		return l
	}
	for _, c := range []struct {
		header, before, after string
		want                  float64
		counts                [3]int
	}{
		// State a moves by 0.25 and b by 0.5; c goes, d comes, and e had no evidence.
		{"state,action,probability\n", "a,x,.5\na,y,.5\nb,x,1\nc,x,1\ne,x,0\n", "d,x,1\nb,z,.5\nb,x,.5\na,y,.25\na,x,.75\ne,x,1\n", 0.375, [3]int{2, 2, 1}},
		{"player,strategy,probability\n", "row,l,1\ncolumn,l,1\n", "row,r,1\ncolumn,l,1\n", 0.5, [3]int{2, 0, 0}},
		{"state,value\n", "a,0\nb,2\nc,\n", "a,3\nb,1\nc,9\n", 2, [3]int{2, 1, 0}},
		{"feature,coefficient\n", "u,1\nv,-2\n", "u,3\nw,2\n", 0.75, [3]int{1, 1, 1}},
	} {
		m := compare(table(c.header+c.before), table(c.header+c.after))
		if m.Value == nil || math.Abs(*m.Value-c.want) > 1e-15 || [3]int{m.Compared, m.Added, m.Removed} != c.counts {
			t.Errorf("%s: %+v", c.header, m)
		}
	}
	if m := compare(table("state,value\na,1\n"), table("state,value\nb,1\n")); m.Value != nil || m.Note == "" {
		t.Errorf("with no state in common: %+v", m)
	}
}

func TestMovementOnContinuousStates(t *testing.T) {
	x, red := datasets.Feature{Column: "x"}, datasets.Feature{Column: "c", Category: "red"}
	table := &datasets.Table{Features: []datasets.Feature{red, x}, Action: []int32{0, 0}, Vector: []float64{1, 0, 1, math.Log(3)}}
	// The first action has Q = slope·x, and the second 0.
	sample := func(feature datasets.Feature, slope float64, actions ...string) (learned, error) {
		dir := t.TempDir()
		p := policy.Policy{
			Kind: policy.Soft, Temperature: 1, Actions: actions, Features: []policy.Feature{{Feature: feature, Scale: 1}},
			Layers: []policy.Layer{{Weights: []policy.Numbers{{slope}, {0}}, Biases: policy.Numbers{0, 0}}},
		}
		if err := p.Write(filepath.Join(dir, policy.File)); err != nil {
			t.Fatal(err)
		}
		return policyOnSample(dir, table)
	}
	before, _ := sample(x, 1, "a", "b")
	after, _ := sample(x, 2, "b", "a")
	// At x = 0 both are even. At log 3, a goes from 3/4 to 1/10.
	if m := compare(before, after); m.Value == nil || math.Abs(*m.Value-0.65/2) > 1e-15 || m.Compared != 2 {
		t.Errorf("%+v", m)
	}
	if _, err := sample(datasets.Feature{Column: "gone"}, 1, "a", "b"); err == nil {
		t.Error("a column that is gone was taken for 0")
	}
}
