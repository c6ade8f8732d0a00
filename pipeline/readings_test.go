package pipeline

import (
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ballast/datasets"
)

// These tests take small awkward logs through the commands, with the default
// discount of 0.9 and temperature of 1.

// withLog returns an empty folder but for log.csv. A space stands for a line end.
func withLog(t *testing.T, log string) *desk {
	t.Parallel()
	d := &desk{T: t, dir: t.TempDir()}
	d.writeLog("log.csv", log)
	return d
}

func (d *desk) writeLog(name, log string) { d.write(name, strings.ReplaceAll(log, " ", "\n")) }

// repeated fills in format with 0, 1, ... and joins the results.
func repeated(times int, format string) (log string) {
	for i := range times {
		log += fmt.Sprintf(format, i)
	}
	return log
}

// learn takes log.csv as far as training, and returns Q by "state,action".
func (d *desk) learn(flags string) map[string]float64 {
	d.Helper()
	d.run(0, "ingest log.csv --out out "+flags)
	d.run(0, "neighbours --out out")
	d.run(0, "train --out out")
	rows, err := csv.NewReader(strings.NewReader(d.read("out/train/policy.csv"))).ReadAll()
	d.must(err)
	q := make(map[string]float64)
	for _, row := range rows[1:] {
		q[row[0]+","+row[1]], _ = strconv.ParseFloat(row[2], 64)
	}
	return q
}

func (d *desk) wantQ(got, want map[string]float64, within float64) {
	d.Helper()
	if !maps.EqualFunc(got, want, func(x, y float64) bool { return math.Abs(x-y) < within }) {
		d.Errorf("Q is %v, want %v", got, want)
	}
}

// wantLinks checks the discrete transitions in out, spelled as in "0-1 1-end".
func (d *desk) wantLinks(want string) {
	d.Helper()
	t, err := datasets.ReadTable(d.path("out" + table))
	d.must(err)
	var links []string
	for i := range t.Len() {
		next := "end"
		if !t.Terminal[i] {
			next = t.States[t.NextState[i]]
		}
		links = append(links, t.States[t.State[i]]+"-"+next)
	}
	if got := strings.Join(links, " "); got != want {
		d.Errorf("the transitions are %q, want %q", got, want)
	}
}

// 1 + 0.9 + 0.81 + ... = 10, whichever way the log says that it was cut short.
func TestTimeLimitIsNotAnEnding(t *testing.T) {
	episodes := repeated(8, "%[1]d,s,a,1,s,0 %[1]d,s,a,1,s,0 %[1]d,s,a,1,s,0 %[1]d,s,a,1,s,0 %[1]d,s,a,1,s,1 ")
	d := withLog(t, "episode,state,action,reward,next_state,timeouts "+episodes)
	d.wantQ(d.learn(""), map[string]float64{"s,a": 10}, 1e-3)
	d.writeLog("log.csv", "episode,state,action,reward,next_state,done "+episodes)
	d.run(0, "ingest log.csv --out out").prints("warning (possible-time-limit)", "ingest.time_limit to 5")
	d.wantQ(d.learn("--set ingest.time_limit=5"), map[string]float64{"s,a": 10}, 1e-3)
}

func TestOneTerminalRow(t *testing.T) {
	d := withLog(t, "state,action,reward,terminal s,a,5,true")
	d.wantQ(d.learn(""), map[string]float64{"s,a": 5}, 1e-3)
	d.wantLinks("s-end")
	d.run(0, "run --out out")
}

// Q = 1000 + 0.9 (Q + log 2).
func TestLargeRewardsDoNotOverflow(t *testing.T) {
	d := withLog(t, "episode,state,action,reward,next_state "+repeated(20, "%[1]d,s,a,1000,s %[1]d,s,b,1000,s "))
	d.wantQ(d.learn(""), map[string]float64{"s,a": 10006.238, "s,b": 10006.238}, 1e-3)
}

const stepsHeader = "episode,step,state,action,reward,terminal,truncated "

func TestEpisodesAreNeverJoined(t *testing.T) {
	const links = "0-1 1-2 10-11 11-end"
	d := withLog(t, stepsHeader+"0,0,0,a,1,0,0 0,1,1,a,1,0,0 0,2,2,a,1,0,1 1,0,10,a,1,0,0 1,1,11,a,1,1,0")
	d.run(0, "ingest log.csv --out out").prints("5 rows gave 4 transitions", "dropped 1 row")
	d.wantLinks(links)
	tidy := d.read("out" + table)

	d.writeLog("mixed.csv", stepsHeader+"0,2,2,a,1,0,1 1,1,11,a,1,1,0 0,0,0,a,1,0,0 1,0,10,a,1,0,0 0,1,1,a,1,0,0")
	d.writeLog("shards/part-2", stepsHeader+"0,0,0,a,1,0,0 1,0,10,a,1,0,0 0,1,1,a,1,0,0")
	d.writeLog("shards/part-10", stepsHeader+"1,1,11,a,1,1,0 0,2,2,a,1,0,1")
	d.write("shards/_SUCCESS", "")
	for _, log := range []string{"mixed.csv", "shards", "shards/*"} {
		if d.run(0, "ingest --out out "+log); d.read("out"+table) != tidy {
			t.Errorf("%s gave other transitions than the tidy file", log)
		}
	}

	d.writeLog("nights/monday.csv", stepsHeader+"0,0,0,a,1,0,0 0,1,1,a,1,0,0 0,2,2,a,1,0,0")
	d.writeLog("nights/tuesday.csv", stepsHeader+"0,0,10,a,1,0,0 0,1,11,a,1,1,0")
	d.run(2, "ingest nights --out out").says("ingest.episode_scope")
	d.run(0, "ingest nights --out out --set ingest.episode_scope=file").prints("2 episodes")
	d.wantLinks(links)
}

