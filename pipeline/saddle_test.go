package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"ballast/analyze/esp"
)

// steps returns a log of one state, whose two actions pay reward(step) in turn.
func steps(count int, reward func(step int) float64) string {
	lines := []string{"episode,state,action,reward,next_state"}
	for step := range count {
		lines = append(lines, fmt.Sprintf("1,s,a%d,%v,s", step%2, reward(step)))
	}
	return strings.Join(lines, "\n") + "\n"
}

func TestASortedLogIsNotHeldOut(t *testing.T) {
	d := newDesk(t)
	d.write("sorted.csv", steps(400, func(step int) float64 { return float64(step / 200) }))
	d.run(0, "run sorted.csv --out o --set problem=average-reward").prints("ordered-log", "sorted or drifts", "heldout_value none")
}

func TestNumbersTooSmallToSquareAreRefusedOrScaled(t *testing.T) {
	d := newDesk(t)
	d.write("tiny.csv", steps(400, func(step int) float64 { return 1e-200 * float64(step%7) }))
	d.run(2, "run tiny.csv --out a --set problem=policy-evaluation").says("rewards are too small")
	d.run(2, "run tiny.csv --out b --set problem=robust").says("targets are too small")
	d.write("feature.csv", "scenario,u,target\na,1.5e-200,1\na,2.5e-200,2\n")
	d.run(2, "run feature.csv --out c --set problem=robust").says(`feature "u" are too small`)

	d.run(0, "run tiny.csv --out o --set problem=average-reward")
	r, err := esp.Read(d.path("o/analyze"))
	d.must(err)
	if q := r.Quantities["behaviour_value"]; !(*q.Low < *q.High) {
		t.Errorf("the interval has no width: %+v", q)
	}
}

func TestLooseBoundsSaySo(t *testing.T) {
	d := newDesk(t)
	d.write("log.csv", steps(400, func(step int) float64 { return float64(step % 7) }))
	for problem, loose := range map[string]bool{"policy-evaluation": true, "game": false} {
		d.run(0, "run log.csv --out o --set problem="+problem)
		r, err := esp.Read(d.path("o/analyze"))
		d.must(err)
		if q := r.Quantities["sgm_bound"]; strings.Contains(q.Note, "too loose") != loose || (r.BoundsExceed != "") != loose {
			t.Errorf("%s: the bound is %v, with the note %q", problem, *q.Value, q.Note)
		}
	}
}

func TestOneRowGivesNoBound(t *testing.T) {
	d := newDesk(t)
	d.write("one.csv", steps(1, func(int) float64 { return 1 }))
	d.run(0, "run one.csv --out o --set problem=policy-evaluation").prints("wgm_bound none", "stability_bound none")
}
