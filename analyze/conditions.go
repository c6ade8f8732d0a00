package analyze

import (
	"context"
	"fmt"
)

const (
	met       = "met"
	estimated = "estimated"
	notMet    = "not met"
)

// conditions says how each of the paper's assumptions stands on this run.
func (a *analysis) conditions(context.Context) error {
	o := a.Training.Options
	add := func(name, title, status, why string, args ...any) {
		a.results.Conditions = append(a.results.Conditions, Condition{name, title, status, fmt.Sprintf(why, args...)})
	}
	// measured adds a condition that holds as far as its constant was seen to.
	measured := func(name, title, quantity, status, why string) {
		if value, known := a.value(quantity); known && (value > 0 || quantity == "G") {
			add(name, title, status, why, value)
		} else {
			add(name, title, notMet, "Not shown. %s", a.results.Quantities[quantity].Note)
		}
	}
	measured("C1", "Smoothness", "L", estimated, "The Hessian's norm reached %.3g at the points tried; it may be larger elsewhere.")
	measured("C2", "Polyak-Łojasiewicz inequality", "mu_pl", estimated, "It held with %.3g along the path; that is not shown for all parameters.")
	measured("C3", "Quadratic growth", "mu_qg", estimated, "It held with %.3g along the path; that is not shown for all parameters.")
	measured("C4", "Strong concavity in ζ", "rho", met, "The objective is quadratic in ζ, with ρ = %.3g on every part of ζ that the data move.")
	measured("C5", "Bounded gradients", "G", estimated, "The largest seen was %.3g; nothing confines the iterates or the data.")

	switch status := a.results.Convergence.Status; {
	case status == NotConverged:
		add("C6", "Convergence to a saddle point", notMet, "The run has not converged.")
	case a.solvedExactly():
		add("C6", "Convergence to a saddle point", met, "The exact solver found one for the data and each neighbour.")
	case status == Unverified:
		add("C6", "Convergence to a saddle point", estimated, "The run looks finished, but no saddle point is known to compare with.")
	default:
		add("C6", "Convergence to a saddle point", estimated, "The run ended close to the exact solver's; its neighbours are assumed to.")
	}

	values, why := a.need("L", "rho")
	switch {
	case a.solvedExactly():
		add("S1", "Small steps", met, "The exact solver takes no steps.")
	case a.usedAdam():
		add("S1", "Small steps", notMet, "%s", outsideTheorem)
	case why != "":
		add("S1", "Small steps", notMet, "Not shown. The limit min(1/(4L), 1/ρ) needs a positive ρ, and there is none.")
	default:
		theorem := StabilityTheorem{Constants: Constants{L: values[0], Rho: values[1]}, StepSize: o.StepSize()}
		status, side := estimated, "within"
		if !theorem.StepsAllowed() {
			status, side = notMet, "above"
		}
		add("S1", "Small steps", status, "The first step, %.3g, is %s min(1/(4L), 1/ρ) = %.3g.", theorem.StepSize(0), side, min(1/(4*values[0]), 1/values[1]))
	}
	add("S2", "Shared minibatches", met, "Neighbours share the start and every draw. That does not make dependent rows independent.")

	lone := 0
	for pair, count := range a.results.Coverage.Counts {
		lone += one(count == 1 && !a.results.Coverage.Masked[pair] && o.DualModel == "tabular")
	}
	if lone > 0 {
		add("S3", "The same constants for all neighbours", notMet, "%d pairs rest on one row, and without it ρ is 0.", lone)
	} else {
		add("S3", "The same constants for all neighbours", estimated, "They were measured on the base dataset, from which a neighbour differs by one %s.", a.Neighbours.Unit)
	}
	return nil
}
