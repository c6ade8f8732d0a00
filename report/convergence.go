package report

import (
	"image/color"

	"ballast/analyze"
	"ballast/report/internal/chart"
	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

// verdict is the wording for a convergence status.
type verdict struct {
	headline string
	color    color.RGBA
	meaning  string
	// onStability goes wherever stability is shown, because a run that learned
	// nothing is stable too.
	onStability string
}

// verdict treats a status that it does not know as unverified.
func (r run) verdict() verdict {
	switch r.Convergence.Status {
	case analyze.Converged:
		return verdict{"Training converged", chart.Blue,
			"That does not mean that the log is enough.",
			"Training converged, so this is the stability of a finished fit."}
	case analyze.NotConverged:
		return verdict{"Training did not converge", chart.Red,
			"Every number in this report describes an unfinished run.",
			"*{Training did not converge}, and a run that learned nothing is stable too."}
	}
	return verdict{"Convergence could not be verified", chart.Orange,
		"The run may be unfinished, so read the numbers in this report with that in mind.",
		"*{Convergence is unverified}, and a run that learned nothing is stable too."}
}

func (r run) convergenceSection() section {
	s := section{heading: "Convergence"}
	opening := sentences("*{"+r.verdict().headline+".}", typeset.Prose(r.Convergence.Reason))
	if len(r.Convergence.Path) == 0 {
		why := "The results hold no training curve."
		if r.Training.Solver == "exact" {
			why = "The exact solver takes no gradient steps, so there is no training curve."
		}
		s.paragraphs = []string{sentences(opening, why, r.projectionCaveat())}
		return s
	}
	s.paragraphs = []string{sentences(opening, r.projectionCaveat())}
	s.figures = [][]page.Figure{{r.convergenceFigure()}}
	return s
}

// optimumKnown reports whether the optimisation error is exact. If it is not, the
// path's only repeats the training error.
func (r run) optimumKnown() bool {
	return r.has("optimization_error") && r.Quantities["optimization_error"].Kind == analyze.Exact
}

func (r run) convergenceFigure() page.Figure {
	training := chart.Series{Label: "Training error" + when(r.Training.Projected, " (lower bound)"), Color: chart.Black}
	optimization := chart.Series{Label: "Optimisation error", Color: chart.Blue, Marker: chart.Circle}
	dualGap := chart.Series{Label: "Dual gap", Color: chart.Orange, Dashes: chart.Dotted}
	truth := chart.Series{Label: "True error", Color: chart.Red, Dashes: chart.Dashed}
	curves := chart.Curves{X: chart.Axis{Label: "Training steps $T$"}, Y: chart.Axis{Label: "Mean squared Bellman error"}}
	optimumKnown := r.optimumKnown()
	for _, p := range r.Convergence.Path {
		if p.Step == 0 {
			curves.Remarks = []string{"Step 0 has no place on a log axis. The training error there was " +
				typeset.Number(p.EmpiricalMSBE) + "."}
			continue
		}
		extend(&training, p.Step, p.EmpiricalMSBE)
		extend(&dualGap, p.Step, p.DualGap)
		if optimumKnown {
			extend(&optimization, p.Step, p.OptimizationError)
		}
		if p.TrueMSBE != nil {
			extend(&truth, p.Step, *p.TrueMSBE)
		}
	}
	curves.Series = []chart.Series{optimization, training, truth, dualGap}
	hasTolerance := r.Convergence.Tolerance > 0
	if hasTolerance {
		curves.Levels = []chart.Level{{Label: "Tolerance", Y: r.Convergence.Tolerance}}
	}
	return page.Figure{Name: "convergence", Chart: curves, Caption: sentences(
		"*{Errors along the run}, on logarithmic axes; lower is better.",
		when(optimumKnown, "The optimisation error is the part of the training error that more steps could still remove; "+
			"the two coincide where the model can fit the log exactly."),
		when(optimumKnown && hasTolerance, "A run has converged if its optimisation error ends under the tolerance."),
		when(!optimumKnown, "The best possible fit is unknown, so a training error that is flat, or under the tolerance, "+
			"suggests convergence but does not prove it."),
		"The dual gap is how far ζ, the helper function that takes the noise out of the error, lags behind its best value.",
		when(len(truth.X) > 0, "The true error comes from the known model; where it levels off, more steps stop helping."))}
}

// extend adds a point to a series along the run.
func extend(s *chart.Series, step int64, y float64) {
	s.X, s.Y = append(s.X, float64(step)), append(s.Y, y)
}
