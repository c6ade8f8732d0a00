package train

import (
	"math"
	"testing"

	"ballast/datasets"
)

// maskedLoop is one state with the rewards 0 and 1. After half of each action's
// rows only the first is allowed, so with V₂ = log(exp Q₀ + exp Q₁) and Q₁ = Q₀ + 1,
// Q₀ = β(Q₀ + V₂)/2 = β·log(1 + e)/(2(1 − β)).
func maskedLoop(continuous bool) *datasets.Table {
	table := loop(2, false, 0, 1)
	table.Masks, table.Mask = []bool{true, true, true, false}, make([]int32, table.Len())
	for row := range table.Len() {
		table.NextMask = append(table.NextMask, int32(row/2%2))
	}
	if continuous {
		table.States, table.State, table.NextState = nil, nil, nil
		table.Features, table.Vector, table.NextVector = make([]datasets.Feature, 1), make([]float64, table.Len()), make([]float64, table.Len())
	}
	return table
}

func TestEverySolverHonoursMasksInV(t *testing.T) {
	want := 0.5 * math.Log(1+math.E)
	for _, model := range []string{"tabular", "linear", "mlp"} {
		for _, solver := range []string{"exact", "sgda", "adam"} {
			if model == "mlp" && solver == "exact" {
				continue
			}
			table := maskedLoop(model == "linear")
			result := fit(t, table, func(o *Options) {
				if o.Model, o.Solver, o.Hidden, o.Discount = model, solver, []int{4}, 0.5; solver != "exact" {
					o.Steps = 3000
				}
			})
			q, _ := must(result.Objective(table, firstRows(12))).AtRows(result.Runs[0].Final.W, []int32{0})
			// Without masks Q₀ would be twice as much.
			if tolerance := map[bool]float64{true: 1e-9, false: 0.05}[solver == "exact"]; !(math.Abs(q[0]-want) < tolerance && math.Abs(q[1]-want-1) < tolerance) {
				t.Errorf("%s, %s: Q = %v, want %.4f and one more", model, solver, q, want)
			}
		}
	}
}

// A neighbour's Q₀ solves Q₀ = β(Q₀ + p₀·log(1 + exp(Q₁ − Q₀))), and Q₁ likewise,
// where p is the share of the action's own rows that allow both.
func TestNeighboursCarryTheirMasks(t *testing.T) {
	table, o := maskedLoop(false), DefaultOptions()
	o.Solver = "exact"
	n := neighboursOf(t, table, 8)
	result := must(Fit(t.Context(), table, n, o))
	for _, run := range result.Runs[1:] {
		var both, rows, q [2]float64
		for _, row := range n.Rows(n.List[run.Neighbour]) {
			both[row%2], rows[row%2] = both[row%2]+float64(1-table.NextMask[row]), rows[row%2]+1
		}
		for range 400 {
			gain := math.Log(1 + math.Exp(q[1]-q[0]))
			q = [2]float64{0.9 * (q[0] + both[0]/rows[0]*gain), 1 + 0.9*(q[0]+both[1]/rows[1]*gain)}
		}
		if !(math.Abs(run.Final.W[0]-q[0]) < 1e-9 && math.Abs(run.Final.W[1]-q[1]) < 1e-9) {
			t.Errorf("neighbour %d: Q = %v, want %v", run.Neighbour, run.Final.W, q)
		}
	}
}

func TestAMaskThatLeavesNoActionTakesTheUnseenValue(t *testing.T) {
	for _, continuous := range []bool{false, true} {
		table, unseen := maskedLoop(continuous), 3.0
		table.Masks[2] = false
		result := fit(t, table, func(o *Options) { o.Solver, o.UnseenValue = "exact", &unseen })
		q, _ := must(result.Objective(table, firstRows(12))).AtRows(result.Runs[0].Final.W, []int32{0})
		if want := 0.45 * (unseen + math.Log(1+math.E)) / 0.55; !(math.Abs(q[0]-want) < 1e-9) {
			t.Errorf("continuous %t: Q₀ = %v, want %v", continuous, q[0], want)
		}
	}
}
