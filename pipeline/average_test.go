package pipeline

import (
	"math"
	"strings"
	"testing"

	"ballast/analyze/esp"
)

func TestAverageRewardDemo(t *testing.T) {
	d := newDesk(t)
	d.run(0, "demo --problem average-reward --out a").prints("It is better", "heldout_value", "constants-estimated")
	d.env = []string{"GOMAXPROCS=1"}
	d.run(0, "demo --problem average-reward --out b")
	d.wantSame("on one core", d.results("b"), d.results("a"))
	if !strings.HasPrefix(d.read("a/train/policy.csv"), "state,action,probability,") {
		t.Error(d.read("a/train/policy.csv"))
	}
}

func TestAverageRewardForest(t *testing.T) {
	d := newDesk(t)
	d.write("forest.csv", d.run(0, "simulate forest --episodes 20 --horizon 500").stdout)
	d.run(0, "run forest.csv --out o --set problem=average-reward --truth forest").prints("tau-infinite", "Theorem 4 does not apply")
	r, err := esp.Read(d.path("o/analyze"))
	d.must(err)
	q := r.Quantities
	for _, name := range []string{"true_policy_value", "true_optimal_value"} {
		if math.Abs(*q[name].Value-3.24) > 1e-12 {
			t.Errorf("%s = %v", name, *q[name].Value)
		}
	}
	if q["tau"].Value != nil || q["policy_loss_bound"].Value != nil || q["wgm_bound"].Value == nil {
		t.Errorf("τ and Theorem 4 should be null, and Lemma 3 not: %+v", q)
	}
}

func TestAverageRewardThinLog(t *testing.T) {
	d := newDesk(t)
	d.write("thin.csv", "episode,state,action,reward,next_state\n1,a,stay,1,a\n1,a,stay,1,a\n1,a,=go,0,b\n1,b,stay,3,b\n1,b,stay,3,b\n")
	const run = "run thin.csv --set problem=average-reward "
	d.run(0, run+"--out o").prints("earns 3 a step", "too thin", "pairs-left-out", "stability none")
	d.run(0, run+"--out p --set train.min_count=2").prints("earns 1 a step", "gain-depends-on-start")
	if policy := d.read("p/train/policy.csv"); !strings.Contains(policy, "a,'=go,0,0,1,true\n") || !strings.Contains(policy, "b,'=go,0,0,0,true\n") {
		t.Error(policy)
	}
}

// The last third's one lucky row of "gamble" sways the final policy alone.
func TestAverageRewardDistrustsALuckyRow(t *testing.T) {
	d := newDesk(t)
	d.write("lucky.csv", "episode,state,action,reward,next_state\n1,s,gamble,0,s\n"+strings.Repeat("1,s,good,1,s\n1,s,bad,0,s\n", 500)+"1,s,gamble,3,s\n")
	d.run(0, "run lucky.csv --set problem=average-reward --out o").prints("earns 1.5 a step", "too thin")
}
