package pipeline

import (
	"os"
	"strings"
	"testing"
)

const table = "/ingest/transitions.arrow"

func TestInitGivesTheSameTransitions(t *testing.T) {
	d := newDesk(t)
	for name, c := range map[string]struct{ log, flags, shows string }{
		"simulated": {d.read("log.csv"), "--discount 0.5 --set neighbours.count=7", "states: discrete"},
		"capitals":  {"Episode ID,Obs X,Obs Ward,Action,Reward,Done\n1,0.5,a,x,1,0\n1,1.5,b,y,1,1\n", "", "states: continuous"},
		"odd names": {"\"a: #b\",\"null\",\"two\nlines\",true,x,y\n1,2,3,1,\"p\nq: 1\x01\",0\n", `--set columns.state=a* --set columns.action=x --set columns.reward="null" --set columns.terminal=true`, `reward: "null"`},
		"wide":      {`{"obs":[0.5,1,2,3,4,5,6,7,8,9,10],"action":0,"reward":1,"done":1}`, "", "state: [obs_*]"},
		"starts":    {"episode_starts,s,a,r\n1,0,x,1\n0,1,x,1\n1,5,x,1\n0,6,x,1\n", "", "# episode:"},
		"stray":     {"s,a,r,done\n0,x,1,0\n1,x,1,1\nn.a.,x,1,1\n", "--set ingest.on_bad_row=skip", "states: auto"},
		"limit":     {"s,a,r,done\n" + strings.Repeat("0,x,1,0\n1,x,1,1\n", 5), "", "ingest.time_limit to 2 time_limit: 0"},
	} {
		name = strings.ReplaceAll(name, " ", "-")
		d.write(name+".log", c.log)
		d.write("elsewhere/"+name+".yaml", d.run(0, "init "+name+".log "+c.flags).prints(c.shows).stdout)
		d.run(0, "ingest "+name+".log --out "+name+"/plain "+c.flags)
		d.run(0, "ingest --config elsewhere/"+name+".yaml --out "+name+"/saved")
		if d.read(name+"/plain"+table) != d.read(name+"/saved"+table) {
			t.Errorf("%s: the table differs under:\n%s", name, d.read("elsewhere/"+name+".yaml"))
		}
	}
	d.run(0, "ingest --out simulated/saved").says("train.discount=0.5", "neighbours.count=7")
}

func TestInitNamesTheCandidates(t *testing.T) {
	d := newDesk(t)
	d.write("two.csv", "state,obs,choice,reward,done\n0,5,x,1,1\n")
	draft := d.run(2, "init two.csv").says(`"state" or "obs"`).prints(`choose from: "state", "obs", "choice"`, "# state:").stdout
	// Unedited, the draft settles nothing.
	d.write("draft.yaml", draft)
	d.run(2, "ingest --config draft.yaml --out out").says(`"state" or "obs"`)
	d.run(2, "init two.csv --set columns.state=obs").says("no action column", `"choice"`).prints("state: [obs]")
	d.write("draft.yaml", strings.NewReplacer("# state:", "state: obs", "# action:", "action: choice").Replace(draft))
	d.run(0, "ingest --config draft.yaml --out out").prints("1 transition")
}

func TestStandardInput(t *testing.T) {
	d := newDesk(t)
	d.run(0, "ingest log.csv --out file")
	d.stdin = d.read("log.csv")
	d.run(0, "ingest - --out out").prints("800 transitions")
	if d.read("out"+table) != d.read("file"+table) {
		t.Error("standard input gave another table than the file")
	}
	d.run(0, "ingest --out out -").says("ingest: up to date")
	d.run(0, "init -").prints("# logs:", "action: action")
	d.run(0, "solve random --log -").says("decisions: 800")

	before := d.files("out")
	for input, want := range map[string]string{"s,a,r\n0,x,NaN\n": "standard input, row 2", "": "standard input: the log is empty"} {
		d.stdin = input
		d.run(2, "ingest - --out out").says(want)
		d.run(2, "ingest - --out new")
	}
	d.wantSame("after bad input", d.files("out"), before)
	if _, err := os.Stat(d.path("new")); err == nil {
		t.Error("bad input left a folder")
	}

	// Later commands need no pipe, even when the folder has moved.
	d.stdin = ""
	d.must(os.Rename(d.path("out"), d.path("moved")))
	d.run(0, "status --out moved").prints("ingest up to date")
	d.run(0, "neighbours --out moved")
	d.run(0, "ingest --out moved --set columns.next_state=none").prints("760 transitions")
	d.stdin = "s,a,r,done\n0,x,1,1\n"
	d.run(0, "ingest - --out moved").says(`the log "stdin" changed`)
	if copies := d.files("moved/.stdin"); len(copies) != 1 {
		t.Errorf("%d copies of standard input are kept", len(copies))
	}
	d.run(0, "ingest log.csv --out moved")
	if _, err := os.Stat(d.path("moved/.stdin")); err == nil {
		t.Error("standard input is kept, though it is no longer the log")
	}
}

func TestOutputsAreNeverReadAsLogs(t *testing.T) {
	d := newDesk(t)
	d.write("logs/train/a.csv", d.read("log.csv"))
	d.run(0, "run logs --out logs"+quick)
	d.run(0, "run logs --out logs/first"+quick)
	d.write("logs/first/ingest/manifest.json", "damaged")
	for _, line := range []string{"ingest logs --out logs/first", "ingest logs --out logs/second", "ingest logs --out logs", "ingest logs/* --out out", "ingest logs/*/* --out out", "init logs"} {
		d.run(0, line).prints("800 rows")
	}
}
