package ingest_test

import "testing"

const (
	stepped = "episode,step,state,action,reward,done "
	timed   = "episode,timestamp,state,action,reward,done "
	inOrder = "episode,state,action,reward,done "
)

func TestEnds(t *testing.T) {
	checkCases(t, []logCase{
		{name: "one terminal row", logs: logs("state,action,reward,terminal 0,a,5,1"), links: "0>end"},
		{name: "a timeout keeps its next state", links: "0>0 0>0",
			logs: logs("state,action,reward,next_state,terminal,timeout 0,a,1,0,0,0 0,a,1,0,0,1")},
		{name: "a timeout with no next state", links: "0>1 1>2 / 10>11 11>end", dropped: counts{"no_successor": 1},
			logs: logs("obs,action,reward,terminals,timeouts 0,a,1,0,0 1,a,1,0,0 2,a,1,0,1 10,a,1,0,0 11,a,1,1,0")},
		{name: "done at the time limit", set: limit(3), links: "0>1 1>2 / 10>11 11>end", dropped: counts{"no_successor": 1},
			logs: logs("obs,action,reward,done 0,a,1,0 1,a,1,0 2,a,1,1 10,a,1,0 11,a,1,1")},
		{name: "an unflagged time limit", set: limit(2), links: "0>1 / 10>end", dropped: counts{"no_successor": 1},
			logs: logs("obs,action,reward,done 0,a,1,0 1,a,1,0 10,a,1,1")},
		{name: "the limit in an episode whose start is not logged", set: limit(3), links: "1>2 / 5>end", dropped: counts{"no_successor": 1},
			logs: logs(stepped + "0,1,1,a,1,0 0,2,2,a,1,1 1,0,5,a,1,1")},
		{name: "longer than the limit", set: limit(1), links: "1>2 2>end", warnings: "past-time-limit",
			logs: logs(inOrder + "0,1,a,1,0 0,2,a,1,1")},
		{name: "terminated wins over truncated", logs: logs("s,a,r,next_s,terminated,truncated 0,a,1,1,1,1"), links: "0>end"},
		{name: "a timeout wins over done", logs: logs("s,a,r,next_s,done,timeout 0,a,1,1,1,1"), links: "0>1"},
		{name: "done without terminated", logs: logs("s,a,r,next_s,done,terminated 0,a,1,1,1,0 2,a,1,3,1,1"), links: "0>1 / 2>end"},
		{name: "not_terminal", logs: logs("state,action,reward,not_terminal 0,a,1,1 1,a,1,0"), links: "0>1 1>end"},
		{name: "episode_starts", links: "0>1 / 5>6", dropped: counts{"no_successor": 2},
			logs: logs("obs,actions,rewards,episode_starts 0,a,1,1 1,a,1,0 5,a,1,1 6,a,1,0")},
		{name: "one-step episodes", set: limit(1), logs: logs("time,state,action,reward 5,0,a,1 5,1,b,0"), links: "0>end / 1>end"},
		{name: "many episodes of one length", links: "0>1 1>end / 0>1 1>end / 0>end / 0>1 1>end", warnings: "possible-time-limit",
			logs: logs("state,action,reward,done 0,a,1,0 1,a,1,1 0,a,1,0 1,a,1,1 0,a,1,1 0,a,1,0 1,a,1,1")},
		{name: "rows after the end", links: "0>end / 5>6 6>end", warnings: "rows-after-end",
			logs: logs(inOrder + "0,0,a,1,1 0,5,a,1,0 0,6,a,1,1")},
		{name: "a terminal row needs no next state", links: "0>1 1>end / 2>end",
			logs: logs("state,action,reward,next_state,done 0,a,1,1,0 1,a,1,,1 2,a,1,goal,1")},
		{name: "a next state that is not the next row's", links: "0>7 1>end", warnings: "next-state-differs",
			logs: logs("episode,state,action,reward,next_state,done 0,0,a,1,7,0 0,1,a,1,2,1")},
		{name: "nothing marks episodes", links: "0>1", dropped: counts{"no_successor": 1}, warnings: "one-trajectory",
			logs: logs("state,action,reward 0,a,1 1,a,1")},
		{name: "an id that was not named", links: "0>1 1>end", warnings: "possible-episode-column",
			logs: logs("patient_id,state,action,reward,done 7,0,a,1,0 8,1,a,1,1")},
		{name: "no transitions", logs: logs(inOrder + "0,0,a,1,0 1,0,a,1,0"), refusal: mentions("ingest.time_limit")},
	})
}

