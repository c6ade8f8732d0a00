package pipeline

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
)

func TestMasksReachThePolicyAndPredict(t *testing.T) {
	d := newDesk(t)
	// At the gate, pay earns 1 and leads to the yard, where only wait is allowed.
	log := "episode,state,action,reward,done,legal_actions\n"
	for episode := range 20 {
		log += fmt.Sprintf("%d,gate,%s,%d,0,pay|wait\n%[1]d,yard,wait,2,1,wait\n", episode, []string{"wait", "pay"}[episode%2], episode%2)
	}
	d.write("masked.csv", log)
	d.run(0, "init masked.csv").prints("mask: [legal_actions]")
	d.run(0, "run masked.csv --out out --set train.solver=exact --set train.model=linear").says("the mask lists the allowed actions")
	if table := d.read("out/train/policy.csv"); !strings.Contains(table, "yard,pay,,0,0,true") {
		t.Errorf("the forbidden pair is not masked in:\n%s", table)
	}

	d.write("states.jsonl", `{"state":"gate","legal_actions":["wait"]}
{"state":"gate","legal_actions":["wait","pay"]}
{"state":"gate","legal_actions":[]}`)
	lines := strings.Split(d.run(0, "predict states.jsonl --out out").stdout, "\n")
	for i, want := range []struct {
		action, flag string
		pay          float64
	}{{"wait", "", 0}, {"pay", "", math.E / (1 + math.E)}, {"", "no-allowed-action", 0}} {
		cells := strings.Split(lines[1+i], ",")
		q, _ := strconv.ParseFloat(cells[2], 64)
		pay, _ := strconv.ParseFloat(cells[3], 64)
		if cells[0] != want.action || cells[5] != want.flag || math.Abs(pay-want.pay) > 1e-6 || want.action != "" && math.Abs(q-0.9*2) > 1e-6 {
			t.Errorf("got %q, want %+v and q_wait = 1.8", lines[1+i], want)
		}
	}
	d.write("flags.csv", "state,ok_wait,ok_pay\ngate,1,0\n")
	d.run(0, "predict flags.csv --out out").says("this file has none").prints("row pay,")
	d.run(0, "predict flags.csv --out out --set columns.mask=[ok_*]").prints("row wait,")

	d.write("varied.csv", log+"20,gate,wait,0,1,wait\n")
	d.run(2, "run varied.csv --out average --set problem=average-reward").says("masks vary within a state")
}
