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
	s := newSetup("tabular", "sgda", 2000)
	s.Training.Loss = "paper"
	d.Caption = fmt.Sprintf("Tabular SGDA on the paper's objective, with the step of ζ set to $k$ times that of $Q$; $k$ = 1 is Algorithm 1 as printed. "+
		"The steps of $Q$ are the same for every $k$. Logs have %s transitions from a random MDP (10 states, 3 actions, discount 0.9).", whole(s.Rows))
	if err := ratioPaths(l, d, s); err != nil {
		return err
	}
	err := ratioFailures(l, d, s)
	d.Caption += howToRead
	return err
}

func ratioPaths(l *lab, d *drawing, s setup) error {
	s.Training.Temperature, s.Training.Steps = 0.1, by[int64](l, 5000, 400_000, 1_500_000)
	ratios := []float64{1, cure}
	races, err := repeat(l, "ratio-paths", []any{s, ratios}, by(l, 3, 5, 10), func(seed uint64) (race, error) { return l.race(s, ratios, seed, true) })
	if err != nil {
		return err
	}
	panel := report.Panel{Title: "Along a run, temperature 0.1", X: stepAxis, Y: report.Axis{Label: "Φ_{$D$} over its starting value"}}
	steps := races[0].Steps
	late := lateStep(steps, *mean(races, func(r race) float64 { return r.C2 }).Value)
	d.Caption += " (a) Means over logs, with harmonic steps; a curve ends where its first run is stopped for diverging."
	for i, ratio := range ratios {
		runs, label, group := column(races, func(r race) []float64 { return r.Errors[i] }), fmt.Sprint("$k$ = ", ratio), 1-i
		reached := slices.Min(column(runs, func(path []float64) int { return len(path) }))
		stopped := count(runs, func(path []float64) bool { return len(path) < len(steps) })
		d.Caption += fmt.Sprintf(" With %s, %d of %d runs diverged.", label, stopped, len(runs))
		d.facts = append(d.facts, fmt.Sprintf("dual ratio %g: %d of %d runs diverged", ratio, stopped, len(runs)))
		left := along(steps[:reached], runs, late)
		if stopped > 0 {
			panel.Curves = append(panel.Curves, left.curve(label, report.Measured, group))
			continue
		}
		d.Caption += fmt.Sprintf(" From $T$ = %s the slope is %s.", report.Number(late), d.show(&panel, label, group, left, fmt.Sprintf("dual ratio %g, late steps", ratio), -1))
		if ratio == cure {
			guide(&panel, "Lemma 2: $T$^{−1}", report.Predicted, left, -1, 0.1)
		}
	}
	d.Panels = append(d.Panels, panel)
	return nil
}

func ratioFailures(l *lab, d *drawing, s setup) error {
	s.Training.Steps, s.Training.Schedule = by[int64](l, 2000, 10_000, 20_000), "constant"
	ratios, models := []float64{1, 1.1, cure}, by(l, 3, 10, 40)
	temperatures := by(l, []float64{0.1}, []float64{0.1, 0.2, 0.5, 1}, []float64{0.05, 0.1, 0.2, 0.5, 1, 2})
	shares, totals := make([]series, len(ratios)), make([]int, len(ratios))
	for _, temperature := range temperatures {
		s.Training.Temperature = temperature
		races, err := repeat(l, fmt.Sprint("ratio-failures-", temperature), []any{s, ratios}, models, func(seed uint64) (race, error) {
			drawn := s
			drawn.Process.Name = fmt.Sprint(randomMDP, ":", seed)
			return l.race(drawn, ratios, seed, false)
		})
		if err != nil {
			return err
		}
		for i := range ratios {
			failures := count(races, func(r race) bool { path := r.Errors[i]; return len(path) < len(r.Steps) || path[len(path)-1] > 1 })
			shares[i].add(temperature, share(failures, models))
			totals[i] += failures
		}
	}
	panel := report.Panel{Title: "Over random MDPs", X: report.Axis{Label: "Temperature"}, Y: report.Axis{Label: "Share of runs that fail", Linear: true}}
	d.Caption += fmt.Sprintf(" (b) The share of %d MDPs, at each temperature, on which a run of %s constant steps diverges or ends above its start.", models, whole(s.Training.Steps))
	for i, ratio := range ratios {
		label := fmt.Sprint("$k$ = ", ratio)
		panel.Curves = append(panel.Curves, shares[i].curve(label, report.Measured, []int{1, 3, 0}[i]))
		d.Caption += fmt.Sprintf(" With %s, %d of %d failed.", label, totals[i], models*len(temperatures))
		d.facts = append(d.facts, fmt.Sprintf("dual ratio %g: failed on %d of %d random MDPs", ratio, totals[i], models*len(temperatures)))
	}
	d.Panels = append(d.Panels, panel)
	return nil
}

// race trains at each ratio. With retrace, the steps at which a run left no
// record, being early or in a run that diverged, are each trained to again.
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
	checkpoints, early := cured.Training.Checkpoints[1:], []int64(nil)
	// Equal steps diverge before a long run's first checkpoint.
	for step := checkpoints[0] * 2 / 3; retrace && step >= 10; step = step * 2 / 3 {
		early = slices.Insert(early, 0, step)
	}
	steps := slices.Concat(early, checkpoints)
	r.Steps, r.C2 = column(steps, func(step int64) float64 { return float64(step) }), cured.Training.Options.C2
	s.Training.C1, s.Training.C2 = cured.Training.Options.C1, r.C2
	// stopAt trains afresh to each step in turn, until a run diverges.
	stopAt := func(attempt setup, steps []int64) (path []float64, err error) {
		for _, attempt.Training.Steps = range steps {
			trained, err := l.train(attempt, cured.model, cured.Table, seed)
			if err != nil {
				return path, err
			}
			path = append(path, relative(trained.final()))
		}
		return path, nil
	}
	trace := func(attempt setup) (path []float64, err error) {
		trained := cured
		if attempt.Training.DualRatio != cure {
			trained, err = l.train(attempt, cured.model, cured.Table, seed)
		}
		if retrace && errors.Is(err, train.ErrDiverged) {
			return stopAt(attempt, steps)
		} else if err != nil {
			return nil, err
		}
		if path, err = stopAt(attempt, early); err != nil {
			return path, err
		}
		return append(path, column(trained.Training.Path[1:], relative)...), nil
	}
	for _, s.Training.DualRatio = range ratios {
		path, err := trace(s)
		if err != nil && !errors.Is(err, train.ErrDiverged) {
			return r, err
		}
		r.Errors = append(r.Errors, path)
	}
	return r, nil
}

// share estimates a probability, with Wilson's interval.
func share(events, trials int) analyze.Quantity {
	const z = 1.96
	k, n := float64(events), float64(trials)
	centre, margin := (k+z*z/2)/(n+z*z), z*math.Sqrt(k*(n-k)/n+z*z/4)/(n+z*z)
	return analyze.Estimated(k/n, max(0, centre-margin), min(1, centre+margin), "")
}
