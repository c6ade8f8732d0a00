package pipeline

import (
	"path/filepath"
	"testing"

	"ballast/analyze"
)

const cheaply = " --solver exact --set neighbours.count=2 --set neighbours.sizes=[]"

func TestTheImprovementIsGatedAndFollowsItsBaseline(t *testing.T) {
	d := newDesk(t)
	d.write("long.csv", d.run(0, "simulate random --episodes 200 --horizon 20").stdout)
	d.write("gated.yaml", "analyze: {policy: greedy}\ngates: {policy_improvement: {low: {min: 0}}}\n")
	d.run(0, "run long.csv --out out --config gated.yaml"+cheaply).prints("policy_value", "behaviour_value", "policy_improvement")

	d.write("old.json", "{}")
	d.run(2, "analyze --out out --set analyze.baseline=old.json").says("old.json", "not a policy")
	// No policy is shown to beat itself.
	d.write("old.json", d.read("out/accepted/policy.json"))
	d.run(3, "analyze --out out --set analyze.baseline=old.json").prints("baseline_value")
	d.write("old.json", `{"type": "ballast-policy", "format": 1, "policy": "soft", "temperature": 1, "actions": ["0", "1", "2"],
		"states": ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"], "visits": [1, 1, 1, 1, 1, 1, 1, 1, 1, 1],
		"q": [[0,0,0], [0,0,0], [0,0,0], [0,0,0], [0,0,0], [0,0,0], [0,0,0], [0,0,0], [0,0,0], [0,0,0]]}`)
	d.run(0, "analyze --out out").says("running again", "analyze.baseline")
}

// The log has 46 clicks in 10,000 rows.
func TestFewClicksYieldNoImprovement(t *testing.T) {
	d := newDesk(t)
	log := filepath.Join(d.needs("BALLAST_DATA"), "open-bandit", "random_men.csv")
	const bandit = " --set ingest.time_limit=1 --set columns.action=item_id --set columns.reward=click"
	for out, settings := range map[string]string{
		"users":     " --set columns.state=[user_feature_*]",
		"positions": " --set columns.state=[position] --set analyze.policy=greedy --set neighbours.holdout=0.5",
	} {
		d.run(0, "run --out "+out+bandit+cheaply+settings, log)
		quantities := orPanic(analyze.Read(d.path(out + "/analyze"))).Quantities
		// The exact binomial interval is 0.00337 to 0.00613.
		if q := quantities["behaviour_value"]; q.Value == nil || *q.Value < 0.00459 || *q.Value > 0.00461 ||
			*q.Low < 0.003 || *q.Low > 0.0036 || *q.High < 0.0059 || *q.High > 0.0065 {
			t.Errorf("%s: behaviour_value is not the click rate: %s", out, d.read(out+"/analyze/results.json"))
		}
		if q := quantities["policy_improvement"]; q.Value != nil || q.Note == "" {
			t.Errorf("%s: policy_improvement is not null with a reason: %s", out, q.Note)
		}
	}
}