func TestSteps(t *testing.T) {
	checkCases(t, []logCase{
		{name: "interleaved", links: "0>1 1>end / 5>end", logs: logs(inOrder + "x,0,a,1,0 y,5,a,1,1 x,1,a,1,1")},
		{name: "out of order", links: "0>1 1>2 2>end", logs: logs(stepped + "0,2,2,a,1,1 0,0,0,a,1,0 0,1,1,a,1,0")},
		{name: "a gap", links: "0>1 3>4 4>end", dropped: counts{"step_gap": 1}, warnings: "step-gaps",
			logs: logs(stepped + "0,0,0,a,1,0 0,1,1,a,1,0 0,3,3,a,1,0 0,4,4,a,1,1")},
		{name: "only gaps", logs: logs(stepped + "0,0,0,a,1,0 0,5,1,a,1,0"), refusal: mentions("columns.step: none")},
		{name: "a repeat", logs: logs(stepped + "0,0,0,a,1,0 0,1,1,a,1,0 0,0,2,a,1,0"), refusal: mentions("row 4", "row 2", "step 0 twice")},
		{name: "Unix times", links: "0>1 1>end", logs: logs(stepped + "0,1700000090,1,a,1,1 0,1700000000,0,a,1,0")},
		{name: "nanoseconds", links: "0>1 1>end", logs: logs(timed + "0,1700000000000000002,1,a,1,1 0,1700000000000000001,0,a,1,0")},
		{name: "fractions", links: "0>1 1>2 2>end", logs: logs(stepped + "0,2,2,a,1,1 0,-0.5,1,a,1,0 0,-3,0,a,1,0")},
		{name: "time zones", links: "0>1 1>end", logs: logs(timed + "0,2024-01-01T09:00:00Z,1,a,1,1 0,2024-01-01~10:00:00.5+02:00,0,a,1,0")},
		{name: "day first", links: "0>1 1>2 2>end", logs: logs(timed + "0,01/03/2024,2,a,1,1 0,02/01/2024,0,a,1,0 0,13/01/2024,1,a,1,0")},
		{name: "doubtful dates", logs: logs(timed + "0,01/03/2024,2,a,1,1 0,02/01/2024,0,a,1,0"), refusal: mentions("day or the month")},
		{name: "steps restart with no episode column", links: "0>1 / 5>6", dropped: counts{"no_successor": 2},
			logs: logs("t,state,action,reward 0,0,a,1 1,1,a,1 0,5,a,1 1,6,a,1")},
		{name: "steps go back with no episode column", refusal: mentions("row 3", "columns.episode"),
			logs: logs("t,state,action,reward 9,0,a,1 8,1,a,1")},
		{name: "ids too long for a float", links: "0>end / 1>end",
			logs: logs(inOrder + "9007199254740992,0,a,1,1 9007199254740993,1,a,1,1")},
	})
}

