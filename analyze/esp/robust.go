package esp

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"ballast/analyze"
	"ballast/analyze/internal/moments"
	"ballast/train/saddle"
)

// Robust is the worst-scenario fit, beside ordinary least squares on all rows.
type Robust struct {
	Scenarios    []Scenario    `json:"scenarios"`
	Coefficients []Coefficient `json:"coefficients"`
}

// Scenario holds a scenario's weight in the robust fit, and its mean squared
// error under each fit.
type Scenario struct {
	Label       string  `json:"label"`
	Count       int     `json:"count"`
	Weight      float64 `json:"weight"`
	Error       float64 `json:"error"`
	PooledError float64 `json:"pooled_error"`
}

// Coefficient is a feature's, in each fit.
type Coefficient struct {
	Feature string  `json:"feature"`
	Robust  float64 `json:"robust"`
	Pooled  float64 `json:"pooled"`
}

const crossFolds = 10

func (a *analysis) robust(ctx context.Context) error {
	problem, plugIn := a.Training.Problem.(*saddle.Robust), a.Training.PlugIn
	fit, errors, pooledErrors := new(Robust), problem.Errors(plugIn.X), problem.Errors(problem.Pooled())
	for i, cell := range a.Training.Samples.Cells {
		fit.Scenarios = append(fit.Scenarios, Scenario{a.Table.Actions[cell.Action], cell.Count, plugIn.Y[i], errors[i], pooledErrors[i]})
	}
	names, coefficients := problem.Coefficients(plugIn.X)
	_, pooled := problem.Coefficients(problem.Pooled())
	for j, name := range names {
		fit.Coefficients = append(fit.Coefficients, Coefficient{name, coefficients[j], pooled[j]})
	}
	a.results.Robust = fit
	a.set("value", analyze.Exact.Of(slices.Max(errors), "The worst scenario's mean squared error under the robust fit, on the rows that it was fitted to. Expect more on new rows."))
	a.set("pooled_value", analyze.Exact.Of(slices.Max(pooledErrors), "The same for ordinary least squares on all the rows."))
	a.results.Verdict = fmt.Sprintf("On this log the worst scenario's mean squared error is %.4g, against %.4g for ordinary least squares.", slices.Max(errors), slices.Max(pooledErrors))
	if err := a.crossValidate(ctx, problem); err != nil {
		return err
	}
	if a.truth != nil {
		a.set("true_value", analyze.Exact.Of(problem.Unit()*max(0, slices.Max(problem.Gradient(a.truth.Mean, plugIn.Point).Y)), "The robust fit's worst mean squared error in the known model."))
		a.set("true_gap", analyze.Exact.Of(problem.Unit()*problem.Gap(a.truth.Mean, plugIn.Point),
			"The duality gap of the robust fit and its scenario weights in the known model. No fit has a worst error lower by more."))
	}
	bounds := a.robustBounds(problem)
	a.markLoose(slices.Max(errors), "the worst scenario's whole error")
	return a.generalization(ctx, problem.Unit(), bounds)
}

