package pipeline

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ballast/pipeline/internal/console"
	"ballast/pipeline/internal/history"
)

// summary reads standard output, which must be one JSON object.
func (o outcome) summary() (s console.Summary) {
	o.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &s); err != nil || s.Format != 1 {
		o.Fatalf("ballast %s: %v in %s", o.line, err, o.stdout)
	}
	return s
}

func stageStates(s console.Summary) string {
	var states []string
	for _, stage := range s.Stages {
		states = append(states, stage.State)
	}
	return strings.Join(states, " ")
}

func (d *desk) entries(dir string) (paths []string, entries []history.Entry) {
	d.Helper()
	paths, err := filepath.Glob(d.path(dir + "/history/0*.json"))
	d.must(err)
	entries = make([]history.Entry, len(paths))
	for i, path := range paths {
		content, err := os.ReadFile(path)
		d.must(err)
		_ = json.Unmarshal(content, &entries[i]) // a damaged one stays empty
	}
	return paths, entries
}

func TestGatesDecideTheExitStatus(t *testing.T) {
	d := newDesk(t)
	d.write("out/history/trend.png", "mine")
	first := d.run(3, "--json run log.csv --out out --set gates.stability.max=1e-12"+quick).says("gate stability.max failed").summary()
	if _, err := os.Stat(first.Paths["report"]); err != nil || first.Status != "gate-failed" || first.ExitCode != 3 ||
		*first.Gates[0].Value != *first.Quantities["stability"].Value || stageStates(first) != "built built built built built" {
		t.Errorf("%v: %+v", err, first)
	}
	for _, command := range []string{"run", "analyze", "report"} {
		if got := d.run(3, command+" --out out -q"); got.stdout != "" || strings.Count(got.stderr, "\n") != 1 {
			t.Errorf("%s --quiet said %q and %q", command, got.stdout, got.stderr)
		}
	}
	d.run(0, "train --out out")
	if s := d.run(0, "run --out out --set gates.stability.max=1e9 --json").summary(); strings.Count(stageStates(s), "up-to-date") != 5 {
		t.Errorf("a new gate reran a stage: %s", stageStates(s))
	}
	d.run(3, "run --out out --set gates={} --set gates.stabilty.max=1e9").says("did you mean stability?")
	d.run(3, "run --out out --set gates= --set gates.msbe_certificate.max=1e9").says("has no value")
	d.run(3, "run --out out --set gates= --set gates.warnings=not-converged").prints("Gate warnings.not-converged FAILED")
	d.run(2, "run --out out --set gates.warnings=not-convergd").says("did you mean not-converged?")
	d.run(0, "run --out out --set gates=")
	if _, entries := d.entries("out"); len(entries) != 1 || entries[0].Gates[0].Passed {
		t.Errorf("history: %+v", entries)
	}
	if d.read("out/history/trend.png") != "mine" || filepath.Base(first.Paths["trend_figure"]) != "trend-2.png" {
		t.Errorf("the user's file was not left alone: %v", first.Paths)
	}
}

func TestJSONAndLogsTellOfEveryOutcome(t *testing.T) {
	d := newDesk(t)
	d.write("bad.csv", "state,action,reward,next_state\na,x,1,b\nb,x,oops,a\n")
	s := d.run(2, "run bad.csv --out out --json --quiet").says("oops").summary()
	if e := s.Error; filepath.Base(e.File) != "bad.csv" || e.Row != 3 || e.Column != "reward" || e.Remedy == "" || s.Stages[0].State != "failed" {
		t.Errorf("%+v: %s", e, stageStates(s))
	}
	for _, line := range []string{"run --jsn --json", "--json rnu", "run --out --json", "status --json --out none", "run --json --log-format xml"} {
		if s = d.run(2, line).summary(); s.Status != "bad-input" || s.Error.Problem == "" {
			t.Errorf("%s: %+v", line, s)
		}
	}
	var events []string
	for _, step := range [][2]string{
		{"ingest log.csv" + quick, "built"},
		{"neighbours", "up-to-date built"},
		{"train --shard 1/2", "up-to-date up-to-date built"},
		{"status", "up-to-date up-to-date stale stale stale"},
		{"train", "up-to-date up-to-date built"},
	} {
		got := d.run(0, "--log-format json "+step[0]+" --out out --json")
		if s = got.summary(); stageStates(s) != step[1] || s.Command != strings.Fields(step[0])[0] {
			t.Errorf("%s: %s %s", step[0], s.Command, stageStates(s))
		}
		for line := range strings.Lines(got.stderr) {
			var logged struct{ Stage, Event string }
			d.must(json.Unmarshal([]byte(line), &logged))
			events = append(events, logged.Stage+":"+logged.Event)
		}
	}
	got := outcome{T: t, stderr: strings.Join(events, " ")}
	got.says("ingest:started", "train:progress", "train:warning", "train:done", ":finished")
	if len(s.Warnings) == 0 || s.Paths["policy"] == "" {
		t.Errorf("after train: %+v", s)
	}
}

