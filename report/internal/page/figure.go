package page

import (
	"fmt"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"ballast/report/internal/canvas"
	"ballast/report/internal/chart"
)

// Figure is a chart and the caption that says how to read it.
type Figure struct {
	// Name is that of the figure's own files, without an extension.
	Name    string
	Chart   chart.Chart
	Caption string
}

const gutter vg.Length = 20

// FigureWidth returns the width of each of count figures side by side.
func FigureWidth(count int) vg.Length { return (Width+gutter)/vg.Length(count) - gutter }

// Figures adds figures side by side and numbers them. They stay on one page with
// the heading and text that introduce them, if that is short.
func (d *Document) Figures(figures ...Figure) {
	const captionGap = 6
	width := FigureWidth(len(figures))
	captions := make([]column, len(figures))
	var chartHeight, captionHeight vg.Length
	for i, f := range figures {
		d.figures++
		caption := fmt.Sprintf("*{Figure %d.} %s", d.figures, f.Caption)
		captions[i] = newColumn(cellText, caption, vg.Length(i)*(width+gutter), width)
		chartHeight = max(chartHeight, f.Chart.Height(width))
		captionHeight = max(captionHeight, captions[i].height())
	}
	d.keepIntroduction()
	d.introduction = len(d.blocks) + 1
	d.add(block{
		before: 10,
		height: chartHeight + captionGap + captionHeight,
		give:   max(0, 0.2*(chartHeight-60)), // legends and labels do not shrink
		draw: func(c *canvas.PDF, top, height vg.Length) {
			height -= captionGap + captionHeight
			for i, f := range figures {
				c.Push()
				f.Chart.Draw(draw.Canvas{Canvas: c, Rectangle: canvas.Box(captions[i].anchor, top, width, height)})
				c.Pop()
				captions[i].draw(c, top-height-captionGap)
			}
		},
	})
}
