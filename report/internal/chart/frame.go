package chart

import (
	"image/color"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"ballast/report/internal/canvas"
	"ballast/report/internal/typeset"
)

// frame is what surrounds the data: a legend above and remarks below. Having
// room of their own, they never cover any.
type frame struct {
	keys    []key
	remarks []string
	least   margins
}

// margins are the heights above and below the data.
type margins struct{ above, below vg.Length }

// key is one entry of a legend. Its sample has whichever of a fill, a line and
// a marker are set.
type key struct {
	label  string
	fill   color.Color
	pen    canvas.Pen
	marker Marker
}

const (
	sampleWidth vg.Length = 15
	sampleGap   vg.Length = 4
	keyGap      vg.Length = 10
	frameGap    vg.Length = 5
)

// layOut returns each key's offset from the top left corner, and the height of
// the legend.
func (f frame) layOut(width vg.Length) (offsets []vg.Point, height vg.Length) {
	var next vg.Point
	for _, k := range f.keys {
		needed := sampleWidth + sampleGap + labelText.Line(k.label).Width()
		if next.X > 0 && next.X+needed > width {
			next = vg.Point{Y: next.Y + lineHeight}
		}
		offsets = append(offsets, next)
		next.X += needed + keyGap
		height = next.Y + lineHeight + frameGap
	}
	return offsets, height
}

func (f frame) remarkLines(width vg.Length) (lines []typeset.Line, height vg.Length) {
	lines = tickText.Wrap(strings.Join(f.remarks, " "), width)
	if len(lines) == 0 {
		return nil, 0
	}
	return lines, frameGap + vg.Length(len(lines))*lineHeight
}

func (f frame) margins(width vg.Length) margins {
	_, above := f.layOut(width)
	_, below := f.remarkLines(width)
	return margins{max(above, f.least.above), max(below, f.least.below)}
}

func (f frame) height(width vg.Length) vg.Length {
	m := f.margins(width)
	return m.above + m.below
}

// draw draws the frame and returns the room inside it.
func (f frame) draw(c draw.Canvas) draw.Canvas {
	width := c.Size().X
	offsets, _ := f.layOut(width)
	for i, k := range f.keys {
		x, y := c.Min.X+offsets[i].X, c.Max.Y-offsets[i].Y-lineHeight/2
		if k.fill != nil {
			box := canvas.Box(x, y+3.5, sampleWidth, 7)
			canvas.FillBox(c, box, k.fill)
			if k.fill == canvas.Paper {
				axisPen.Stroke(c, box.Path())
			}
		}
		if k.pen.Width > 0 {
			k.pen.Line(c, x, y, x+sampleWidth, y)
		}
		k.marker.draw(c, vg.Point{X: x + sampleWidth/2, Y: y}, k.pen.Color, 2.4)
		label := labelText.Line(k.label).Shorten(width - sampleWidth - sampleGap)
		write(c, label, x+sampleWidth+sampleGap, y, typeset.Left)
	}
	lines, _ := f.remarkLines(width)
	for i, line := range lines {
		write(c, line, c.Min.X, c.Min.Y+(vg.Length(len(lines)-i)-0.5)*lineHeight, typeset.Left)
	}
	m := f.margins(width)
	return draw.Crop(c, 0, 0, m.below, -m.above)
}
