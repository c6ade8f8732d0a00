package typeset

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/image/font/sfnt"
	"gonum.org/v1/plot/vg"
)

var plain = Style{Size: 10}

func TestFontsCoverEveryCharacterThatTheReportWrites(t *testing.T) {
	var buffer sfnt.Buffer
	seen := map[rune]bool{}
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
		for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
			if text, err := strconv.Unquote(literal); err == nil {
				for _, r := range text {
					seen[r] = true
				}
			}
		}
		return err
	})
	if err != nil || !seen['ζ'] || !seen['−'] {
		t.Fatalf("did not find the report's strings: %v", err)
	}
	for _, r := range "βηΦΨ‖√≤≥≈∇∞²⁻¹₀" { // for messages from other stages
		seen[r] = true
	}
	for r := range seen {
		for _, f := range faces {
			if _, ok := f.advance(&buffer, r); !ok && r >= ' ' {
				t.Errorf("%s lacks %q", f.name, r)
			}
		}
	}
}

func TestLabelsStayText(t *testing.T) {
	for label, want := range map[string]string{
		`a^{2} b_{1} *{c} $d$ \`: `a^{2} b_{1} *{c} $d$ \`,
		"a\tb\u202e":             "a‹09›b‹202E›",
		"中😀":                     "‹4E2D›‹1F600›",
		"e\u0301":                "é",
		"":                       "“”",
	} {
		if got := plain.Line(Label(label)).String(); got != want {
			t.Errorf("%q shows as %q, want %q", label, got, want)
		}
	}
}

func TestMarkupSetsScriptsAndFaces(t *testing.T) {
	g := plain.Line("a^{b}_{c}*{d}$e$f").glyphs
	if len(g) != 6 || g[1].rise <= 0 || g[1].size >= g[0].size || g[2].rise >= 0 ||
		g[3].face != bold || g[4].face != italic || g[5].look != g[0].look {
		t.Errorf("glyphs are %+v", g)
	}
}

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{Number(0), "0"},
		{Number(-0.97321), "−0.973"},
		{Number(-123456), "−123,000"},
		{Number(999999), "1×10^{6}"},
		{Number(-7.5e-4), "−7.5×10^{−4}"},
		{Number(0.00099996), "0.001"},
		{Rounded(0.9999, -1), "0.9999"},
		{Count(1234567), "1,234,567"},
		{Percent(0.9999), "over 99%"},
		{Percent(0.00004), "0.004%"},
		{Percent(2e-9), "under 0.001%"},
		{Percent(1), "100%"},
		{Prose("fell to 1.2e-05 (-3e+08)"), "fell to 1.2×10^{−5} (−3×10^{8})"},
		{Prose("set c1=1e+05 for \"a 1e5\"\nnow"), `set c1=1e+05 for "a 1e5" now`},
	} {
		if got := strings.ReplaceAll(c[0], "\u202f", ""); got != c[1] {
			t.Errorf("got %q, want %q", got, c[1])
		}
	}
}

func TestWrapKeepsEveryCharacterWithinTheWidth(t *testing.T) {
	text := "some short words and " + strings.Repeat("W", 40) + " more"
	for _, width := range []vg.Length{12, 60, 200} {
		var joined string
		for _, line := range plain.Wrap(text, width) {
			if line.Width() > width {
				t.Errorf("%q is wider than %v", line, width)
			}
			joined += line.String()
		}
		if strings.ReplaceAll(joined, " ", "") != strings.ReplaceAll(text, " ", "") {
			t.Errorf("at width %v the text became %q", width, joined)
		}
	}
}

func TestShortenKeepsBothEnds(t *testing.T) {
	line := plain.Line("start" + strings.Repeat("-", 99) + "end").Shorten(80)
	if text := line.String(); line.Width() > 80 || !strings.HasPrefix(text, "start") ||
		!strings.HasSuffix(text, "end") || !strings.Contains(text, "…") {
		t.Errorf("got %q, %v wide", text, line.Width())
	}
}

func TestRoundedUpNeverReadsLower(t *testing.T) {
	for x, want := range map[float64]string{0: "0", 1.7: "1.7", 0.004321: "0.00433", 0.004329: "0.00433", 999.1: "1,000"} {
		if got := RoundedUp(x); got != want {
			t.Errorf("RoundedUp(%v) = %s, want %s", x, got, want)
		}
	}
}
