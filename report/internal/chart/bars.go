package chart

import (
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"ballast/report/internal/canvas"
	"ballast/report/internal/typeset"
)

// Bars is a chart of horizontal bars from zero. Each has its value written at
// its end, so there is no axis.
type Bars struct {
	Title   string
	Bars    []Bar
	Remarks []string
}

// Bar is one row of [Bars].
type Bar struct {
	Label  string
	Length float64
	Value  string
}

const barPitch vg.Length = 12.5

// Height implements [Chart].
func (b Bars) Height(width vg.Length) vg.Length {
	return frame{remarks: b.Remarks}.height(width) + lineHeight + frameGap + vg.Length(len(b.Bars))*barPitch
}

// Draw implements [Chart].
func (b Bars) Draw(c draw.Canvas) {
	const gap = 5
	c = frame{remarks: b.Remarks}.draw(c)
	write(c, groupText.Line(b.Title).Shorten(c.Size().X), c.Min.X, c.Max.Y-lineHeight/2, typeset.Left)
	c.Max.Y -= lineHeight + frameGap

	var labels, values []string
	var longest float64
	for _, bar := range b.Bars {
		labels, values, longest = append(labels, bar.Label), append(values, bar.Value), max(longest, bar.Length)
	}
	labelWidth := widest(labelText, labels, 0.3*c.Size().X)
	left := c.Min.X + labelWidth + gap
	room := c.Max.X - left - gap - widest(tickText, values, 0.3*c.Size().X)
	for i, bar := range b.Bars {
		pitch := c.Size().Y / vg.Length(len(b.Bars))
		y := c.Max.Y - (vg.Length(i)+0.5)*pitch
		var length vg.Length
		if bar.Length > 0 {
			length = room * vg.Length(bar.Length/longest)
			canvas.FillBox(c, canvas.Box(left, y+0.34*pitch, length, 0.68*pitch), Blue)
		}
		write(c, labelText.Line(bar.Label).Shorten(labelWidth), left-gap, y, typeset.Right)
		write(c, tickText.Line(bar.Value), left+length+gap, y, typeset.Left)
	}
	axisPen.Line(c, left, c.Min.Y, left, c.Max.Y)
}
