package ingest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ballast/datasets"
	"ballast/ingest"
)

// masks spells each transition's masks, as in "110>011".
func (r result) masks() string {
	var words []string
	for row := range int32(r.table.Len()) {
		text := fmt.Sprint(r.table.Allowed(row), ">", r.table.NextAllowed(row))
		words = append(words, strings.NewReplacer("true", "1", "false", "0", "[", "", "]", "", " ", "").Replace(text))
	}
	return strings.Join(words, " ")
}

func maskIn(names ...string) func(*ingest.Options) { return columns(ingest.Columns{Mask: names}) }

// maskedLog is one episode of three steps, as CSV or, with no header, JSON Lines.
func maskedLog(header string, rest ...string) (log string) {
	if header != "" {
		log = "state,reward,done,action," + header + "\n"
	}
	for i, cells := range rest {
		format := "%d,0,%t,%s\n"
		if header == "" {
			format = `{"state":%d,"reward":0,"done":%t,"action":%s}` + "\n"
		}
		log += fmt.Sprintf(format, i, i == len(rest)-1, cells)
	}
	return log
}

func TestEveryFormOfAMaskReadsAlike(t *testing.T) {
	const want = "101>010 010>011 011>"
	for name, c := range map[string]struct {
		log string
		set func(*ingest.Options)
	}{
		"flags":          {log: maskedLog("action_mask", `0,"[1, 0, 1]"`, `1,"[0, 1, 0]"`, `2,"[0, 1, 1]"`)},
		"numpy":          {log: maskedLog("mask", `0,[ True False  True]`, `1,[False  True False]`, `2,[False  True  True]`)},
		"tuples":         {log: maskedLog("action_mask", `0,"(1, 0, 1)"`, `1,"(0, 1, 0)"`, `2,"(0, 1, 1)"`)},
		"from one":       {log: maskedLog("action_mask", `1,[1 0 1]`, `2,[0 1 0]`, `3,[0 1 1]`)},
		"signed":         {log: maskedLog("action_mask", `-1,[1 0 1]`, `0,[0 1 0]`, `1,[0 1 1]`)},
		"deduced":        {log: maskedLog("action_mask", `a,[1 1 0]`, `b,[0 0 1]`, `c,[1 0 1]`)},
		"stated":         {maskedLog("action_mask", `a,[1 1 0]`, `b,[0 0 1]`, `c,[1 0 1]`), func(o *ingest.Options) { o.MaskActions = []string{"c", "a", "b"} }},
		"columns":        {maskedLog("can_c,can_A,can_b", `a,1,1,0`, `b,no,no,yes`, `c,1,0,1`), maskIn("can_*")},
		"numbers":        {log: maskedLog("legal_actions", `0,"[0, 2]"`, `1,[1]`, `2,"[2, 1]"`)},
		"named numbers":  {maskedLog("options", `0,"[0, 2]"`, `1,[1]`, `2,"[2, 1]"`), maskIn("options")},
		"bare numbers":   {log: maskedLog("legal_actions", `0,0 2`, `1,1`, `2,1 2`)},
		"words":          {log: maskedLog("allowed_actions", `a a,a a|c`, `b,b`, `c,b; c`)},
		"python":         {log: maskedLog("valid_actions", `a,"['a', 'c,d']"`, `b,['b']`, `"c,d","['b' 'c,d']"`)},
		"JSON flags":     {log: maskedLog("", `0,"info":{"action_mask":[1,0,1]}`, `1,"info":{"action_mask":[0,1,0]}`, `2,"info":{"action_mask":[0,1,1]}`)},
		"JSON numbers":   {log: maskedLog("", `0,"legal_actions":[0,2]`, `1,"legal_actions":[1]`, `2,"legal_actions":[1,2]`)},
		"JSON words":     {log: maskedLog("", `"a","legal_actions":["a","c"]`, `"b","legal_actions":["b"]`, `"c","legal_actions":["c","b"]`)},
		"JSON members":   {log: maskedLog("", `"a","mask":{"a":1,"b":0,"c":1}`, `"b","mask":{"a":0,"b":1,"c":0}`, `"c","mask":{"a":0,"b":1,"c":1}`)},
		"next flags":     {log: maskedLog("action_mask,next_action_mask", `0,[1 0 1],[0 1 0]`, `1,[0 1 0],[0 1 1]`, `2,[0 1 1],[0 0 0]`)},
		"next numbers":   {maskedLog("options,next_options", `0,[0 2],[1]`, `1,[1],[1 2]`, `2,[1 2],[]`), maskIn("options")},
		"rows unordered": {log: "episode,step,state,action,reward,done,action_mask\n1,2,2,2,0,1,[0 1 1]\n1,0,0,0,0,0,[1 0 1]\n1,1,1,1,0,0,[0 1 0]\n"},
	} {
		t.Run(name, func(t *testing.T) {
			r := mustIngest(t, c.set, c.log)
			if r.masks() != want || len(r.Warnings) > 0 {
				t.Errorf("got %q and %v, want %q", r.masks(), r.Warnings, want)
			}
			// What init would print reads the log alike, and so does predict.
			o := ingest.DefaultOptions()
			o.Logs = []string{filepath.Join(t.TempDir(), "log")}
			if must(t, os.WriteFile(o.Logs[0], []byte(c.log), 0o644)); c.set != nil {
				c.set(&o)
			}
			inferred, err := ingest.Infer(t.Context(), o)
			must(t, err)
			if again := mustIngest(t, columnsOf(inferred.Options), c.log); len(inferred.Options.Columns.Mask) == 0 || again.masks() != want {
				t.Errorf("with %+v, got %q", inferred.Options.Columns, again.masks())
			}
			must(t, ingest.ReadStates(t.Context(), o.Logs[0], ingest.StateOptions{Reading: r.Reading(o), Actions: r.Actions}, func(row *ingest.StateRow) error {
				allowed := map[string][]int{"0": {0, 2}, "1": {1}, "2": {1, 2}}[row.Labels["state"]]
				if got := slices.Sorted(slices.Values(datasets.MatchLabels(row.Allowed, r.Actions))); row.Fault != nil || !slices.Equal(got, allowed) {
					t.Errorf("ReadStates gave %+v, want the actions at %v", row, allowed)
				}
				return nil
			}))
		})
	}
}

