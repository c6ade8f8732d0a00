package chart

import (
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"ballast/report/internal/canvas"
	"ballast/report/internal/typeset"
)

// Grid sets titled charts two abreast.
type Grid []Panel

// Panel is a chart of a [Grid].
type Panel struct {
	Title string
	Chart Chart
}

const (
	panelGap   vg.Length = 14
	panelTitle vg.Length = 14
)

func rowHeight(row Grid, width vg.Length) (height vg.Length) {
	for _, panel := range row {
		height = max(height, panel.Chart.Height((width-panelGap)/2))
	}
	return panelTitle + height
}

// Height implements [Chart].
func (g Grid) Height(width vg.Length) vg.Length {
	height := -panelGap
	for row := range slices.Chunk(g, 2) {
		height += rowHeight(row, width) + panelGap
	}
	return height
}

// Draw implements [Chart].
func (g Grid) Draw(c draw.Canvas) {
	top, width, squeeze := c.Max.Y, (c.Size().X-panelGap)/2, c.Size().Y/g.Height(c.Size().X)
	for row := range slices.Chunk(g, 2) {
		height := squeeze * rowHeight(row, c.Size().X)
		for i, panel := range row {
			left := c.Min.X + vg.Length(i)*(width+panelGap)
			write(c, groupText.Line(panel.Title).Shorten(width), left, top-lineHeight/2, typeset.Left)
			panel.Chart.Draw(draw.Canvas{Canvas: c.Canvas, Rectangle: canvas.Box(left, top-panelTitle, width, height-panelTitle)})
		}
		top -= height + squeeze*panelGap
	}
}
