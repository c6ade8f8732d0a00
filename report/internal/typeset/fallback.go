package typeset

import (
	"sync"
	"sync/atomic"
	"unicode"

	xfont "golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// Text is measured deep inside plot's axes, where no font can be handed down, so
// the fallback belongs to the process, and drawings take turns to set it.
var (
	fallback atomic.Pointer[face]
	drawing  sync.RWMutex
)

// reordered are the scripts whose letters must be reordered or merged to be
// read. Drawn one by one they would spell something else.
var reordered = []*unicode.RangeTable{
	unicode.Devanagari, unicode.Bengali, unicode.Gurmukhi, unicode.Gujarati, unicode.Oriya, unicode.Tamil, unicode.Telugu,
	unicode.Kannada, unicode.Malayalam, unicode.Sinhala, unicode.Tibetan, unicode.Myanmar, unicode.Khmer,
}

// ParseFont reads a TrueType or OpenType font, or the first of a collection.
func ParseFont(file []byte) (*sfnt.Font, error) {
	collection, err := sfnt.ParseCollection(file)
	if err != nil {
		return nil, err
	}
	return collection.Font(0)
}

// UseFallback has spare, which may be nil, supply the characters that DejaVu
// lacks, until release is called. Calls must not nest.
func UseFallback(spare *sfnt.Font) (release func()) {
	if spare == nil {
		drawing.RLock()
		return drawing.RUnlock
	}
	drawing.Lock()
	fallback.Store(&face{parsed: func() *sfnt.Font { return spare }})
	return func() {
		fallback.Store(nil)
		drawing.Unlock()
	}
}

// Outline returns the shapes of text, without kerning.
func Outline(face font.Face, at vg.Point, text string) vg.Path {
	var (
		buffer  sfnt.Buffer
		outline vg.Path
	)
	em := fixed.Int26_6(face.Face.UnitsPerEm())
	scale := face.Font.Size / vg.Length(em)
	place := func(q fixed.Point26_6) vg.Point {
		return vg.Point{X: at.X + vg.Length(q.X)*scale, Y: at.Y - vg.Length(q.Y)*scale}
	}
	for _, r := range text {
		// These cannot fail: typeset has replaced whatever the font lacks.
		index, _ := face.Face.GlyphIndex(&buffer, r)
		advance, _ := face.Face.GlyphAdvance(&buffer, index, em, xfont.HintingNone)
		segments, _ := face.Face.LoadGlyph(&buffer, index, em, nil)
		for _, s := range segments {
			switch s.Op {
			case sfnt.SegmentOpMoveTo:
				outline.Move(place(s.Args[0]))
			case sfnt.SegmentOpLineTo:
				outline.Line(place(s.Args[0]))
			case sfnt.SegmentOpQuadTo:
				outline.QuadTo(place(s.Args[0]), place(s.Args[1]))
			case sfnt.SegmentOpCubeTo:
				outline.CubeTo(place(s.Args[0]), place(s.Args[1]), place(s.Args[2]))
			}
		}
		at.X += vg.Length(advance) * scale
	}
	return outline
}