// crossValidate scores each row by fits that did not see it.
func (a *analysis) crossValidate(ctx context.Context, problem *saddle.Robust) error {
	const fewestRows = 5
	samples := a.Training.Samples
	if rarest := samples.Rarest(); rarest.Count < fewestRows {
		why := fmt.Sprintf("Holding rows out takes %d of each scenario, and %q has %d.", fewestRows, a.Table.Actions[rarest.Action], rarest.Count)
		a.set("heldout_value", analyze.Estimate.Missing(why))
		a.set("heldout_pooled_value", analyze.Estimate.Missing(why))
		a.results.Verdict += " There are too few rows to say how either does on new ones."
		return nil
	}
	m, random := len(samples.Visits), rand.New(rand.NewPCG(a.options.Seed, crossFolds))
	places, robust, pooled := make([][]int, m), make([][]float64, m), make([][]float64, m)
	for cell, rows := range samples.Visits {
		places[cell] = random.Perm(len(rows))
	}
	for fold := range crossFolds {
		if err := ctx.Err(); err != nil {
			return err
		}
		kept, held := make([][]int32, m), make([][]int32, m)
		for cell, rows := range samples.Visits {
			for k, row := range rows {
				if places[cell][k]%crossFolds == fold {
					held[cell] = append(held[cell], row)
				} else {
					kept[cell] = append(kept[cell], row)
				}
			}
		}
		x, pooledX, err := problem.Refit(kept)
		if err != nil {
			return fmt.Errorf("refitting without a fold: %w", err)
		}
		for cell, rows := range held {
			for _, row := range rows {
				robust[cell], pooled[cell] = append(robust[cell], problem.SquaredError(x, row)), append(pooled[cell], problem.SquaredError(pooledX, row))
			}
		}
	}
	ours := largestMean(robust, fmt.Sprintf("The robust fit's worst mean squared error on new rows, by %d-fold cross-validation within each scenario. It assumes independent rows.", crossFolds))
	theirs := largestMean(pooled, "The same for ordinary least squares.")
	a.set("heldout_value", ours)
	a.set("heldout_pooled_value", theirs)
	if ours.Value == nil || theirs.Value == nil {
		return nil
	}
	switch a.results.Verdict += fmt.Sprintf(" On new rows expect %.4g (95%% interval %.4g to %.4g)", *ours.Value, *ours.Low, *ours.High); {
	case max(*ours.High, *theirs.High) <= 1e-24*problem.Unit():
		a.results.Verdict += ": both fits are exact, to rounding."
	case *ours.High < *theirs.Low:
		a.results.Verdict += fmt.Sprintf(", clearly below the %.4g of least squares.", *theirs.Value)
	case *ours.Low > *theirs.High:
		a.results.Verdict += fmt.Sprintf(", clearly above the %.4g of least squares: the robust fit has chased noise.", *theirs.Value)
	default:
		a.results.Verdict += fmt.Sprintf(", which overlaps the interval of least squares, at %.4g.", *theirs.Value)
	}
	return nil
}

// largestMean estimates the largest of the groups' means, on the log scale
// since squared errors are skewed. The upper end fails only if that of the truly
// worst group does. The lower end fails if any group's does, so they share its 2.5%.
func largestMean(groups [][]float64, note string) analyze.Quantity {
	var value, low, high float64
	for _, values := range groups {
		mean, standardError := moments.MeanAndError(values)
		if mean == 0 {
			continue
		}
		t := distuv.StudentsT{Sigma: 1, Nu: float64(len(values) - 1)}
		value = max(value, mean)
		low = max(low, mean*math.Exp(t.Quantile(0.025/float64(len(groups)))*standardError/mean))
		high = max(high, mean*math.Exp(t.Quantile(0.975)*standardError/mean))
	}
	return analyze.Estimated(value, low, high, note)
}

// robustBounds applies Lemma 3 on a ball that holds every solution well inside.
func (a *analysis) robustBounds(problem *saddle.Robust) func(n int) Bounds {
	radius := 2 * max(1, saddle.Euclidean.Dual(a.Training.PlugIn.X))
	for _, base := range a.Training.Bases {
		radius = max(radius, 2*saddle.Euclidean.Dual(base.X))
	}
	n, scenarios := a.results.N, float64(len(a.Training.Samples.Cells))
	lipschitz := problem.Lipschitz(n, radius)
	bounds := func(n int) Bounds {
		b, moduli := unbounded(), problem.Weights(n)
		largest := max(moduli.X*radius*radius/2, moduli.Y*math.Log(scenarios))
		if scenarios == 1 {
			moduli.Y = math.Inf(1)
		}
		b.WGM = Lemma3(n, moduli, lipschitz, largest)
		return b
	}
	a.set("radius", analyze.Exact.Of(radius, "Lemma 3 needs a bounded set. It is the ball of this radius about 0, in scaled units: twice the length of the longest fit, and at least 2."))
	a.set("wgm_bound", analyze.Paper.Of(problem.Unit()*bounds(n).WGM, fmt.Sprintf("Lemma 3, with the scaled coefficients confined to the ball of radius %.3g.", radius)+meanOverDatasets(n)))
	const why = "Theorems 1 to 3 need an objective that is strongly concave, and this one is linear in the scenario weights."
	a.set("sgm_bound", analyze.Paper.Missing(why))
	a.set("squared_distance_bound", analyze.Paper.Missing(why))
	return bounds
}
