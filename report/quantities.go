package report

import (
	"maps"
	"slices"

	"ballast/analyze"
	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

// entry is a quantity's name in results.json and in words.
type entry struct{ name, meaning string }

// topic is a group of rows in the table of quantities.
type topic struct {
	title   string
	entries []entry
}

// topics orders the quantities that the report knows. A true value follows the
// estimate that it judges.
func (r run) topics() []topic {
	return []topic{
		{"*{Error}" + when(r.Training.Projected, "   ζ is not a table, so the training error is a lower bound."), []entry{
			{"empirical_msbe", "Training error"},
			{"heldout_msbe", "Held-out error"},
			{"true_msbe", "True error"},
			{"true_risk", "True value of the objective"},
			{"generalization_gap", "Generalization gap, mean"},
			{"true_generalization_gap", "True gap, on this log"},
			{"excess_risk", "Excess risk"},
			{"true_excess_risk", "True excess risk"},
		}},
		{"*{Parts of the error}", []entry{
			{"optimization_error", "Optimisation error"},
			{"optimization_error_q", "Distance of $Q$ from optimum"},
			{"dual_gap", "Dual gap"},
			{"sampling_error", "Sampling error"},
			{"approximation_error", "Approximation error"},
			{"target_error", "Target error (a setting)"},
			{"n_needed", "Transitions needed for it"},
		}},
		{"*{Certificates}", []entry{
			{"msbe_certificate", "Ceiling on the error"},
			{"policy_loss_certificate", "Ceiling on the policy’s loss"},
		}},
		{"*{Stability}   " + r.verdict().onStability, []entry{
			{"stability", "Change in the parameters, ε"},
			{"stability_scaled", "ε in the bounds’ coordinates"},
			{"stability_q", "Change in $Q$ (RMS)"},
			{"stability_policy", "Change in the policy"},
			{"stability_slope", "Slope of log ε in log $n$"},
		}},
		{"*{Influence}", []entry{
			{"influence_correlation", "Correlation with retraining"},
			{"influence_ratio", "Predicted over retrained"},
		}},
		{"*{Constants}   Their range is that along the path, not a confidence interval.", []entry{
			{"L", "Smoothness $L$"},
			{"rho", "Concavity ρ"},
			{"mu_pl", "Polyak–Łojasiewicz μ_{PL}"},
			{"mu_qg", "Quadratic growth μ_{QG}"},
			{"G", "Gradient bound $G$"},
		}},
		{"*{The paper’s account of training}", []entry{
			{"lyapunov", "Lyapunov potential Ψ"},
			{"lyapunov_alpha", "Weight α of the dual gap"},
			{"lemma2_d1", "Lemma 2’s $d$_{1}, fitted"},
			{"lemma2_d2", "Lemma 2’s $d$_{2}, fitted"},
			{"weak_pd_risk", "Weak primal–dual risk"},
			{"ntk_eigenvalue", "Tangent-kernel eigenvalue"},
			{"distance_from_start", "Distance from the start"},
		}},
		{"*{The paper’s bounds}   They are not guarantees" + when(r.Training.Projected, ", and concern the projected risk") +
			". " + r.verdict().headline + ".", []entry{
			{"stability_bound", "Bound on ε"},
			{"stability_bound_minibatch", "Bound on ε, minibatch form"},
			{"stability_bound_eq22", "Bound on ε, equation 22"},
			{"stability_bound_eq23", "Bound on ε, equation 23"},
			{"corollary4_exponent", "Corollary 4’s exponent"},
			{"sensitivity_bound", "Lemma 12’s sensitivity bound"},
			{"sensitivity", "Sensitivity, by re-solving"},
			{"generalization_bound", "Gap bound, measured ε"},
			{"generalization_bound_theorem3", "Gap bound, Theorem 3’s ε"},
			{"weak_pd_gap_bound", "Weak primal–dual gap bound"},
			{"excess_risk_bound", "Excess-risk bound"},
			{"theorem7_missing_term", "Term that Theorem 7 omits"},
		}},
		{"*{Policy}", []entry{
			{"policy_value", "Value of the policy"},
			{"policy_value_fqe", "By fitted $Q$ evaluation"},
			{"policy_value_dr", "By doubly robust weighting"},
			{"true_policy_value", "True value of the policy"},
			{"behaviour_value", "Value of the logged policy"},
			{"true_behaviour_value", "Its true value"},
			{"baseline_value", "Value of the baseline"},
			{"policy_improvement", "Improvement"},
			{"true_policy_improvement", "True improvement"},
			{"effective_sample_size", "Effective episodes"},
			{"low_propensity_share", "Choices of low propensity"},
			{"unseen_weight", "Weight of unseen states"},
		}},
	}
}

func (r run) quantitiesSection() section { return r.table(r.topics()) }

// table lists every quantity, those of the topics first.
func (r quantities) table(topics []topic) section {
	table := page.Table{Columns: []page.Column{
		{Title: "Quantity", Share: 0.25},
		{Title: "Name in results.json", Share: 0.265, Muted: true},
		{Title: "Value", Share: 0.125, Align: typeset.Right},
		{Title: "Interval or range", Share: 0.255, Align: typeset.Right},
		{Title: "Kind", Share: 0.105},
	}}
	unlisted := maps.Clone(r)
	addGroup := func(t topic) {
		group := page.RowGroup{Title: t.title}
		for _, e := range t.entries {
			if _, ok := unlisted[e.name]; ok {
				group.Rows = append(group.Rows, r.quantityRow(e))
				delete(unlisted, e.name)
			}
		}
		if len(group.Rows) > 0 {
			table.Groups = append(table.Groups, group)
		}
	}
	for _, t := range topics {
		addGroup(t)
	}
	others := topic{title: "*{Other quantities}"}
	for _, name := range slices.Sorted(maps.Keys(unlisted)) {
		others.entries = append(others.entries, entry{name, typeset.Label(name)})
	}
	addGroup(others)

	s := section{heading: "Every quantity", paragraphs: []string{"The results hold no quantities."}}
	if len(table.Groups) > 0 {
		s.tables = []page.Table{table}
		s.paragraphs = []string{"The kind says what a number is worth. An *{exact} value is computed. An *{estimate} is " +
			"measured, and its interval is a 95% one unless its note or heading says otherwise. A *{certificate} holds with a " +
			"stated probability. A *{paper} value is a theorem’s formula on estimated constants."}
	}
	return s
}

func (r quantities) quantityRow(e entry) page.Row {
	value, interval := "none", ""
	if v, ok := r.value(e.name); ok {
		value = "*{" + typeset.Number(v) + "}"
		if e.name == "row_guarantee" { // the one certificate that is a floor
			value = "*{" + roundedDown(v) + "}"
		} else if r[e.name].Kind == analyze.Certificate {
			value = "*{" + r.ceiling(e.name) + "}"
		}
	}
	if low, high, ok := r.interval(e.name); ok {
		interval = typeset.Number(low) + " to " + typeset.Number(high)
	}
	kind := typeset.Prose(string(r[e.name].Kind))
	return page.Row{Cells: []string{e.meaning, typeset.Label(e.name), value, interval, kind}, Note: r.note(e.name)}
}
