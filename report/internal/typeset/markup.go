// Package typeset measures, wraps and draws text, the same way in a figure as
// on a page.
//
// Every string that it takes is markup:
//
//	10^{−4}   superscript
//	ε_{T}     subscript
//	*{word}   bold
//	<{word}   a label that reads from the right
//	$n$       italic
//	\$        the next character as it is
//
// Text from elsewhere must therefore pass through [Label] or [Prose].
package typeset

import (
	"fmt"
	"image/color"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/text/unicode/norm"
	"gonum.org/v1/plot/vg"
)

// Style is how a text looks before its markup applies.
type Style struct {
	Size  vg.Length
	Bold  bool
	Color color.Color
}

// Proportions of a superscript or subscript, in sizes of the text around it.
const (
	scriptSize      = 0.72
	superscriptRise = 0.38
	subscriptRise   = -0.17
)

// Line sets markup on one line. A character that the font lacks, or that has no
// shape, appears as its code point (‹4E2D›), so that labels stay distinct.
func (s Style) Line(markup string) Line {
	current := look{face: regular, size: s.Size}
	if s.Bold {
		current.face = bold
	}
	var (
		line   = Line{color: s.Color}
		outer  []look
		buffer sfnt.Buffer
	)
	parse(markup, func(sign rune) {
		outer, current = append(outer, current), current.inside(sign)
	}, func() {
		current, outer = outer[len(outer)-1], outer[:len(outer)-1]
	}, func(r rune, inItalic bool) {
		shown := current
		if inItalic && shown.face == regular {
			shown.face = italic
		}
		line.glyphs = appendGlyph(line.glyphs, &buffer, shown, r)
	})
	joinArabic(line.glyphs, &buffer)
	return line
}

// parse reports each group's opening sign and end, and each character to show.
func parse(markup string, open func(sign rune), end func(), show func(r rune, italic bool)) {
	runes, depth, inItalic := []rune(markup), 0, false
	for i := 0; i < len(runes); i++ {
		r, more := runes[i], i+1 < len(runes)
		switch {
		case more && runes[i+1] == '{' && strings.ContainsRune("^_*<", r):
			open(r)
			i, depth = i+1, depth+1
		case r == '}' && depth > 0:
			end()
			depth--
		case r == '$':
			inItalic = !inItalic
		default:
			if r == '\\' && more {
				i++
			}
			show(runes[i], inItalic)
		}
	}
}

// inside returns the look of a group that opens with the given sign.
func (l look) inside(sign rune) look {
	switch sign {
	case '^':
		l.size, l.rise = l.size*scriptSize, l.rise+l.size*superscriptRise
	case '_':
		l.size, l.rise = l.size*scriptSize, l.rise+l.size*subscriptRise
	case '<':
		l.inRightToLeft = true
	default:
		l.face = bold
	}
	return l
}

func appendGlyph(glyphs []glyph, buffer *sfnt.Buffer, l look, r rune) []glyph {
	if ems, ok := l.face.advance(buffer, r); ok {
		return append(glyphs, glyph{l, r, vg.Length(ems) * l.size})
	}
	if spare := fallback.Load(); spare != nil && !unicode.In(r, reordered...) {
		if ems, ok := spare.advance(buffer, r); ok {
			l.face = spare
			return append(glyphs, glyph{l, r, vg.Length(ems) * l.size})
		}
	}
	for _, substitute := range fmt.Sprintf("‹%02X›", r) {
		glyphs = appendGlyph(glyphs, buffer, l, substitute)
	}
	return glyphs
}

var codePoint = regexp.MustCompile(`‹[0-9A-F]{2}|[0-9A-F]{2}›`)

// HasCodePoint reports whether drawn text holds a code point, or the end of one.
func HasCodePoint(text string) bool { return codePoint.MatchString(text) }

var escaper = strings.NewReplacer(`\`, `\\`, `{`, `\{`, `}`, `\}`, `$`, `\$`)

// Label returns the markup that shows a user's text as it is.
func Label(text string) string {
	if strings.TrimSpace(text) == "" {
		return "“" + text + "”"
	}
	escaped := escaper.Replace(norm.NFC.String(text))
	if readsFromRight(text) {
		return "<{" + escaped + "}"
	}
	return escaped
}

// quotedOrExponent matches a quotation first, so that a label or a setting
// quoted in a message keeps its spelling.
var quotedOrExponent = regexp.MustCompile("\"[^\"]*\"|`[^`]*`|(^|[ (\\[])(-?\\d(?:\\.\\d+)?)e([-+]?\\d{1,3})\\b")

// Prose returns the markup for a message from another stage. It is [Label],
// except that white space is collapsed and a number like 1.2e-05 is typeset.
func Prose(message string) string {
	escaped := escaper.Replace(norm.NFC.String(strings.Join(strings.Fields(message), " ")))
	return quotedOrExponent.ReplaceAllStringFunc(escaped, func(match string) string {
		parts := quotedOrExponent.FindStringSubmatch(match)
		exponent, err := strconv.Atoi(parts[3])
		if err != nil {
			return match
		}
		return parts[1] + scientific(parts[2], exponent)
	})
}
