package ingest_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"ballast/ingest"
)

func problem(name string, c ingest.Columns) func(*ingest.Options) {
	return func(o *ingest.Options) { o.Problem, o.Columns = name, c }
}

func TestPlaysOfAGame(t *testing.T) {
	game := problem("game", ingest.Columns{})
	checkCases(t, []logCase{
		{name: "conventional", set: game, logs: logs("Row,COLUMN,Payoff a,x,1 b,y,0"), links: "a>end / b>end", actions: "x y"},
		{name: "numbers are labels", set: game, logs: logs("row;column;payoff 0.5;1;1 1.5;2;0"), links: "0.5>end / 1.5>end", actions: "1 2"},
		{name: "under a title", set: game, logs: logs("Plays row,column,payoff a,x,1"), links: "a>end"},
		{
			name: "as a trajectory", set: game, links: "a>end / b>end",
			logs: logs("episode,step,state,action,reward,next_state,terminal 0,0,a,x,1,b,0 0,1,b,x,1,a,0"),
		},
		{
			name: "named", set: problem("game", ingest.Columns{State: []string{"kick"}, Action: "dive", Reward: "goal"}),
			logs: logs("row,kick,dive,goal 1,L,R,1 2,R,R,0"), links: "L>end / R>end",
		},
		{name: "no payoff", set: game, logs: logs("row,column,score a,x,1"), refusal: mentions(`no "payoff" column`, "columns.reward")},
		{name: "not a game", logs: logs("row,column,payoff a,x,1"), refusal: mentions("no reward column")},
	})
}

func TestRowsOfARobustFit(t *testing.T) {
	robust := problem("robust", ingest.Columns{})
	checkCases(t, []logCase{
		{name: "spare numbers", set: robust, logs: logs("a,note,Group,r,empty,y 1,hi,n,2,,0.5 3,ho,s,4,,1"), links: "[1 2]>end / [3 4]>end", actions: "n s"},
		{name: "y beside a target", set: robust, logs: logs("episode,x,y,scenario,target 7,1,2,n,0 7,3,4,s,1"), links: "[1 2]>end / [3 4]>end"},
		{name: "an identifier", set: robust, logs: logs("id,x,group,y 1,2,n,0 2,4,s,1"), links: "[1 2]>end / [2 4]>end", warnings: "possible-identifier"},
		{name: "named", set: problem("robust", ingest.Columns{State: []string{"x"}}), logs: logs("id,x,group,y 1,2,n,0 2,4,s,1"), links: "[2]>end / [4]>end"},
		{name: "discrete states", set: robust, logs: logs("state,action,reward,z 1,n,0,5 2,s,1,6"), links: "1>end / 2>end"},
		{name: "stray text", set: robust, logs: logs("x,group,y 1,n,0 2,n,0 oops,s,1"), refusal: mentions("oops")},
		{name: "no numbers", set: robust, logs: logs("note,group,y hi,n,0"), refusal: mentions(`no "feature" column`)},
	})
}

func TestInferStatesTheFeatures(t *testing.T) {
	o := ingest.DefaultOptions()
	o.Problem, o.Logs = "robust", []string{filepath.Join(t.TempDir(), "log.csv")}
	if err := os.WriteFile(o.Logs[0], []byte("age,name,rooms,group,y\n1,a,2,n,0\n3,b,4,s,1\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	found, err := ingest.Infer(t.Context(), o)
	if c := found.Options.Columns; err != nil || !slices.Equal(c.State, []string{"age", "rooms"}) || c.Action != "group" || found.Options.States != "continuous" || found.Options.TimeLimit != 0 {
		t.Errorf("got %+v and the error %v", found.Options, err)
	}
}
