package typeset

import (
	"cmp"
	"image/color"
	"slices"
	"strings"

	"golang.org/x/image/font/sfnt"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// look is the font, size and height above the baseline of a glyph.
type look struct {
	face       *face
	size, rise vg.Length
	// inRightToLeft marks the glyphs of a label that reads from the right.
	inRightToLeft bool
}

type glyph struct {
	look
	char  rune
	width vg.Length
}

// Line is text that has been set and can be measured and drawn.
type Line struct {
	glyphs []glyph
	color  color.Color
}

// Align is the share of a line's width that lies left of its anchor.
type Align float64

// The usual alignments.
const (
	Left   Align = 0
	Centre Align = 0.5
	Right  Align = 1
)

// Width returns the room that the line takes.
func (l Line) Width() vg.Length {
	var width vg.Length
	for _, g := range l.glyphs {
		width += g.width
	}
	return width
}

// String returns the characters that the line shows.
func (l Line) String() string {
	chars := make([]rune, len(l.glyphs))
	for i, g := range l.glyphs {
		chars[i] = g.char
	}
	return string(chars)
}

// Shorten returns the line with as much of its middle cut out as width demands.
// Both ends stay, because long labels often differ only at one of them.
func (l Line) Shorten(width vg.Length) Line {
	if len(l.glyphs) == 0 || l.Width() <= width {
		return l
	}
	ellipsis := appendGlyph(nil, new(sfnt.Buffer), look{regular, l.glyphs[0].size, l.glyphs[0].rise, l.glyphs[0].inRightToLeft}, '…')
	room := width - ellipsis[0].width
	head, tail := 0, len(l.glyphs)
	for head < tail {
		if head <= len(l.glyphs)-tail {
			if room -= l.glyphs[head].width; room < 0 {
				break
			}
			head++
		} else {
			if room -= l.glyphs[tail-1].width; room < 0 {
				break
			}
			tail--
		}
	}
	return Line{slices.Concat(l.glyphs[:head], ellipsis, l.glyphs[tail:]), l.color}
}

// Wrap sets markup on lines no wider than width. It breaks at spaces, and
// inside a word only when the word alone is too wide: if it can, after a hyphen,
// an underscore or a slash.
func (s Style) Wrap(markup string, width vg.Length) []Line {
	var lines []Line
	for rest := s.Line(markup).glyphs; len(rest) > 0; {
		end := lineEnd(rest, width)
		lines = append(lines, Line{rest[:end], s.Color})
		for rest = rest[end:]; len(rest) > 0 && rest[0].char == ' '; {
			rest = rest[1:]
		}
	}
	return lines
}

func lineEnd(glyphs []glyph, width vg.Length) int {
	lastSpace, lastJoint := 0, 0
	for i, g := range glyphs {
		if g.char == ' ' {
			lastSpace = i
		}
		if width -= g.width; width < 0 {
			if lastSpace > 0 {
				return lastSpace
			}
			return cmp.Or(lastJoint, i, 1)
		}
		if i > 0 && strings.ContainsRune("-_/", g.char) {
			lastJoint = i + 1
		}
	}
	return len(glyphs)
}

// Draw puts the line on c with its baseline through anchor.
func (l Line) Draw(c vg.Canvas, anchor vg.Point, align Align) {
	c.SetColor(l.color)
	x := anchor.X - vg.Length(align)*l.Width()
	for rest := visualOrder(l.glyphs); len(rest) > 0; {
		first, end := rest[0], 1
		for end < len(rest) && rest[end].look == first.look {
			end++
		}
		run := Line{glyphs: rest[:end]}
		face := font.Face{Font: font.Font{Typeface: first.face.name, Size: first.size}, Face: first.face.parsed()}
		if at := (vg.Point{X: x, Y: anchor.Y + first.rise}); first.face.file == nil {
			c.Fill(Outline(face, at, run.String()))
		} else {
			c.FillString(face, at, run.String())
		}
		x += run.Width()
		rest = rest[end:]
	}
}
