package figures

import (
	"fmt"

	"ballast/report"
)

// trueErrors solves so many logs exactly, and judges each in the population.
func trueErrors(l *lab, name string, s setup, logs int) ([]errorsOf, error) {
	truth := l.populationOnce(s)
	return repeat(l, name, s, logs, func(seed uint64) (errorsOf, error) {
		p, err := truth()
		if err != nil {
			return errorsOf{}, err
		}
		solved, err := l.run(s, seed)
		if err != nil {
			return errorsOf{}, err
		}
		return p.judge(solved)
	})
}

func gapOf(e errorsOf) float64 { return e.Gap }

// generalization is figure 3.
func generalization(l *lab, d *drawing) error {
	sizes := by(l, []int{1000, 8000}, []int{500, 1000, 2000, 4000, 8000}, []int{500, 1000, 2000, 4000, 8000, 16000, 32000})
	logs := by(l, 20, 60, 200)
	gaps := report.Panel{Title: "Generalization gap", X: sizeAxis, Y: report.Axis{Label: "$R$($w$) − $R$_{$n$}($w$)"}}
	excesses := report.Panel{Title: "Excess risk", X: sizeAxis, Y: report.Axis{Label: "$R$($w$) − min $R$"}}
	var findings report.Text
	var gap, excess series
	for group, class := range []struct{ model, label, words string }{{"tabular", "Tabular", "Tabular"}, {"linear", "Linear", "Linear in 5 features"}} {
		gap, excess = series{}, series{}
		for _, n := range sizes {
			trials, err := trueErrors(l, fmt.Sprintf("errors-%s-%d", class.model, n), newSetup(class.model, "exact", n), logs)
			if err != nil {
				return err
			}
			gap.add(float64(n), mean(trials, gapOf))
			excess.add(float64(n), mean(trials, func(e errorsOf) float64 { return e.Excess }))
		}
		gap, excess = gap.fit(), excess.fit()
		findings += fmt.Sprintf(" %s: slope (a) %s; (b) %s.", class.words,
			d.show(&gaps, class.label, group, gap, class.model+", gap", -1), d.show(&excesses, class.label, group, excess, class.model+", excess risk", -1))
	}
	for panel, s := range map[*report.Panel]series{&gaps: gap, &excesses: excess} {
		guide(panel, "Theorems 6, 7: $n$^{−1}", report.Predicted, s, -1, 1.8)
		guide(panel, "Earlier work: $n$^{−1/2}", report.Bound, s, -0.5, 1.8)
	}
	d.Panels = []report.Panel{gaps, excesses}
	d.Caption = fmt.Sprintf("The true generalization gap and excess risk of the exact empirical saddle point, against the number $n$ of independent transitions from %s; "+
		"%d logs a point. The gap has a control variate of mean zero subtracted. A table fits its log exactly, so its gap is its excess risk.%s "+
		"Earlier bounds for convex-concave problems fall as $n$^{−1/2}.%s", randomMDPWords, logs, findings, howToRead)
	return nil
}
