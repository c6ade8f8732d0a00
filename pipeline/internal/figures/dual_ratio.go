package figures

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"ballast/analyze"
	"ballast/report"
	"ballast/train"
)

// cure is the least dual ratio that training chooses by itself.
const cure = 4

// race is SGDA on one log at several dual ratios, with the same steps for Q.
type race struct {
	Steps []float64
	// Errors has, for each ratio, Φ_D over its value at the start. A path ends
	// early if training stopped the run for diverging.
	Errors [][]float64
	C2     float64
}

// dualRatio is figure 6.
func dualRatio(l *lab, d *drawing) error {
	const n = 2000
	s := newSetup("tabular", "sgda", n)
	s.Training.Loss, s.Training.Steps = "paper", by[int64](l, 5000, 200_000, 1_000_000)
	shown := []float64{1, 2, cure}
	races, err := repeat(l, "ratio-paths", []any{s, shown}, by(l, 3, 6, 16), func(seed uint64) (race, error) { return l.race(s, shown, seed, true) })
	if err != nil {
		return err
	}
	paths := report.Panel{Title: "Along a run, β = 0.9", X: stepAxis, Y: report.Axis{Label: "Φ_{$D$} over its starting value"}}
	steps := races[0].Steps
	late := lateStep(steps, *mean(races, func(r race) float64 { return r.C2 }).Value)
	var findings report.Text
	for i, ratio := range shown {
		runs, label, group := column(races, func(r race) []float64 { return r.Errors[i] }), fmt.Sprint("$k$ = ", ratio), []int{1, 2, 0}[i]
		reached := slices.Min(column(runs, func(path []float64) int { return len(path) }))
		stopped := count(runs, func(path []float64) bool { return len(path) < len(steps) })
		findings += fmt.Sprintf(" With %s, %d of %d runs diverged", label, stopped, len(runs))
		d.facts = append(d.facts, fmt.Sprintf("dual ratio %g: %d of %d runs diverged", ratio, stopped, len(runs)))
		errors := along(steps[:reached], runs, late)
		if stopped > 0 {
			paths.Curves = append(paths.Curves, errors.curve(label, report.Measured, group))
		} else {
			findings += fmt.Sprintf(", and from $T$ = %s the slope is %s", report.Number(late), d.show(&paths, label, group, errors, fmt.Sprintf("dual ratio %g, late steps", ratio), -1))
		}
		if findings += "."; ratio == cure {
			guide(&paths, "$T$^{−1}", report.Predicted, errors, -1, 0.1)
		}
	}

	shares := report.Panel{Title: "Over random MDPs", X: report.Axis{Label: "Dual ratio $k$", Linear: true}, Y: report.Axis{Label: "Share of runs that fail", Linear: true}}
	ratios, models := by(l, []float64{1, cure}, []float64{1, 1.5, 2, 3, cure}, []float64{1, 1.25, 1.5, 2, 2.5, 3, cure}), by(l, 3, 10, 50)
	s.Training.Steps = by[int64](l, 5000, 20_000, 30_000)
	var atOne, atCure, total int
	for group, discount := range by(l, []float64{0.9}, []float64{0.7, 0.9, 0.99}, []float64{0.7, 0.9, 0.99}) {
		s.Training.Discount = discount
		races, err := repeat(l, fmt.Sprint("ratio-shares-", discount), []any{s, ratios}, models, func(seed uint64) (race, error) {
			drawn := s
			drawn.Process.Name = fmt.Sprint(randomMDP, ":", seed)
			return l.race(drawn, ratios, seed, false)
		})
		if err != nil {
			return err
		}
		var failed series
		for i, ratio := range ratios {
			failures := count(races, func(r race) bool { path := r.Errors[i]; return len(path) < len(r.Steps) || path[len(path)-1] > 1 })
			failed.add(ratio, share(failures, models))
			switch ratio {
			case 1:
				atOne += failures
			case cure:
				atCure += failures
			}
		}
		shares.Curves, total = append(shares.Curves, failed.curve(fmt.Sprint("β = ", discount), report.Measured, []int{3, 0, 2}[group])), total+models
	}
	d.facts = append(d.facts, fmt.Sprintf("of %d random MDPs, %d fail at dual ratio 1 and %d at %d", total, atOne, atCure, cure))
	d.Panels = []report.Panel{paths, shares}
	d.Caption = fmt.Sprintf("Tabular SGDA on the paper's objective, with the step of ζ set to $k$ times that of $Q$; $k$ = 1 is Algorithm 1 as printed. "+
		"The steps of $Q$ are the same for every $k$, and $n$ = %s. (a) Means over logs from %s; a curve ends where its first run is stopped for diverging.%s "+
		"(b) The share of %d random MDPs, at each discount β, on which a run of %s steps diverges or ends above its start: %d of %d in all with $k$ = 1, and %d with $k$ = %d.%s",
		whole(n), randomMDPWords, findings, models, whole(s.Training.Steps), atOne, total, atCure, cure, howToRead)
	return nil
}

// race trains at each ratio, the last of which is the cure. A run that diverges
// leaves no path, so with retrace it is run again to each checkpoint in turn.
func (l *lab) race(s setup, ratios []float64, seed uint64, retrace bool) (r race, err error) {
	s.Training.DualRatio = cure
	cured, err := l.run(s, seed)
	if err != nil {
		return r, err
	}
	_, risk, err := cured.risk()
	if err != nil {
		return r, err
	}
	// A table fits its log exactly, so Φ_D is the optimisation error.
	start, _, _ := risk.Primal(cured.Training.Path[0])
	relative := func(p train.Point) float64 { phi, _, _ := risk.Primal(p); return phi / start }
	checkpoints := cured.Training.Checkpoints[1:]
	r.Steps, r.C2 = column(checkpoints, func(step int64) float64 { return float64(step) }), cured.Training.Options.C2
	s.Training.C1, s.Training.C2 = cured.Training.Options.C1, r.C2
	for _, ratio := range ratios[:len(ratios)-1] {
		attempt := s
		attempt.Training.DualRatio = ratio
		var path []float64
		trained, err := l.train(attempt, cured.model, cured.Table, seed)
		if err == nil {
			path = column(trained.Training.Path[1:], relative)
		} else if retrace && errors.Is(err, train.ErrDiverged) {
			for _, attempt.Training.Steps = range checkpoints {
				if trained, err = l.train(attempt, cured.model, cured.Table, seed); err != nil {
					break
				}
				path = append(path, relative(trained.final()))
			}
		}
		if err != nil && !errors.Is(err, train.ErrDiverged) {
			return r, err
		}
		r.Errors = append(r.Errors, path)
	}
	r.Errors = append(r.Errors, column(cured.Training.Path[1:], relative))
	return r, nil
}

// share estimates a probability, with Wilson's interval.
func share(events, trials int) analyze.Quantity {
	const z = 1.96
	k, n := float64(events), float64(trials)
	centre, margin := (k+z*z/2)/(n+z*z), z*math.Sqrt(k*(n-k)/n+z*z/4)/(n+z*z)
	return analyze.Estimated(k/n, max(0, centre-margin), min(1, centre+margin), "")
}
