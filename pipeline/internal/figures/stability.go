package figures

import (
	"fmt"

	"ballast/analyze"
	"ballast/report"
)

// stabilityBySize is figure 1.
func stabilityBySize(l *lab, d *drawing) error {
	type trial struct {
		Distance, Q float64
		Status      analyze.Status
	}
	sizes := by(l, []int{500, 4000}, []int{500, 1250, 3000, 7000}, []int{500, 1000, 2000, 4000, 8000})
	parameters := report.Panel{Title: "Parameters", X: sizeAxis, Y: report.Axis{Label: "Stability ε_{$T$}"}}
	values := report.Panel{Title: "Values", X: sizeAxis, Y: report.Axis{Label: "RMS change in $Q$"}}
	var findings report.Text
	var lowest [2]series
	for group, class := range []struct {
		model, label, words string
		logs, neighbours    int
		steps               int64
	}{
		{"tabular", "Tabular", "Tabular", by(l, 3, 6, 16), 7, by[int64](l, 2000, 80_000, 200_000)},
		{"linear", "Linear", "Linear in 5 features", by(l, 3, 5, 12), 7, by[int64](l, 2000, 45_000, 120_000)},
		{"mlp", "MLP", "MLP of 16 tanh units", by(l, 3, 5, 10), by(l, 3, 4, 5), by[int64](l, 500, 8000, 20_000)},
	} {
		var distance, change series
		var all []trial
		for _, n := range sizes {
			n = n * []int{10, 8, 12}[group] / 10 // staggered, so that no bar hides another
			s := newSetup(class.model, "sgda", n)
			s.Neighbours.Count, s.Training.Steps, s.Training.Hidden = class.neighbours, class.steps, []int{16}
			trials, err := repeat(l, fmt.Sprintf("stability-%s-%d", class.model, n), s, class.logs, func(seed uint64) (trial, error) {
				trained, err := l.run(s, seed)
				if err != nil {
					return trial{}, err
				}
				results, q, err := l.analyse(trained, "", "stability", "stability_q")
				if err != nil {
					return trial{}, err
				}
				return trial{q["stability"], q["stability_q"], results.Convergence.Status}, nil
			})
			if err != nil {
				return err
			}
			distance.add(float64(n), mean(trials, func(t trial) float64 { return t.Distance }))
			change.add(float64(n), mean(trials, func(t trial) float64 { return t.Q }))
			all = append(all, trials...)
		}
		verdict := convergenceVerdict(column(all, func(t trial) analyze.Status { return t.Status }))
		findings += fmt.Sprintf(" %s ($T$ = %s; %d logs a point, %d neighbours each; %s): slope (a) %s; (b) %s.",
			class.words, whole(class.steps), class.logs, class.neighbours, verdict,
			d.show(&parameters, class.label, group, distance.fit(), class.model+", parameters", -1),
			d.show(&values, class.label, group, change.fit(), class.model+", Q", -1))
		d.facts = append(d.facts, class.model+": "+verdict)
		if class.model == "mlp" {
			lowest = [2]series{distance.fit(), change.fit()}
		}
	}
	guide(&parameters, "$n$^{−1}", report.Predicted, lowest[0], -1, 0.45)
	guide(&values, "$n$^{−1}", report.Predicted, lowest[1], -1, 0.45)
	d.Panels = []report.Panel{parameters, values}
	d.Caption = "Stability of SGDA against the number $n$ of independent transitions from " + randomMDPWords + ". " +
		"One transition is replaced, and both runs take the same minibatches. (a) The mean of ‖$w$ − $w$′‖ + ‖$v$ − $v$′‖. (b) The change in $Q$." + findings + howToRead
	return nil
}

// convergenceVerdict goes with every stability, since a run that learns nothing is stable too.
func convergenceVerdict(statuses []analyze.Status) string {
	with := func(status analyze.Status) int {
		return count(statuses, func(s analyze.Status) bool { return s == status })
	}
	if likely := with(analyze.Unverified); likely > 0 {
		return fmt.Sprintf("%d of %d runs reached the noise level, which does not prove convergence", likely, len(statuses))
	}
	return fmt.Sprintf("%d of %d runs converged", with(analyze.Converged), len(statuses))
}
