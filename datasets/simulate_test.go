package datasets_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"testing"

	"ballast/datasets"
)

func TestSimulateFollowsTheModel(t *testing.T) {
	table := datasets.Simulate(mustLoadModel(t, jsonFile(t, corridorModel)), 4000, 6, 1)
	if !slices.Equal(table.States, []string{"=b", "a"}) || !slices.Equal(table.Actions, []string{"go", "wait"}) {
		t.Fatalf("labels are %q and %q", table.States, table.Actions)
	}
	// By state, then action, in the table's order.
	rewards, propensities := []float64{1, 0, 3, 2}, []float64{0.8, 0.2, 0.5, 0.5}
	var counts [4]float64
	terminals := 0.0
	for row := range table.Len() {
		pair := 2*table.State[row] + table.Action[row]
		counts[pair]++
		if table.Terminal[row] {
			terminals++
		}
		if table.Reward[row] != rewards[pair] || table.Propensity[row] != propensities[pair] || table.Terminal[row] != (table.NextState[row] < 0) {
			t.Fatalf("row %d does not come from the model", row)
		}
		if table.Step[row] > 5 || (table.Step[row] > 0 && table.State[row] != table.NextState[row-1]) {
			t.Fatalf("row %d does not continue its episode", row)
		}
	}
	if goes, ends := counts[0]/(counts[0]+counts[1]), terminals/counts[2]; math.Abs(goes-0.8) > 0.02 || math.Abs(ends-0.75) > 0.02 {
		t.Errorf("frequencies are %.3f and %.3f, want 0.8 and 0.75", goes, ends)
	}
}

func TestWriteSimulationMatchesTheTable(t *testing.T) {
	m := mustLoadModel(t, jsonFile(t, corridorModel))
	table := datasets.Simulate(m, 30, 4, 9)
	var log bytes.Buffer
	if err := datasets.WriteSimulation(&log, m, 30, 4, 9); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(&log).ReadAll()
	if err != nil || len(rows) != table.Len()+1 {
		t.Fatalf("%d rows for %d transitions: %v", len(rows), table.Len(), err)
	}
	cells, digit := []string{"'=b", "a"}, map[bool]int{true: 1}
	for i, row := range rows[1:] {
		next := "end"
		if !table.Terminal[i] {
			next = cells[table.NextState[i]]
		}
		want := fmt.Sprint([]any{
			table.Episode[i], table.Step[i], cells[table.State[i]], table.Actions[table.Action[i]], table.Reward[i],
			next, digit[table.Terminal[i]], digit[table.Step[i] == 3 && !table.Terminal[i]], table.Propensity[i],
		})
		if fmt.Sprint(row) != want {
			t.Fatalf("got %v, want %v", row, want)
		}
	}
}

func TestInventoryCoversEveryPair(t *testing.T) {
	table := datasets.Simulate(mustLoadModel(t, "inventory"), 200, 50, 1)
	counts := make([]int, 30)
	for row := range table.Len() {
		counts[3*table.State[row]+table.Action[row]]++
	}
	if slices.Min(counts) < 150 {
		t.Errorf("visits to each pair: %v", counts)
	}
}

// A random policy keeps the classic cart-pole up for about 22 steps.
func TestCartPoleEpisodeLength(t *testing.T) {
	table := datasets.SimulateCartPole(3000, 500, 1)
	if mean := float64(table.Len()) / 3000; math.Abs(mean-22.2) > 0.7 {
		t.Errorf("mean length %.2f", mean)
	}
	last := table.Len() - 1
	if !table.Terminal[last] || !slices.Equal(table.NextVector[4*last:], make([]float64, 4)) {
		t.Error("an episode does not end in a terminal transition with a zero successor")
	}
}