func columnsOf(inferred ingest.Options) func(*ingest.Options) {
	return func(o *ingest.Options) { o.Columns, o.MaskActions = inferred.Columns, inferred.MaskActions }
}

func TestAGivenNextMaskWinsAndAStatesOnlyMaskIsBorrowed(t *testing.T) {
	given := mustIngest(t, nil, maskedLog("action_mask,next_action_mask", `0,[1 1],[1 0]`, `1,[1 1],`))
	borrowed := mustIngest(t, nil, "episode,state,action,reward,next_state,action_mask\n1,x,0,0,y,[1 0]\n2,y,1,0,x,[1 1]\n")
	if given.masks() != "11>10 11>" || borrowed.masks() != "10>11 11>10" {
		t.Errorf("got %q and %q", given.masks(), borrowed.masks())
	}
}

func TestAMaskMayAlsoBePartOfTheState(t *testing.T) {
	for name, cells := range map[string][]string{"legal_actions": {"0,[0 1]", "1,[1]"}, "action_mask": {"0,[1 1]", "1,[0 1]"}} {
		r := mustIngest(t, columns(ingest.Columns{State: []string{"state", name}}), maskedLog(name, cells...))
		if r.masks() != "11>01 01>" || !strings.HasPrefix(r.links(), "0|") {
			t.Errorf("%s: got %q with the masks %q", name, r.links(), r.masks())
		}
	}
}

func TestDoubtfulAndBadMasks(t *testing.T) {
	const head, chained = "state,action,reward,done,", "episode,state,action,reward,next_state,action_mask "
	checkCases(t, []logCase{
		{name: "own action forbidden", logs: logs(head + "action_mask x,0,0,0,[1~1] y,1,0,1,[1~0]"), refusal: mentions("row 3", `"1" was taken`, "forbids")},
		{name: "own action not listed", logs: logs(head + "m x,a,0,0,a|b y,b,0,1,a"), set: maskIn("m"), refusal: mentions("row 3", "forbids")},
		{name: "empty", logs: logs(head + "action_mask x,0,0,0,[1~1] y,0,0,0,[0~0] y,1,0,1,[1~1]"), refusal: mentions("row 3", "allows no action")},
		{name: "empty next", logs: logs(head + "action_mask,next_action_mask x,0,0,0,[1~1],[0~0] y,1,0,1,[1~1],[0~0]"), refusal: mentions("row 2", "not terminal")},
		{name: "no flag", logs: logs(head + "action_mask x,0,0,0,[1~1~1] x,1,0,0,[1~1~1] y,2,0,1,[1~2~1]"), refusal: mentions("row 4", `"2" is not a flag`)},
		{name: "short", logs: logs(head + "action_mask x,0,0,0,[1~1~1] x,2,0,0,[1~1~1] y,1,0,1,[1~1]"), refusal: mentions("row 4", "2 flags, and needs 3")},
		{name: "order unknown", logs: logs(head + "action_mask x,a,0,0,[1~1] y,b,0,1,[1~1]"), refusal: mentions("ingest.mask_actions")},
		{name: "too few flags", logs: logs(head + "action_mask x,0,0,0,[1~1] x,1,0,0,[1~1] y,2,0,1,[1~1]"), refusal: mentions("2 flags")},
		{name: "shuffled", logs: logs(chained + "1,0.5,0,0,0.7,[1~1] 2,0.1,1,0,0.2,[1~1]"), refusal: mentions("columns.next_mask")},
		{name: "in a game", logs: logs("row,column,payoff,a,b x,y,1,1,1"), set: problem("game", ingest.Columns{Mask: []string{"a", "b"}}), refusal: mentions("no use for masks")},
		{
			name: "skipped", logs: logs(head + "action_mask x,0,0,0,[1~1] y,1,0,0,[1~0] y,0,0,0,[1~1] x,1,0,1,[1~1]"), set: skip,
			links: "y>x x>end", dropped: counts{"bad_row": 1, "before_bad_row": 1}, warnings: "rows-skipped",
		},
		{
			name: "last next mask unknown", logs: logs(chained + "1,x,0,0,x,[1~0] 1,x,1,0,x,[1~1] 1,x,0,0,x,[1~1]"),
			links: "x>x x>x", dropped: counts{"no_next_mask": 1}, warnings: "no-next-mask",
		},
		{name: "never taken", logs: logs(head + "legal_actions x,a,0,0,a|b y,a,0,1,a"), links: "x>y y>end", warnings: "mask-action-untaken"},
		{name: "one minus done", logs: logs(head + "mask x,0,0,0,1 y,1,0,1,0"), links: "x>y y>end"},
		{name: "a count", logs: logs(head + "valid_actions x,0,0,0,2 y,1,0,1,2"), links: "x>y y>end", warnings: "mask-unused"},
		{name: "turned off", logs: logs(head + "action_mask x,0,0,0,[0~1] y,1,0,1,[1~0]"), set: maskIn("none"), links: "x>y y>end"},
	})
}
