package typeset

import (
	"sync"
	"unicode"

	"codeberg.org/go-fonts/dejavu/dejavusanscondensed"
	"codeberg.org/go-fonts/dejavu/dejavusanscondensedbold"
	"codeberg.org/go-fonts/dejavu/dejavusanscondensedoblique"
	xfont "golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
)

// face is one of the embedded fonts. They are DejaVu because plot's own fonts
// lack much of the mathematics and most other scripts.
type face struct {
	name   font.Typeface
	file   []byte // nil for a user's font, which is drawn as outlines
	parsed func() *sfnt.Font
}

var (
	regular = newFace("DejaVuSansCondensed", dejavusanscondensed.TTF)
	bold    = newFace("DejaVuSansCondensed-Bold", dejavusanscondensedbold.TTF)
	italic  = newFace("DejaVuSansCondensed-Oblique", dejavusanscondensedoblique.TTF)
	faces   = []*face{regular, bold, italic}
)

func newFace(name font.Typeface, file []byte) *face {
	return &face{name: name, file: file, parsed: sync.OnceValue(func() *sfnt.Font {
		parsed, err := sfnt.Parse(file)
		if err != nil {
			panic("typeset: an embedded font is damaged: " + err.Error())
		}
		return parsed
	})}
}

// FontFile returns the TrueType file of a font that [Line.Draw] handed to a
// canvas. The caller must not change it.
func FontFile(f font.Font) []byte {
	for _, candidate := range faces {
		if candidate.name == f.Typeface {
			return candidate.file
		}
	}
	return regular.file
}

// advance returns the width of r in ems, and whether the face can show it.
func (f *face) advance(buffer *sfnt.Buffer, r rune) (ems float64, ok bool) {
	// The PDF writer addresses glyphs with 16 bits.
	if r > 0xFFFF && f.file != nil || !unicode.IsGraphic(r) {
		return 0, false
	}
	parsed := f.parsed()
	index, err := parsed.GlyphIndex(buffer, r)
	if err != nil || index == 0 {
		return 0, false
	}
	em := fixed.Int26_6(parsed.UnitsPerEm())
	if f.file == nil { // a user's glyph may be a bitmap, or damaged
		if _, err := parsed.LoadGlyph(buffer, index, em, nil); err != nil {
			return 0, false
		}
	}
	width, err := parsed.GlyphAdvance(buffer, index, em, xfont.HintingNone)
	return float64(width) / float64(em), err == nil
}
