package analyze

import (
	"context"
	"fmt"
)

// outsideTheorem is why Adam has none of the results that follow SGDA's steps.
// Those that take the measured stability hold for any algorithm.
const outsideTheorem = "Adam is outside the theorem, which is proved for plain SGDA steps only. Set train.solver to sgda to have it."

func (a *analysis) usedAdam() bool { return a.Training.Options.Solver == "adam" }

// need returns the values of some quantities, or else why one is missing or 0.
func (a *analysis) need(names ...string) (values []float64, why string) {
	for _, name := range names {
		value, known := a.value(name)
		if !known {
			return nil, fmt.Sprintf("%s So %s is unknown, and with it this number.", a.results.Quantities[name].Note, name)
		}
		if value <= 0 && name != "G" && name != "stability_scaled" {
			return nil, fmt.Sprintf("%s With %s at 0, this number is infinite.", a.results.Quantities[name].Note, name)
		}
		values = append(values, value)
	}
	return values, ""
}

// bounds evaluates the paper's theorems on the measured constants.
func (a *analysis) bounds(context.Context) error {
	caveat := " A formula on estimated constants, not a guarantee."
	if a.results.Training.Projected {
		caveat += " It concerns the part of the residual that ζ can see."
	}
	if values, why := a.need("L", "rho", "G", "stability_scaled"); why != "" {
		a.set("generalization_bound", Paper.Missing(why))
		a.set("excess_risk_bound", Paper.Missing(why))
		a.set("weak_pd_gap_bound", Paper.Missing(why))
	} else {
		c, stability := Constants{L: values[0], Rho: values[1], G: values[2]}, values[3]
		independence := ""
		if a.Neighbours.Unit == "row" && len(a.Table.Episodes) < a.Table.Len() {
			independence = " The lemma takes rows as independent; neighbours.unit: episode avoids that."
		}
		a.set("generalization_bound", Paper.Of(c.GeneralizationBound(stability),
			"Lemma 5 and Theorem 6 with the measured stability: (1 + L/ρ)·G·ε bounds the expected gap."+caveat+independence))
		a.set("weak_pd_gap_bound", Paper.Of(c.WeakGapBound(stability),
			"Lemma 5's G·ε, on the gap in weak primal-dual risk. It means nothing where that risk is infinite."))
		left, _ := a.value("optimization_error")
		a.set("excess_risk_bound", Paper.Of(c.ExcessRiskBound(stability, left),
			"Theorem 7: the generalization bound plus the measured optimisation error. The theorem omits a term of order 1/n."+caveat))
	}
	a.stabilityBounds(caveat)
	return nil
}

func (a *analysis) stabilityBounds(caveat string) {
	values, why := a.need("L", "rho", "mu_pl", "mu_qg", "G")
	withoutTheorem3 := func(why string) {
		for _, name := range []string{"stability_bound", "stability_bound_minibatch", "generalization_bound_theorem3",
			"stability_bound_eq22", "stability_bound_eq23", "corollary4_exponent"} {
			a.set(name, Paper.Missing(why))
		}
	}
	if why != "" {
		a.set("sensitivity_bound", Paper.Missing(why))
		if a.usedAdam() {
			why = outsideTheorem
		}
		withoutTheorem3(why)
		return
	}
	o := a.Training.Options
	theorem := StabilityTheorem{
		Constants: Constants{values[0], values[1], values[2], values[3], values[4]},
		CVar:      a.options.CVar, StepSize: o.StepSize(), Steps: o.Steps, N: a.results.N,
	}
	theorem.Alpha = theorem.SmallestAlpha()
	theorem.Psi0 = a.excess(a.path[0]) + theorem.Alpha*a.path[0].dualGap
	a.set("sensitivity_bound", Paper.Of(theorem.sensitivity()/float64(theorem.N),
		"Lemma 12, on how far one replaced row moves the exact saddle point."+caveat))
	if a.usedAdam() {
		withoutTheorem3(outsideTheorem)
		return
	}

	bound, note := theorem.Limit(), "The limit of Theorem 3 as training goes on, since the exact solver takes no steps."
	if !a.solvedExactly() {
		bound, note = theorem.Bound(1), fmt.Sprintf("Theorem 3 as printed, with C_var = %g. Its proof has gaps.", theorem.CVar)
		if !theorem.StepsAllowed() {
			note += " The first steps are larger than its condition (S1) allows."
		}
		a.set("stability_bound_minibatch", Paper.Of(theorem.Bound(o.Batch), "Theorem 3 with the variance divided by the batch size."))
		a.variantsOfTheorem3(theorem)
	}
	if a.Neighbours.Unit == "episode" {
		note += " It is for one row replaced, while the measured stability is for an episode."
	}
	a.set("stability_bound", Paper.Of(bound, note+caveat))
	a.set("generalization_bound_theorem3", Paper.Of(theorem.GeneralizationBound(bound), "Theorem 6 with Theorem 3's bound for the stability."+caveat))
}

func (a *analysis) variantsOfTheorem3(theorem StabilityTheorem) {
	a.set("stability_bound_eq22", Paper.Of(theorem.Equation22(), fmt.Sprintf(
		"What the proof of Theorem 3 arrives at. Both leave out a term of %.2g under the square root.", theorem.DroppedTerm())))
	o := a.Training.Options
	if o.Schedule != "harmonic" {
		a.set("stability_bound_eq23", Paper.Missing("It is stated for the harmonic schedule only."))
		a.set("corollary4_exponent", Paper.Missing("It is stated for the harmonic schedule only."))
		return
	}
	a.set("corollary4_exponent", Paper.Of(min(0.5, 3*theorem.contraction()*o.C1/8),
		"Corollary 4: the bound's first term falls as T to minus this power, min(1/2, 3·c·c1/8)."))
	if bound, stated := theorem.Equation23(o.C1, o.C2); stated {
		a.set("stability_bound_eq23", Paper.Of(bound, "The closed form of eq. 22, as printed. It can fall below eq. 22, which it should bound."))
	} else {
		a.set("stability_bound_eq23", Paper.Missing("It is stated only for a c1 below min(1/(2κ), 2/c), and this run's is larger."))
	}
}
