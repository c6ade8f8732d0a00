package analyze

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"

	"ballast/datasets"
	"ballast/train"
)

// reference is the part of train's reference file that concerns the analysis.
type reference struct {
	MDP struct {
		P [][][]float64
		R [][]float64
	}
	Data []struct {
		S, A, S2 int32
		R        float64
		Done     bool
	}
	Risks struct {
		Weights [][]float64
		Cases   []struct {
			Eta        float64
			Q          [][]float64
			UStatistic float64     `json:"u_statistic"`
			Residual   [][]float64 `json:"bellman_residual"`
			MSBE       float64     `json:"population_msbe"`
			MSTDE      float64     `json:"population_mstde"`
		}
	} `json:"d_risks"`
	Bounds struct {
		Cases []struct {
			Inputs  map[string]float64
			Outputs map[string]any
		}
	} `json:"e_bounds"`
}

func loadReference(t *testing.T) *reference {
	t.Helper()
	r := new(reference)
	data := must(os.ReadFile("../train/testdata/brm.json"))
	if err := json.Unmarshal(data, r); err != nil || len(r.Risks.Cases) != 4 || len(r.Bounds.Cases) != 4 {
		t.Fatal("reading the reference file:", err)
	}
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func agree(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-10+1e-9*math.Abs(want)) {
		t.Errorf("%s = %.15g, want %.15g", what, got, want)
	}
}

func TestReferenceRisks(t *testing.T) {
	r := loadReference(t)
	table := &datasets.Table{States: []string{"0", "1", "2", "3"}, Actions: []string{"0", "1"}}
	var rows []int32
	for i, row := range r.Data {
		rows, table.Terminal = append(rows, int32(i)), append(table.Terminal, row.Done)
		table.State, table.Action = append(table.State, row.S), append(table.Action, row.A)
		table.Reward, table.NextState = append(table.Reward, row.R), append(table.NextState, row.S2)
	}
	model := &datasets.Model{States: table.States, Actions: table.Actions, Terminal: []bool{false, false, false, true}}
	for pair, successors := range slices.Concat(r.MDP.P...) {
		model.Outcomes = append(model.Outcomes, nil)
		for next, probability := range successors {
			model.Outcomes[pair] = append(model.Outcomes[pair], datasets.Outcome{Next: next, Probability: probability, Reward: r.MDP.R[pair/2][pair%2]})
		}
	}
	for _, c := range r.Risks.Cases {
		training := &train.Result{Options: train.Options{Model: "tabular", DualModel: "tabular", Loss: "paper", Discount: 0.9, Temperature: c.Eta}}
		objective, point := must(training.Objective(table, rows)), train.Point{W: slices.Concat(c.Q...), V: make([]float64, 8)}
		var units [][]visit // each row is its own
		for i, td := range objective.TDErrors(point, rows) {
			units = append(units, []visit{{int(2*table.State[i] + table.Action[i]), cellSums{sum: td, count: 1}}})
		}
		value, _, _ := uStatistic(units, 8)
		agree(t, "U-statistic", value, c.UStatistic)

		p := must(matchModel(table, model))
		p.tabulate(table, slices.Concat(r.Risks.Weights...))
		extended, _, err := objective.Extend(p.table)
		if err != nil {
			t.Fatal(err)
		}
		agree(t, "population MSBE", p.msbe(extended, point), c.MSBE)
		agree(t, "population MSTDE", extended.On(p.rows, p.weights).MeanSquaredTD(point), c.MSTDE)
		residuals := make([]float64, 6)
		for i, td := range extended.TDErrors(point, p.rows) {
			state, action := p.table.State[i], p.table.Action[i]
			residuals[2*state+action] += td * p.weights[i] / r.Risks.Weights[state][action]
		}
		for pair, want := range slices.Concat(c.Residual...) {
			agree(t, "residual "+strconv.Itoa(pair), residuals[pair], want)
		}
	}
}

func TestReferenceBounds(t *testing.T) {
	for _, c := range loadReference(t).Bounds.Cases {
		in := c.Inputs
		theorem := StabilityTheorem{
			Constants: Constants{in["L"], in["rho"], in["mu_PL"], in["mu_QG"], in["G"]},
			Alpha:     in["alpha"], Psi0: in["Psi0"], CVar: in["C_var"], Steps: int64(in["T"]), N: int(in["n"]),
			StepSize: train.Options{Schedule: "harmonic", C1: in["c1"], C2: in["c2"]}.StepSize(),
		}
		rate, bound, measured, left := theorem.contraction(), theorem.Bound(1), in["eps_measured"], in["d1"]/(in["d2"]+in["T"])
		stepSum, theorem3Kernel := theorem.kernel(3 * rate / 4)
		_, proofKernel := theorem.kernel(rate / 2)
		_, coupledKernel := theorem.kernel(2 * theorem.kappa())
		closedForm, stated := theorem.Equation23(in["c1"], in["c2"])
		got := map[string]any{
			"alpha": theorem.Alpha, "c": rate, "kappa": theorem.kappa(), "sum_eta": stepSum,
			"kernel_3c4": theorem3Kernel, "kernel_c2": proofKernel, "kernel_2kappa": coupledKernel,
			"C_dist": theorem.distanceFactor(), "Cprime_var": theorem.varianceFactor(), "S_sens": theorem.sensitivity(),
			"C_hit": theorem.hitFactor(), "Cprime_hit": theorem.Limit() * in["n"], "S1_holds": theorem.StepsAllowed(),
			"theorem3_opt_term": bound - theorem.Limit(), "theorem3": bound, "eq22": theorem.Equation22(),
			"eq23_valid": stated, "star_floor_b2_over_c2": theorem.DroppedTerm(),
			"lemma5_primal_measured": theorem.GeneralizationBound(measured), "lemma5_weak_pd_measured": theorem.WeakGapBound(measured),
			"lemma5_primal_theorem3": theorem.GeneralizationBound(bound), "lemma5_weak_pd_theorem3": theorem.WeakGapBound(bound),
			"theorem7_measured": theorem.ExcessRiskBound(measured, left), "theorem7_theorem3": theorem.ExcessRiskBound(bound, left),
		}
		if stated {
			got["eq23"] = closedForm
		}
		for name, want := range c.Outputs {
			if value, isNumber := got[name].(float64); isNumber && want != nil {
				agree(t, name, value, want.(float64))
			} else if got[name] != want {
				t.Errorf("%s = %v, want %v", name, got[name], want)
			}
		}
	}
}

func TestLongKernelsMatchThePlainSum(t *testing.T) {
	theorem := StabilityTheorem{StepSize: train.Options{Schedule: "harmonic", C1: 3000, C2: 2e4}.StepSize(), Steps: 2_000_000}
	const rate = 4e-4
	var want, later float64
	for step := theorem.Steps - 1; step >= 0; step-- {
		size := theorem.StepSize(step)
		want += size * size * math.Exp(-rate*later)
		later += size
	}
	stepSum, kernel := theorem.kernel(rate)
	agree(t, "sum of steps", stepSum, later)
	agree(t, "kernel", kernel, want)
}
