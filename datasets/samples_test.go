package datasets

import (
	"reflect"
	"testing"
)

func TestSamplesAreVisitsInOrderAndSurviveStorage(t *testing.T) {
	// Pair (0, 0) has the even rows, (0, 1) the odd ones but the last, and (1, 0) that one.
	table := &Table{States: []string{"a", "b"}, Actions: []string{"x", "y"}}
	for row := range 22 {
		table.State, table.Action = append(table.State, 0), append(table.Action, int32(row%2))
	}
	table.State[21], table.Action[21] = 1, 0
	s, err := BuildSamples(table, ByPair, 2, DefaultNeighbourOptions())
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(s.Cells, []Cell{{0, 0, 11}, {0, 1, 10}}) || !reflect.DeepEqual(s.LeftOut, []Cell{{1, 0, 1}}) ||
		s.N() != 8 || s.Visits[0][3] != 6 || s.Visits[1][3] != 7 || len(s.Swaps) != autoNeighbours {
		t.Errorf("got %+v", s)
	}
	for _, swap := range s.Swaps {
		if swap.Index >= 8 || swap.Replacement < 8 || swap.Replacement >= 10 {
			t.Errorf("%+v does not put a spare sample in place of a training one", swap)
		}
	}
	dir := t.TempDir()
	if err = s.Write(dir); err != nil {
		t.Fatal(err)
	}
	if read, err := ReadSamples(dir); err != nil || !reflect.DeepEqual(read, s) {
		t.Errorf("read back %+v (%v)", read, err)
	}
	if _, err = BuildSamples(table, ByPair, 12, DefaultNeighbourOptions()); err == nil {
		t.Error("a minimum count that leaves no cell was accepted")
	}
}
