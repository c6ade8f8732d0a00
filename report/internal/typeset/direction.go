package typeset

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/text/unicode/bidi"
	"golang.org/x/text/unicode/norm"
	"gonum.org/v1/plot/vg"
)

func classOf(r rune) bidi.Class {
	properties, _ := bidi.LookupRune(r)
	return properties.Class()
}

func isRightToLeft(r rune) bool { return classOf(r) == bidi.R || classOf(r) == bidi.AL }

func isLeftToRight(r rune) bool { return classOf(r) == bidi.L }

// readsFromRight reports whether the first letter of text is Hebrew, Arabic or the like.
func readsFromRight(text string) bool {
	for _, r := range text {
		if isRightToLeft(r) || isLeftToRight(r) {
			return isRightToLeft(r)
		}
	}
	return false
}

// visualOrder returns the glyphs from left to right, as a canvas draws them. It
// follows Unicode's bidirectional algorithm in outline, and keeps each label
// and quotation to itself, so that the numbers around it stay in their places.
func visualOrder(glyphs []glyph) []glyph {
	ordered := slices.Clone(glyphs)
	for start := 0; start < len(ordered); start++ {
		if length := rightToLeftStretch(ordered[start:]); length > 0 {
			turn(ordered[start : start+length])
			start += length - 1
		}
	}
	return ordered
}

// rightToLeftStretch returns how many of the first glyphs read from the right.
func rightToLeftStretch(glyphs []glyph) (length int) {
	if glyphs[0].inRightToLeft {
		for length < len(glyphs) && glyphs[length].inRightToLeft {
			length++
		}
		return length
	}
	if !isRightToLeft(glyphs[0].char) {
		return 0
	}
	open := 0
	for i, g := range glyphs {
		switch r := g.char; {
		case g.inRightToLeft || isLeftToRight(r) || strings.ContainsRune(`"“”‹`, r):
			return length
		case r == '(' || r == '[':
			open++
		case (r == ')' || r == ']') && open > 0:
			open, length = open-1, i+1
		case isRightToLeft(r) || unicode.IsDigit(r) || unicode.IsMark(r):
			length = i + 1
		}
	}
	return length
}

var mirrored = map[rune]rune{'(': ')', ')': '(', '[': ']', ']': '[', '{': '}', '}': '{', '<': '>', '>': '<', '≤': '≥', '≥': '≤', '«': '»', '»': '«'}

// turn reverses a stretch, except for the numbers and Latin words in it.
func turn(stretch []glyph) {
	for i := 0; i < len(stretch); i++ {
		if length := leftToRightRun(stretch[i:]); length > 0 {
			slices.Reverse(stretch[i : i+length])
			i += length - 1
		} else if mirror, ok := mirrored[stretch[i].char]; ok {
			stretch[i].char = mirror
		}
	}
	slices.Reverse(stretch)
}

// leftToRightRun returns the length of the number, Latin phrase or code point
// that glyphs begin with.
func leftToRightRun(glyphs []glyph) (length int) {
	inPhrase := false
	for i, g := range glyphs {
		r := g.char
		beforeDigit := i+1 < len(glyphs) && unicode.IsDigit(glyphs[i+1].char)
		switch {
		case isLeftToRight(r) || r == '‹' || r == '›':
			inPhrase, length = true, i+1
		case unicode.IsDigit(r), i > 0 && i == length && classOf(r) == bidi.ET:
			length = i + 1
		case i > 0 && beforeDigit && strings.ContainsRune(".,:/+-−", r): // inside a number
		case !inPhrase || isRightToLeft(r) || mirrored[r] != 0:
			return length
		}
	}
	return length
}

// arabicForms holds each letter's isolated and final form and, if it joins the
// next letter, its initial and medial one. Unicode lists them in that order.
var arabicForms = sync.OnceValue(func() map[rune][]rune {
	const tatweel = 0x0640 // only lengthens a join
	forms := map[rune][]rune{tatweel: {tatweel, tatweel, tatweel, tatweel}}
	for _, block := range [][2]rune{{0xFE80, 0xFEF4}, {0xFB50, 0xFBFF}} {
		for form := block[0]; form <= block[1]; form++ {
			if letter := []rune(norm.NFKC.String(string(form))); len(letter) == 1 && letter[0] != form {
				forms[letter[0]] = append(forms[letter[0]], form)
			}
		}
	}
	return forms
})

// joinArabic gives each Arabic letter the form that its neighbours call for.
func joinArabic(glyphs []glyph, buffer *sfnt.Buffer) {
	joinedBefore := false
	for i, g := range glyphs {
		if unicode.IsMark(g.char) {
			continue
		}
		forms, form := arabicForms()[g.char], 0
		if joinedBefore && len(forms) > 1 {
			form = 1
		}
		if joinedBefore = len(forms) == 4; joinedBefore {
			next := slices.IndexFunc(glyphs[i+1:], func(g glyph) bool { return !unicode.IsMark(g.char) })
			if next >= 0 && len(arabicForms()[glyphs[i+1+next].char]) > 1 {
				form += 2
			}
		}
		if form == 0 {
			continue
		}
		if ems, ok := g.face.advance(buffer, forms[form]); ok {
			glyphs[i].char, glyphs[i].width = forms[form], vg.Length(ems)*g.size
		}
	}
}
