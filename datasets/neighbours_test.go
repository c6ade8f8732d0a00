package datasets

import (
	"reflect"
	"slices"
	"strconv"
	"testing"
)

// episodesOf returns a table whose episode i has length(i) rows.
func episodesOf(count int, length func(i int) int) *Table {
	t := new(Table)
	for i := range count {
		t.Episodes = append(t.Episodes, strconv.Itoa(i))
		for range length(i) {
			t.Episode, t.Action = append(t.Episode, int32(i)), append(t.Action, 0)
		}
	}
	return t
}

func uneven(i int) int { return 3 + i*7%11 }

func buildNeighbours(t *testing.T, table *Table, change func(*NeighbourOptions)) *Neighbours {
	t.Helper()
	o := DefaultNeighbourOptions()
	change(&o)
	n, err := BuildNeighbours(table, o)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestHoldoutTakesWholeEpisodesAndStaysPut(t *testing.T) {
	table := episodesOf(1000, uneven)
	n := buildNeighbours(t, table, func(*NeighbourOptions) {})
	heldOut := map[int32]bool{}
	for _, row := range n.HeldOut {
		heldOut[table.Episode[row]] = true
	}
	if slices.ContainsFunc(n.Training, func(row int32) bool { return heldOut[table.Episode[row]] }) {
		t.Error("an episode is on both sides")
	}
	// 200 ± 4 standard deviations of the binomial.
	if len(heldOut) < 150 || len(heldOut) > 250 || len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(n.Training, n.HeldOut))))) != table.Len() {
		t.Errorf("%d of 1000 episodes are held out, or rows are lost", len(heldOut))
	}
	grown := buildNeighbours(t, episodesOf(1500, uneven), func(*NeighbourOptions) {})
	if !slices.Equal(grown.HeldOut[:len(n.HeldOut)], n.HeldOut) {
		t.Error("more episodes moved the old ones")
	}
	if slices.Equal(buildNeighbours(t, table, func(o *NeighbourOptions) { o.Seed = 2 }).HeldOut, n.HeldOut) {
		t.Error("the seed has no effect")
	}
}

func TestOneLongTrajectoryIsSplitInBlocks(t *testing.T) {
	n := buildNeighbours(t, episodesOf(1, func(int) int { return 5000 }), func(*NeighbourOptions) {})
	if n.GroupKind != "block" || len(n.HeldOut) == 0 || n.HeldOut[63]-n.HeldOut[0] != 63 || n.Warnings[0].Code != "few-episodes" {
		t.Errorf("%s, with warnings %v", n.Summary(), n.Warnings)
	}
}

func TestNeighboursDifferInOneUnit(t *testing.T) {
	table := episodesOf(200, uneven)
	for _, unit := range []string{"row", "episode"} {
		n := buildNeighbours(t, table, func(o *NeighbourOptions) { o.Unit, o.Repeats, o.Sizes = unit, 2, []int{100, 400} })
		if len(n.List) != 3*2*31 {
			t.Fatalf("%d neighbours", len(n.List))
		}
		for _, neighbour := range n.List {
			base, rows := n.Training[:neighbour.Size], n.Rows(neighbour)
			only := func(these, those []int32) []int32 {
				return slices.DeleteFunc(slices.Clone(these), func(row int32) bool { return slices.Contains(those, row) })
			}
			removed, added := only(base, rows), only(rows, base)
			for _, part := range [][]int32{removed, added} {
				want, episode := 1, table.Episode[part[0]]
				if unit == "episode" {
					want = uneven(int(episode))
				}
				if len(part) != want || table.Episode[part[len(part)-1]] != episode {
					t.Fatalf("%s: %+v removes %v and adds %v", unit, neighbour, removed, added)
				}
			}
			if !slices.Contains(n.HeldOut, added[0]) {
				t.Fatalf("%+v takes its replacement from training", neighbour)
			}
		}
	}
}

func TestNeighboursSurviveTheirFiles(t *testing.T) {
	for _, holdout := range []float64{0, 0.3} {
		n, dir := buildNeighbours(t, episodesOf(90, uneven), func(o *NeighbourOptions) { o.Holdout = holdout }), t.TempDir()
		if err := n.Write(dir); err != nil {
			t.Fatal(err)
		}
		if read, err := ReadNeighbours(dir); err != nil || !reflect.DeepEqual(read, n) {
			t.Errorf("holdout %v: the stored neighbours differ (%v)", holdout, err)
		}
	}
}

func TestLabels(t *testing.T) {
	want := []string{"-3", "2", "10", "20.5", "bin 2", "bin 10", "keep"}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, CompareLabels); !slices.Equal(got, want) {
		t.Errorf("sorted as %q", got)
	}
	if got := MatchLabels([]string{"3.0", "'=x", "b", "9007199254740993"}, []string{"=x", "3", "9007199254740992"}); !slices.Equal(got, []int{1, 0, -1, -1}) {
		t.Errorf("matched as %v", got)
	}
}