func TestSeveralFiles(t *testing.T) {
	checkCases(t, []logCase{
		{name: "an episode in two shards", links: "0>1 1>end", logs: logs(stepped+"0,1,1,a,1,1", stepped+"0,0,0,a,1,0")},
		{name: "shards with no steps", links: "9>end / 0>1 1>end", logs: logs(inOrder+"0,9,a,1,1 1,0,a,1,0", inOrder+"1,1,a,1,1")},
		{name: "two nights", logs: logs(stepped+"0,0,0,a,1,0 0,1,1,a,1,0", stepped+"0,0,5,a,1,1"), refusal: mentions("ingest.episode_scope", "1.log", "2.log")},
		{name: "two nights with no steps", logs: logs(inOrder+"0,0,a,1,0", inOrder+"0,5,a,1,1"), refusal: mentions("ingest.episode_scope")},
		{name: "two nights with times", refusal: mentions("ingest.episode_scope"),
			logs: logs(timed+"0,2024-01-01,0,a,1,0 1,2024-01-01,0,a,1,0", timed+"0,2024-01-02,5,a,1,1")},
		{name: "two nights with one counter", logs: logs(stepped+"0,0,0,a,1,0 1,1,0,a,1,0", stepped+"0,2,5,a,1,1"), refusal: mentions("ingest.episode_scope")},
		{name: "scope file", set: scope("file"), links: "0>1 / 5>end", dropped: counts{"no_successor": 1},
			logs: logs(stepped+"0,0,0,a,1,0 0,1,1,a,1,0", stepped+"0,0,5,a,1,1")},
		{name: "scope global", set: scope("global"), links: "0>5 5>end", logs: logs(inOrder+"0,0,a,1,0", inOrder+"0,5,a,1,1")},
		{name: "no ids", links: "5>end", dropped: counts{"no_successor": 1}, warnings: "cut-at-file-end",
			logs: logs("s,a,r,done 0,a,1,0", "s,a,r,done 5,a,1,1")},
		{name: "other formats and spellings", links: "0>end / 5>end", warnings: "empty-file",
			logs: logs("s,a,r,done 0,a,1,1", "", "Done;R;A;S", `{"DONE":true,"r":1,"a":"a","s":5}`)},
		{name: "a column that only the second has", refusal: mentions("1.log", "timeout"),
			logs: logs("s,a,r,done 0,a,1,1", "s,a,r,done,timeout 0,a,1,1,1")},
	})
}

func TestSkippedRows(t *testing.T) {
	cut := counts{"bad_row": 1, "before_bad_row": 1}
	checkCases(t, []logCase{
		{name: "a bad cell", set: skip, links: "0>1 3>end", dropped: cut, warnings: "rows-skipped",
			logs: logs(inOrder + "0,0,a,1,0 0,1,a,1,0 0,2,a,NaN,0 0,3,a,1,1")},
		{name: "a bad id", set: skip, links: "0>1 3>end", dropped: cut, warnings: "rows-skipped",
			logs: logs(inOrder + "0,0,a,1,0 0,1,a,1,0 ,2,a,1,0 0,3,a,1,1")},
		{name: "a short row among interleaved ones", set: skip, links: "3>end / 7>end", dropped: cut, warnings: "rows-skipped",
			logs: logs(inOrder + "0,1,a,1,0 1,7,a,1,1 0,2 0,3,a,1,1")},
		{name: "a bad row that ends an episode", set: skip, links: "5>end", dropped: cut, warnings: "rows-skipped",
			logs: logs("s,a,r,done 0,a,1,0 1,a,,1 5,a,1,1")},
		{name: "a lost time in a shuffled log", set: skip, refusal: mentions("out of order"),
			logs: logs(timed + "0,30,3,a,1,1 0,10,1,a,1,0 0,,2,a,1,0")},
		{name: "an erased action", set: skip, logs: logs("s,a,r,done 0,work,1,1 0,rest,,1"), refusal: mentions(`"rest"`, "ingest.fill")},
		{name: "an unclosed quote", set: skip, refusal: mentions("row 2", "quote"),
			logs: logs(`s,a,r,done,note 0,a,1,1,"oops 1,a,1,1,x 2,a,1,1,"y"`)},
	})
}
