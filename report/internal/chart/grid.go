package chart

import (
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"ballast/report/internal/canvas"
	"ballast/report/internal/typeset"
)

// Grid sets titled charts in rows.
type Grid struct {
	Panels  []Panel
	Abreast int
	// Aligned puts the axes of [Curves] in one row level with each other, whatever
	// the heights of their legends and remarks.
	Aligned bool
}

// Panel is a chart of a [Grid].
type Panel struct {
	Title string
	Chart Chart
}

const (
	panelGap   vg.Length = 14
	panelTitle vg.Length = 14
)

func (g Grid) panelWidth(width vg.Length) vg.Length {
	return (width+panelGap)/vg.Length(g.Abreast) - panelGap
}

// aligned returns the row with as much room around each chart as any of them needs.
func (g Grid) aligned(row []Panel, width vg.Length) []Panel {
	if !g.Aligned {
		return row
	}
	var room margins
	for _, panel := range row {
		if c, ok := panel.Chart.(Curves); ok {
			needed := c.layOut().frame.margins(g.panelWidth(width))
			room = margins{max(room.above, needed.above), max(room.below, needed.below)}
		}
	}
	row = slices.Clone(row)
	for i, panel := range row {
		if c, ok := panel.Chart.(Curves); ok {
			c.room = room
			row[i].Chart = c
		}
	}
	return row
}

func (g Grid) rowHeight(row []Panel, width vg.Length) (height vg.Length) {
	for _, panel := range g.aligned(row, width) {
		height = max(height, panel.Chart.Height(g.panelWidth(width)))
	}
	return panelTitle + height
}

// Height implements [Chart].
func (g Grid) Height(width vg.Length) vg.Length {
	height := -panelGap
	for row := range slices.Chunk(g.Panels, g.Abreast) {
		height += g.rowHeight(row, width) + panelGap
	}
	return height
}

// Draw implements [Chart].
func (g Grid) Draw(c draw.Canvas) {
	top, width, squeeze := c.Max.Y, g.panelWidth(c.Size().X), c.Size().Y/g.Height(c.Size().X)
	for row := range slices.Chunk(g.Panels, g.Abreast) {
		height := squeeze * g.rowHeight(row, c.Size().X)
		for i, panel := range g.aligned(row, c.Size().X) {
			left := c.Min.X + vg.Length(i)*(width+panelGap)
			write(c, groupText.Line(panel.Title).Shorten(width), left, top-lineHeight/2, typeset.Left)
			panel.Chart.Draw(draw.Canvas{Canvas: c.Canvas, Rectangle: canvas.Box(left, top-panelTitle, width, height-panelTitle)})
		}
		top -= height + squeeze*panelGap
	}
}
