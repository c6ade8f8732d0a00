package typeset

import (
	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// Room above and below the baseline, in sizes of the text. It includes
// superscripts and subscripts.
const (
	ascent  = 0.95
	descent = 0.25
)

// ForPlot returns the style in the form that gonum's plot takes, so that its
// axes understand markup.
func (s Style) ForPlot(x text.XAlignment, y text.YAlignment) text.Style {
	f := font.Font{Size: s.Size}
	if s.Bold {
		f.Weight = xfont.WeightBold
	}
	return text.Style{Color: s.Color, Font: f, XAlign: x, YAlign: y, Handler: handler{}}
}

// handler is a [text.Handler] for one line of markup.
type handler struct{}

func (handler) Cache() *font.Cache {
	return font.NewCache(font.Collection{{Font: font.Font{Typeface: regular.name}, Face: regular.parsed()}})
}

func (handler) Extents(f font.Font) font.Extents {
	return font.Extents{Ascent: ascent * f.Size, Descent: descent * f.Size, Height: (ascent + descent) * f.Size}
}

func (handler) Lines(markup string) []string { return []string{markup} }

func (handler) Box(markup string, f font.Font) (width, height, depth vg.Length) {
	return styleOf(text.Style{Font: f}).Line(markup).Width(), ascent * f.Size, descent * f.Size
}

func (handler) Draw(c vg.Canvas, markup string, style text.Style, at vg.Point) {
	c.Push()
	defer c.Pop()
	c.Translate(at)
	c.Rotate(style.Rotation)
	baseline := vg.Length(style.YAlign) * (ascent + descent) * style.Font.Size
	styleOf(style).Line(markup).Draw(c, vg.Point{Y: baseline}, Align(-style.XAlign))
}

func styleOf(s text.Style) Style {
	return Style{Size: s.Font.Size, Bold: s.Font.Weight == xfont.WeightBold, Color: s.Color}
}
