package figures

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"ballast/datasets"
	"ballast/report"
	"ballast/train"
)

// doubleSampling is figure 5.
func doubleSampling(l *lab, d *drawing) error {
	// The true MSBE of each objective's minimiser.
	type trial struct{ TD, Saddle float64 }
	const fixedSize, fixedNoise, slight = 30_000, 0.3, 0.04
	logs := by(l, 5, 10, 50)
	var td, saddle [2]series
	var limits [2][]float64
	measure := func(panel int, x, noise float64, n int) error {
		s := newSetup("tabular", "exact", n)
		s.Process.Fixed = 1 - noise
		p, err := l.population(s)
		if err != nil {
			return err
		}
		limit, err := minimiseTD(p.objective, p.table, p.rows, p.weights, p.best, s.Training.Discount)
		if err != nil {
			return err
		}
		trials, err := repeat(l, fmt.Sprintf("td-%g-%d", noise, n), s, logs, func(seed uint64) (trial, error) {
			solved, err := l.run(s, seed)
			if err != nil {
				return trial{}, err
			}
			objective, _, err := solved.risk()
			if err != nil {
				return trial{}, err
			}
			rows, weights := distinctRows(solved.Table)
			biased, err := minimiseTD(objective, solved.Table, rows, weights, solved.final(), s.Training.Discount)
			return trial{p.excess(biased), p.excess(solved.final())}, err
		})
		td[panel].add(x, mean(trials, func(t trial) float64 { return t.TD }))
		saddle[panel].add(x, mean(trials, func(t trial) float64 { return t.Saddle }))
		limits[panel] = append(limits[panel], p.excess(limit))
		return err
	}
	for _, noise := range by(l, []float64{0.01, 0.04, 0.3}, []float64{0.005, 0.01, 0.02, 0.04, 0.1, 0.3, 1}, []float64{0.005, 0.01, 0.02, 0.04, 0.1, 0.3, 1}) {
		if err := measure(0, noise, noise, fixedSize); err != nil {
			return err
		}
	}
	for _, n := range by(l, []int{3000, 30_000}, []int{1000, 3000, 10_000, 30_000, 100_000}, []int{1000, 3000, 10_000, 30_000, 100_000}) {
		if err := measure(1, float64(n), fixedNoise, n); err != nil {
			return err
		}
	}

	y := report.Axis{Label: "True MSBE"}
	byNoise := report.Panel{Title: "More noise, $n$ = " + whole(fixedSize), X: report.Axis{Label: "Chance $p$ of a random next state"}, Y: y}
	bySize := report.Panel{Title: fmt.Sprint("More data, $p$ = ", fixedNoise), X: sizeAxis, Y: y}
	quiet, last := saddle[0].fitWithin(0, slight), len(td[1].x)-1
	d.Caption = fmt.Sprintf("The double-sampling bias: the true mean squared Bellman error of the tabular $Q$ that minimises the mean squared TD error, and of the saddle point. "+
		"The next state is fixed, or with chance $p$ drawn from %s; %d logs a point. TD minimisation also shrinks the target's variance, which is of order $p$. "+
		"The dotted line is its minimiser in the population. Predictions are limits, as $p$ → 0 and $n$ → ∞. "+
		"(a) For $p$ ≤ %g, TD minimisation has slope %s; the saddle point, %s. "+
		"(b) TD minimisation has slope %s; the saddle point, %s. At $n$ = %s the errors are %s and %s.%s",
		randomMDPWords, logs, slight,
		d.show(&byNoise, "TD", 1, td[0].fitWithin(0, slight), "TD, in slight noise", 2), d.show(&byNoise, "Saddle", 0, quiet, "saddle, in slight noise", 1),
		d.show(&bySize, "TD", 1, td[1].fit(), "TD, in n", 0), d.show(&bySize, "Saddle", 0, saddle[1].fit(), "saddle, in n", -1),
		report.Number(td[1].x[last]), report.Stated(td[1].y[last]), report.Stated(saddle[1].y[last]), howToRead)
	for i, panel := range []*report.Panel{&byNoise, &bySize} {
		panel.Curves = append(panel.Curves, line("TD, $n$ = ∞", report.Predicted, 2, td[i].x, limits[i]))
	}
	guide(&byNoise, "Slope 1", report.Bound, quiet, 1, 0.3)
	guide(&bySize, "$n$^{−1}", report.Bound, saddle[1].fit(), -1, 0.3)
	d.Panels = []report.Panel{byNoise, bySize}
	return nil
}

// distinctRows returns one of each kind of row, and how many there are of it.
func distinctRows(t *datasets.Table) (rows []int32, counts []float64) {
	type kind struct {
		state, action, next int32
		reward              float64
	}
	places := map[kind]int{}
	for row := range t.Len() {
		k := kind{t.State[row], t.Action[row], t.NextState[row], t.Reward[row]}
		if _, seen := places[k]; !seen {
			places[k], rows, counts = len(rows), append(rows, int32(row)), append(counts, 0)
		}
		counts[places[k]]++
	}
	return rows, counts
}

// minimiseTD minimises the mean of δ² over a tabular Q, by Gauss-Newton steps
// with ∇δ = β·π(·|s′) − e(s,a). No row may be terminal.
func minimiseTD(o *train.Objective, t *datasets.Table, rows []int32, weights []float64, at train.Point, discount float64) (train.Point, error) {
	risk, actions := o.On(rows, weights), len(t.Actions)
	for range 1000 {
		_, policy := o.Tabulate(at.W)
		jacobian, residuals := mat.NewDense(len(rows), len(at.W), nil), o.TDErrors(at, rows)
		for i, row := range rows {
			root, slopes, next := math.Sqrt(weights[i]), jacobian.RawRowView(i), int(t.NextState[row])*actions
			for pair := next; pair < next+actions; pair++ {
				slopes[pair] = root * discount * policy[pair]
			}
			slopes[int(t.State[row])*actions+int(t.Action[row])] -= root
			residuals[i] *= root
		}
		var step mat.VecDense
		if err := step.SolveVec(jacobian, mat.NewVecDense(len(rows), residuals)); err != nil {
			return at, fmt.Errorf("minimising the TD error: %w", err)
		}
		before, trial := risk.MeanSquaredTD(at), train.Point{W: slices.Clone(at.W), V: at.V}
		for size := 1.0; risk.MeanSquaredTD(trial) >= before; size /= 2 {
			if size*mat.Norm(&step, math.Inf(1)) < 1e-8 {
				return at, nil
			}
			for pair := range trial.W {
				trial.W[pair] = at.W[pair] - size*step.AtVec(pair)
			}
		}
		at = trial
	}
	return at, errors.New("minimising the TD error: the steps did not settle")
}