func TestHistoryHasEachResultOnce(t *testing.T) {
	d := newDesk(t)
	d.write("logs/log.csv", d.read("log.csv"))
	const out, analyze = "logs/out", "analyze --out logs/out" // the history must not pass for a log
	d.run(0, "ingest logs --out "+out+quick)
	d.run(0, "neighbours --out "+out)
	d.run(0, "train --out "+out)
	d.run(0, analyze)
	before := d.files(out + "/history")
	d.run(0, analyze+" --force")
	d.wantSame("with the same results", d.files(out+"/history"), before)

	// As if killed just after publishing; the next night has other settings.
	paths, _ := d.entries(out)
	d.must(os.Remove(paths[0]))
	d.run(0, "train --temperature 0.01 --out "+out)
	d.run(0, analyze).prints("Since the previous results: mean total variation")
	paths, entries := d.entries(out)
	if len(entries) != 2 || entries[0].Settings["train.temperature"] != "1" || entries[1].Movement.Compared != 10 || *entries[1].Movement.Value <= 0 {
		t.Fatalf("%+v", entries)
	}

	first := filepath.Join(out, "history", filepath.Base(paths[0]))
	d.write(first, strings.Replace(d.read(first), `"n": `, `"n": 1`, 1))
	d.run(0, analyze+" --set analyze.c_var=2").says("is damaged").prints("mean total variation 0.")
	trend := d.read(out + "/history/trend.csv")
	if _, entries = d.entries(out); len(entries) != 3 || *entries[2].Movement.Value != 0 ||
		strings.Contains(trend, "\n1,") || strings.Count(trend, "policy_movement") != 2 {
		t.Errorf("%d entries:\n%s", len(entries), trend)
	}
}

func TestMovementOfContinuousStatesAndOtherProblems(t *testing.T) {
	for name, c := range map[string][2]string{
		"cartpole": {"--steps 300 --set neighbours.count=2", "mean total variation"},
		"penalty":  {"--problem game", "mean total variation"},
		"machine":  {"--problem average-reward", "mean total variation"},
		"random":   {"--problem policy-evaluation", "mean absolute change in value"},
		"delivery": {"--problem robust", "relative change in the coefficients"},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "cartpole" {
				t.Skip("short")
			}
			d, size := newDesk(t), "--episodes 30 --horizon 30"
			if name == "penalty" || name == "delivery" {
				size = "--episodes 600 --horizon 1"
			}
			for seed := range 2 {
				d.write("log.csv", d.run(0, fmt.Sprint("simulate ", name, " ", size, " --seed ", seed+1)).stdout)
				d.run(0, "ingest log.csv --out out --set neighbours.count=2 --set gates.stability.min=1e9 "+c[0])
				d.run(0, "neighbours --out out --json").summary()
				d.run(0, "train --out out --json").summary()
				d.run(3, "analyze --out out")
			}
			if _, entries := d.entries("out"); len(entries) != 2 || entries[1].Movement.Measure != c[1] || *entries[1].Movement.Value <= 0 {
				t.Errorf("%+v", entries[len(entries)-1].Movement)
			}
		})
	}
}

// The commands run as under cron: by /bin/sh, with an empty environment.
func TestTheSchedulingGuide(t *testing.T) {
	if _, err := os.Stat("/bin/sh"); err != nil || testing.Short() {
		t.Skip("needs /bin/sh, and a full training")
	}
	d := newDesk(t)
	content, err := os.ReadFile("../docs/scheduling.md")
	d.must(err)
	self, err := os.Executable()
	d.must(err)
	guide := strings.NewReplacer("/usr/local/bin/ballast", self, "\nballast run", "\n"+self+" run", "/srv/shop", d.dir).Replace(string(content))
	find := func(pattern string) string { return regexp.MustCompile(pattern).FindStringSubmatch(guide)[1] }
	shell := func(script string) string {
		command := exec.CommandContext(t.Context(), "/bin/sh", "-ec", script)
		command.Dir, command.Env = d.dir, []string{asCommand + "=1"}
		said, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, said)
		}
		return string(said)
	}
	d.write("study.yaml", find("(?s)```yaml\n(.*?)```")+"train: {solver: exact}\nneighbours: {count: 3}\n")
	d.write("logs/monday.csv", d.read("log.csv"))
	if said := shell(find(`(?m)^30 2 \* \* \* ([^%\n]*)$`)); said != "" {
		t.Errorf("cron would mail: %s", said)
	}
	d.write("logs/tuesday.csv", d.run(0, "simulate random --episodes 40 --horizon 20 --seed 2").stdout)
	if said := shell(find(`ExecStart=(.*)`)); !strings.Contains(said, `"event":"recorded","entry":2`) {
		t.Errorf("the service logged: %s", said)
	}
	shell(find("(?s)```sh\n(.*?)```"))
	if !strings.Contains(d.read("results/config.yaml"), "gates: {}") {
		t.Error("the gates were not removed")
	}
}
