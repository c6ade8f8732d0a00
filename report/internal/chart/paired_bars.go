package chart

import (
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"ballast/report/internal/canvas"
	"ballast/report/internal/typeset"
)

// PairedBars is [Bars] with two bars for each label.
type PairedBars struct {
	Title string
	// Names say what the first and the second bar of every pair stand for.
	Names   [2]string
	Pairs   []BarPair
	Remarks []string
}

// BarPair is one row of [PairedBars].
type BarPair struct {
	Label   string
	Lengths [2]float64
	Values  [2]string
}

const pairPitch vg.Length = 24

var pairColors = [2]color.RGBA{Blue, Orange}

func (b PairedBars) frame() frame {
	return frame{keys: []key{{label: b.Names[0], fill: pairColors[0]}, {label: b.Names[1], fill: pairColors[1]}}, remarks: b.Remarks}
}

// Height implements [Chart].
func (b PairedBars) Height(width vg.Length) vg.Length {
	return b.frame().height(width) + lineHeight + frameGap + vg.Length(len(b.Pairs))*pairPitch
}

// Draw implements [Chart].
func (b PairedBars) Draw(c draw.Canvas) {
	const gap = 5
	write(c, groupText.Line(b.Title).Shorten(c.Size().X), c.Min.X, c.Max.Y-lineHeight/2, typeset.Left)
	c.Max.Y -= lineHeight + frameGap
	c = b.frame().draw(c)

	var labels, values []string
	var longest float64
	for _, pair := range b.Pairs {
		labels, values = append(labels, pair.Label), append(values, pair.Values[:]...)
		longest = max(longest, pair.Lengths[0], pair.Lengths[1])
	}
	labelWidth := widest(labelText, labels, 0.45*c.Size().X)
	left := c.Min.X + labelWidth + gap
	room := c.Max.X - left - gap - widest(tickText, values, 0.3*c.Size().X)
	// Beside a taller chart, the bars keep their pitch.
	pitch := min(pairPitch, c.Size().Y/vg.Length(max(len(b.Pairs), 1)))
	for i, pair := range b.Pairs {
		middle, thickness := c.Max.Y-(vg.Length(i)+0.5)*pitch, 0.4*pitch
		write(c, labelText.Line(pair.Label).Shorten(labelWidth), left-gap, middle, typeset.Right)
		for k, top := range []vg.Length{middle + thickness, middle} {
			var length vg.Length
			if pair.Lengths[k] > 0 {
				length = room * vg.Length(pair.Lengths[k]/longest)
				canvas.FillBox(c, canvas.Box(left, top, length, thickness), pairColors[k])
			}
			write(c, tickText.Line(pair.Values[k]), left+length+gap, top-thickness/2, typeset.Left)
		}
	}
	axisPen.Line(c, left, c.Max.Y-vg.Length(len(b.Pairs))*pitch, left, c.Max.Y)
}
