package ingest_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"ballast/datasets"
)

const clean = `episode,step,obs_0,obs_1,action,reward,done
7,0,0.5,-2,café,1234.5,false
7,1,1.25,0,tea,-0.125,true
`

func TestSavedFormsGiveOneFile(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	encode := func(e encoding.Encoding) string {
		text, err := e.NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	want := mustIngest(t, nil, clean)
	if want.links() != "[0.5 -2]>[1.25 0] [1.25 0]>end" || !slices.Equal(want.table.Reward, []float64{1234.5, -0.125}) || want.Actions[0] != "café" {
		t.Fatalf("the clean file gave %+v", want.table)
	}
	for name, log := range map[string]string{
		"byte-order mark":  "\ufeff" + clean,
		"UTF-16":           encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"unmarked UTF-16":  encode(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"Latin-1":          encode(charmap.ISO8859_1),
		"separate accents": replace("é", "e\u0301"),
		"CRLF":             replace("\n", "\r\n"),
		"CR":               replace("\n", "\r"),
		"no last line end": strings.TrimSpace(clean),
		"Ctrl-Z":           clean + "\x1a",
		"tabs":             replace(",", "\t"),
		"decimal commas":   replace(",", ";", ".", ","),
		"thousands points": replace("1234.5", "1.234,5", ",", ";", ".", ","),
		"thousands commas": replace("1234.5", `"1,234.5"`),
		"titles":           "\"Nightly\" log, by action\nsep=,\n\n" + clean,
		"blank rows":       replace("\n", "\n\n  \n,,,\n"),
		"padding":          replace(",", " , ", "\n", "\u00a0\n"),
		"quotes":           `"` + strings.TrimSuffix(replace(",", `","`, "\n", "\"\n\""), `"`),
		"flags":            replace("false", "0", "true", "YES"),
		"numbers":          replace("0.5", "+5E-1", "-2", "−2.0", ",0,tea", ",-0.0,tea", "7,", "7.0,"),
		"capitals":         replace("obs", "OBS", "episode", "Episode ID", "done", "Done"),
		"unused columns":   replace("done\n", "done,note,\n", "\n", ",\"a, \"\"b\"\"\nNaN\",\n"),
		"JSON Lines": `{"episode":7,"step":0,"obs":[0.5,-2],"action":"caf\u00e9","reward":1234.5,"done":false}
			{ "done": true, "reward": -1.25e-1, "action": "tea", "obs": [1.25, 0], "step": "1", "episode": "7" }`,
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustIngest(t, nil, log); got.file(t, datasets.TransitionsFile) != want.file(t, datasets.TransitionsFile) {
				t.Errorf("got %+v", got.table)
			}
		})
	}
}

func TestLossesInBracketsNeverLoseTheirSign(t *testing.T) {
	checkCases(t, []logCase{
		{name: "rewards", logs: logs("s,a,r,done 0,x,(1.50),0 1,x,(2.50),1"), refusal: mentions("row 2", `"(1.50)" is not a number`)},
		{name: "thousands", logs: logs(`s,a,r,done "(1,200.50)",x,1,0 3.5,x,1,1`), refusal: mentions("row 2", "(1,200.50)")},
		{name: "tuples", logs: logs(`s,a,r,done "(1,~200.5)",x,1,0 "(1.5,2.5)",x,1,1`), links: "[1 200.5]>[1.5 2.5] [1.5 2.5]>end"},
	})
}

// Any input gives a table that adds up or an InputError; ingestLogs checks both.
// Fuzz it with -fuzzminimizetime 1x: goroutines make its coverage vary from run
// to run, so that the fuzzer would spend its time on shrinking inputs.
func FuzzRun(f *testing.F) {
	f.Add(clean, false)
	f.Add("s;a;r;next_s;timeout\n[1 2];\"x\"\"\";0,5;[3 4];no\n1;2", true)
	f.Add("episode,date,s,a,r\n1,13/01/2024,x,0,1\n2,02/01/2024,y,0,1\n1,14/01/2024,y,0,1\n", true)
	f.Add(`{"obs":{"x":[1.5,"a"]},"action":"\n","reward":1,"done":true}`+"\n{\"t\":", true)
	f.Fuzz(func(t *testing.T, log string, skipping bool) {
		set := skip
		if !skipping {
			set = nil
		}
		_, _ = ingestLogs(t, set, log)
	})
}
