package report

import (
	"cmp"
	"slices"

	"ballast/analyze"
	"ballast/report/internal/canvas"
	"ballast/report/internal/chart"
	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

// replaced names what a neighbour replaces.
func (r run) replaced() string { return typeset.Label(cmp.Or(r.Data.Replaced, "row")) }

func (r run) stabilityFinding() page.Finding {
	f := page.Finding{Question: "How stable is it?", Answer: notAvailable}
	value, ok := r.value("stability")
	if !ok {
		f.Text = "*{Stability was not measured.} " + r.whyMissing("stability")
		return f
	}
	f.Answer = typeset.Number(value)
	f.Qualifier = "change in the parameters"
	changeOfPolicy, hasPolicy := r.value("stability_policy")
	f.Text = sentences("Replacing one "+r.replaced()+" of the log moves the parameters by "+r.estimate("stability")+
		when(hasPolicy, " and shifts "+typeset.Percent(changeOfPolicy)+" of the policy’s probability")+", on average.",
		when(hasPolicy && r.Coverage.ForcedStates > 0, "It cannot shift in states that are left with one action."),
		when(value == 0, "A change of exactly zero may mean that training never used the replaced data."),
		r.verdict().onStability)
	return f
}

func (r run) stabilitySection() section {
	s := section{heading: "Stability", paragraphs: []string{sentences(
		"A neighbour is the training data with one "+r.replaced()+" replaced, trained in exactly the same way. "+
			"Stability, ε, is the mean distance between its parameters and those of the original run: "+
			"the smaller it is, the less any one "+r.replaced()+" matters.",
		when(r.has("stability"), "Here it is "+r.estimate("stability")+"."),
		when(r.has("stability_q"), "The learned values move by "+r.estimate("stability_q")+"."),
		r.verdict().onStability)}}
	var row []page.Figure
	if len(r.Stability.BySize) > 0 {
		row = append(row, r.stabilityBySize())
	}
	if len(r.Stability.ByStep) > 0 {
		row = append(row, r.stabilityByStep())
	}
	if len(row) > 0 {
		s.figures = append(s.figures, row)
	} else {
		s.paragraphs = append(s.paragraphs, "The results hold no stability curves.")
	}
	return s
}

// stabilityCurves draws the mean with its interval and the spread of neighbours.
func (r run) stabilityCurves(points []analyze.StabilityPoint, xLabel string) chart.Curves {
	mean := chart.Series{Label: "Mean", Color: chart.Blue, Marker: chart.Circle}
	interval := chart.Band{Label: "95% interval", Color: canvas.Tint(chart.Blue, 0.36)}
	spread := chart.Band{Label: "Single neighbours", Color: canvas.Tint(chart.Blue, 0.11)}
	for _, p := range points {
		mean.X, mean.Y = append(mean.X, float64(p.X)), append(mean.Y, p.Mean)
		interval.Low, interval.High = append(interval.Low, p.Low), append(interval.High, p.High)
		spread.Low, spread.High = append(spread.Low, p.Smallest), append(spread.High, p.Largest)
	}
	interval.X, spread.X = mean.X, mean.X
	return chart.Curves{
		X: chart.Axis{Label: xLabel}, Y: chart.Axis{Label: "Stability ε"},
		Series: []chart.Series{mean}, Bands: []chart.Band{spread, interval},
		// The verdict is part of the picture, which may travel alone.
		Remarks: []string{r.verdict().headline + "."},
	}
}

func (r run) stabilityBySize() page.Figure {
	points := r.Stability.BySize
	curves := r.stabilityCurves(points, "Training transitions $n$")
	curves.Bands = curves.Bands[1:] // the spread would flatten the slope, which is the point here
	slope, hasSlope := r.value("stability_slope")
	fit := chart.Series{Label: "Fit", Color: chart.Red, Dashes: chart.Dashed}
	theory := chart.Series{Label: "Slope −1", Color: chart.Black, Dashes: chart.Dotted}
	last := points[len(points)-1]
	for _, p := range points {
		if hasSlope && p.Fitted > 0 {
			fit.X, fit.Y = append(fit.X, float64(p.X)), append(fit.Y, p.Fitted)
		}
		if len(points) > 1 && last.Mean > 0 && p.X > 0 {
			theory.X, theory.Y = append(theory.X, float64(p.X)), append(theory.Y, last.Mean*float64(last.X)/float64(p.X))
		}
	}
	curves.Series = append(curves.Series, fit, theory)
	if hasSlope {
		curves.Remarks = append(curves.Remarks, "The fit has slope "+typeset.Number(slope)+".")
	}
	return page.Figure{Name: "stability-size", Chart: curves, Caption: sentences(
		"*{Stability against the amount of data}, at the end of training.",
		when(len(theory.X) > 0, "Theory predicts a fall parallel to the dotted line, which is drawn through the last point: "+
			"twice the data halves the change."),
		when(hasSlope, "The fitted slope is "+r.estimate("stability_slope")+"."),
		when(!hasSlope, "No slope was fitted. "+r.note("stability_slope")),
		"The last point is the mean of "+counted(last.Neighbours, "neighbour")+".")}
}

func (r run) stabilityByStep() page.Figure {
	// All runs share their start, so step 0 says nothing.
	points := slices.DeleteFunc(slices.Clone(r.Stability.ByStep), func(p analyze.StabilityPoint) bool { return p.X == 0 })
	return page.Figure{Name: "stability-steps", Chart: r.stabilityCurves(points, "Training steps $T$"),
		Caption: "*{Stability along the run}, on all training data. A neighbour is at distance zero until its replaced " +
			r.replaced() + " is first drawn. If the curve levels off, longer training does not make the result more fragile. " +
			"The pale band, behind the interval, runs from the nearest neighbour to the farthest."}
}