func TestGapsRepeatsAndTimes(t *testing.T) {
	const rest = ",0,a,1,0,0 0,%s,1,a,1,0,0 0,%s,2,a,1,0,0 0,%s,3,a,1,1,0"
	d := withLog(t, stepsHeader+"0,0"+fmt.Sprintf(rest, "1", "5", "6"))
	d.run(0, "ingest log.csv --out out").prints("dropped 1 row", "1 gap")
	d.wantLinks("0-1 2-3 3-end")
	d.writeLog("log.csv", stepsHeader+"0,0"+fmt.Sprintf(rest, "1", "2", "1"))
	d.run(2, "ingest --out out").says("log.csv, row 5", "step 1 twice", "row 3")
	for _, times := range [][4]string{
		{"2024-01-05", "2024-03-01", "2024-01-31", "2025-01-01"},
		{"1700000000", "1700000900", "1700000060", "1700009000"},
	} {
		d.writeLog("log.csv", stepsHeader+"0,"+times[0]+fmt.Sprintf(rest, times[1], times[2], times[3]))
		d.run(0, "ingest --out out").prints("gives the order only")
		d.wantLinks("0-2 2-1 1-3 3-end")
	}
}

// Each row is terminal, so Q is its reward.
func TestActionsKeepTheirLabels(t *testing.T) {
	for _, labels := range [][]string{{"0", "2", "3"}, {"1", "2"}, {"20.0", "30.0"}, {"keep", "replace"}} {
		t.Run(strings.Join(labels, ","), func(t *testing.T) {
			rows, want := "", make(map[string]float64)
			for i, label := range labels {
				rows, want["1.0,"+label] = rows+fmt.Sprintf("1.0,%s,%d,1 ", label, i), float64(i)
			}
			d := withLog(t, "state,action,reward,terminal "+strings.Repeat(rows, 20))
			d.wantQ(d.learn(""), want, 0.02)
			d.run(0, "ingest --out out").prints(fmt.Sprintf("%d actions: %s", len(labels), strings.Join(labels, ", ")))
			stored, err := datasets.ReadTable(d.path("out" + table))
			if d.must(err); !slices.Equal(stored.Actions, labels) {
				t.Errorf("the table has the actions %q", stored.Actions)
			}
		})
	}
	d := withLog(t, "state,action,reward,terminal "+repeated(30, "0,0.%d1,1,1 "))
	d.run(2, "ingest log.csv --out out").says("actions are continuous", "finite set")
}

func TestConstantAndHugeFeatures(t *testing.T) {
	d := withLog(t, "obs_flat,obs_large,action,reward,terminal "+repeated(40, "7.5,3%[1]d000000000,a,1,0 7.5,2%[1]d000000000,b,0,1 "))
	got := d.run(0, "run log.csv --out out --steps 2000 --set neighbours.count=3").prints(`"obs_flat" has the same value`)
	if strings.Contains(got.stdout, "NaN") || strings.Contains(got.stdout, "Inf") || strings.Contains(got.stdout, "No empirical_msbe") {
		t.Errorf("the results are not finite:\n%s", got.stdout)
	}
}

func TestBadCells(t *testing.T) {
	d := withLog(t, "")
	for _, bad := range []string{"NaN", "Inf", ""} {
		d.writeLog("log.csv", "state,action,reward,terminal,note 0,a,1,0,NaN 1,a,1,0, 2,a,"+bad+",0,Inf 3,a,1,1,x")
		d.run(2, "ingest log.csv --out strict").says(`log.csv, row 4, column "reward"`, "ingest.fill", "on_bad_row")
		d.run(0, "ingest log.csv --out out --set ingest.on_bad_row=fail --set ingest.fill.reward=0").prints("filled 1 cell of reward")
		d.wantLinks("0-1 1-2 2-3 3-end")
		d.run(0, "ingest --out out --set ingest.on_bad_row=skip --set ingest.fill={}").prints("skipped 1 row")
		d.wantLinks("0-1 3-end")
	}
}
