package figures

import (
	"fmt"
	"slices"

	"ballast/analyze"
	"ballast/report"
	"ballast/train"
)

// course is a long run of SGDA on a table, at each of its Steps.
type course struct {
	Steps []float64
	// Distance is the mean of Singles, which has one for each neighbour.
	Distance                  []float64
	Singles                   [][]float64
	Error, DualGap, Potential []float64
	// Limit is the mean distance between the same datasets' exact saddle points.
	Limit, Alpha, C2 float64
	Status           analyze.Status
}

const courseNeighbours = 7

// courses serve figures 2 and 4. They also return the step from which the runs
// are late: the harmonic step size has fallen tenfold, so it is near c1/T.
func courses(l *lab, n int) (runs []course, late float64, err error) {
	s := newSetup("tabular", "sgda", n)
	s.Neighbours.Count, s.Training.Steps = courseNeighbours, by[int64](l, 30_000, 300_000, 1_500_000)
	s.Training.Discount = by(l, 0.5, 0.9, 0.9)
	exact := s
	exact.Training.Solver = "exact"
	runs, err = repeat(l, fmt.Sprintf("course-%d", n), s, by(l, 4, 6, 12), func(seed uint64) (c course, err error) {
		solved, err := l.run(exact, seed)
		if err != nil {
			return c, err
		}
		for _, neighbour := range solved.Training.Runs[1:] {
			c.Limit += (neighbour.DistanceW[0] + neighbour.DistanceV[0]) / courseNeighbours
		}
		trained, err := l.run(s, seed)
		if err != nil {
			return c, err
		}
		results, q, err := l.analyse(trained, "", "stability", "lyapunov_alpha")
		if err != nil {
			return c, err
		}
		c.Alpha, c.C2, c.Status = q["lyapunov_alpha"], results.Training.C2, results.Convergence.Status
		for i, p := range results.Convergence.Path[1:] {
			c.Steps, c.Distance = append(c.Steps, float64(p.Step)), append(c.Distance, results.Stability.ByStep[i].Mean)
			c.Singles = append(c.Singles, column(trained.Training.Runs[1:], func(o train.Outcome) float64 { return o.DistanceW[i+1] + o.DistanceV[i+1] }))
			c.Error, c.DualGap, c.Potential = append(c.Error, p.OptimizationError), append(c.DualGap, p.DualGap), append(c.Potential, *p.Lyapunov)
		}
		return c, nil
	})
	if err != nil {
		return nil, 0, err
	}
	return runs, lateStep(runs[0].Steps, *mean(runs, func(c course) float64 { return c.C2 }).Value), nil
}

// lateStep returns the first of the steps from 10·c2 on, but leaves at least four.
func lateStep(steps []float64, c2 float64) float64 {
	i, _ := slices.BinarySearch(steps, 10*c2)
	return steps[min(i, len(steps)-4)]
}

// stabilityByStep is figure 2.
func stabilityByStep(l *lab, d *drawing) error {
	var findings report.Text
	var logs int
	for group, n := range []int{1000, 4000} {
		runs, late, err := courses(l, n)
		if err != nil {
			return err
		}
		steps, last := runs[0].Steps, len(runs[0].Steps)-1
		spread := report.Curve{Label: "80% of neighbours", Role: report.Spread, Group: group}
		for i, step := range steps {
			singles := slices.Concat(column(runs, func(c course) []float64 { return c.Singles[i] })...)
			slices.Sort(singles)
			low, high := singles[len(singles)/10], singles[len(singles)-1-len(singles)/10]
			spread.Points = append(spread.Points, report.Point{X: step, Quantity: analyze.Quantity{Low: &low, High: &high}})
		}
		limit := mean(runs, func(c course) float64 { return c.Limit })
		distance := along(steps, column(runs, func(c course) []float64 { return c.Distance }), late)
		panel := report.Panel{Title: "$n$ = " + whole(n), X: stepAxis, Y: report.Axis{Label: "Stability ε_{$T$}"}}
		panel.Curves = append(panel.Curves, spread,
			line("Exact saddle points", report.Predicted, 2, []float64{steps[0], steps[last]}, []float64{*limit.Value, *limit.Value}))
		fitted := d.show(&panel, "Mean", group, distance, fmt.Sprintf("n = %d, late steps", n), 0)
		verdict := convergenceVerdict(column(runs, func(c course) analyze.Status { return c.Status }))
		findings += fmt.Sprintf(" (%c) $n$ε_{$T$} ends at %s, against %s for the exact saddle points; %s. From $T$ = %s the slope is %s.",
			'a'+group, report.Stated(mean(runs, func(c course) float64 { return float64(n) * c.Distance[last] })),
			report.Number(float64(n)**limit.Value), verdict, report.Number(late), fitted)
		d.Panels, d.facts, logs = append(d.Panels, panel), append(d.facts, fmt.Sprintf("n = %d: %s", n, verdict)), len(runs)
	}
	d.Caption = fmt.Sprintf("Stability of tabular SGDA along a run, on %s: the mean over %d logs of %d neighbours each, and a band that holds the middle 80%% of single neighbours. "+
		"A neighbour whose row is not yet drawn is at distance 0. "+
		"Corollary 4 bounds it by a term that vanishes in $T$ plus one of order 1/$n$; a run that has settled has slope 0.%s%s",
		randomMDPWords, logs, courseNeighbours, findings, howToReadFits)
	return nil
}

// lyapunov is figure 4.
func lyapunov(l *lab, d *drawing) error {
	const n = 4000
	runs, late, err := courses(l, n)
	if err != nil {
		return err
	}
	path := func(of func(course) []float64) series { return along(runs[0].Steps, column(runs, of), late) }
	potential, left, dualGap := path(func(c course) []float64 { return c.Potential }),
		path(func(c course) []float64 { return c.Error }), path(func(c course) []float64 { return c.DualGap })
	sum := report.Panel{Title: "The potential", X: stepAxis, Y: report.Axis{Label: "Potential Ψ_{α}"}}
	parts := report.Panel{Title: "Its parts", X: stepAxis, Y: report.Axis{Label: "Error in the objective"}}
	d.Caption = fmt.Sprintf("The Lyapunov potential Ψ_{α} = (Φ_{$D$} − min Φ_{$D$}) + α(Φ_{$D$} − $F$_{$D$}) and its two parts along tabular SGDA with harmonic steps: "+
		"means over %d logs of %s transitions from %s. The weight α = 4$L$^{2}/ρ^{2} averages %s. Lemma 2 bounds the suboptimality by $d$_{1}/($d$_{2} + $T$). "+
		"From $T$ = %s the slope of the potential is %s; of the optimisation error, %s; and of the dual gap, %s.%s",
		len(runs), whole(n), randomMDPWords, report.Number(*mean(runs, func(c course) float64 { return c.Alpha }).Value), report.Number(late),
		d.show(&sum, "Potential", 2, potential, "potential, late steps", -1),
		d.show(&parts, "Optimisation error", 0, left, "optimisation error, late steps", -1),
		d.show(&parts, "Dual gap", 1, dualGap, "dual gap, late steps", -1), howToRead)
	guide(&sum, "Lemma 2: $T$^{−1}", report.Predicted, potential, -1, 0.3)
	guide(&parts, "Lemma 2: $T$^{−1}", report.Predicted, left, -1, 0.3)
	d.Panels = []report.Panel{sum, parts}
	return nil
}
