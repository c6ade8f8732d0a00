package canvas

import (
	"image/color"

	"gonum.org/v1/plot/vg"
)

// The neutral colours that pages and figures share, from dark to light.
var (
	Ink   = Hex(0x1B1F24) // text
	Muted = Hex(0x59626C) // secondary text and axes
	Rule  = Hex(0xC4CAD1) // dividing lines
	Grid  = Hex(0xE6E9EC) // lines behind data
	Paper = Hex(0xFFFFFF)
)

// Hex returns the opaque colour 0xRRGGBB.
func Hex(rgb uint32) color.RGBA {
	return color.RGBA{R: uint8(rgb >> 16), G: uint8(rgb >> 8), B: uint8(rgb), A: 0xFF}
}

// Tint returns c mixed with white; a strength of 1 leaves it as it is.
func Tint(c color.RGBA, strength float64) color.RGBA {
	mix := func(channel uint8) uint8 { return 0xFF - uint8(strength*float64(0xFF-channel)) }
	return color.RGBA{R: mix(c.R), G: mix(c.G), B: mix(c.B), A: 0xFF}
}

// Box returns the rectangle that hangs from its top left corner.
func Box(left, top, width, height vg.Length) vg.Rectangle {
	return vg.Rectangle{Min: vg.Point{X: left, Y: top - height}, Max: vg.Point{X: left + width, Y: top}}
}

// FillBox paints a rectangle.
func FillBox(c vg.Canvas, box vg.Rectangle, fill color.Color) {
	c.SetColor(fill)
	c.Fill(box.Path())
}

// Pen draws lines. Without Dashes they are solid.
type Pen struct {
	Color  color.Color
	Width  vg.Length
	Dashes []vg.Length
}

// Stroke draws a path.
func (p Pen) Stroke(c vg.Canvas, path vg.Path) {
	c.SetColor(p.Color)
	c.SetLineWidth(p.Width)
	c.SetLineDash(p.Dashes, 0)
	c.Stroke(path)
}

// Line draws from (x0, y0) to (x1, y1).
func (p Pen) Line(c vg.Canvas, x0, y0, x1, y1 vg.Length) {
	p.Stroke(c, Through(vg.Point{X: x0, Y: y0}, vg.Point{X: x1, Y: y1}))
}

// Through returns the open path that joins points.
func Through(points ...vg.Point) vg.Path {
	var path vg.Path
	for i, point := range points {
		if i == 0 {
			path.Move(point)
		} else {
			path.Line(point)
		}
	}
	return path
}
