package typeset

import (
	"slices"
	"strings"
	"testing"

	"codeberg.org/go-fonts/dejavu/dejavumathtexgyre"
)

// Capitals stand for Hebrew letters, as in the examples of Unicode's annex 9.
func TestRightToLeftTextIsInReadingOrder(t *testing.T) {
	hebrew := strings.NewReplacer("A", "\u05d0", "B", "\u05d1", "C", "\u05d2", "D", "\u05d3").Replace
	for markup, want := range map[string]string{
		Label(hebrew("AB 12 (CD)")):                            "(DC) 12 BA",
		Label(hebrew("AB 1.5 C 20%")):                          "20% C 1.5 BA",
		Label(hebrew("12 AB")):                                 "BA 12",
		Label(hebrew("AB < 5")):                                "5 > BA",
		Label(hebrew("AB big box C")):                          "C big box BA",
		Label(hebrew("go AB 12 CD now")):                       "go DC 12 BA now",
		Label(hebrew("AB")) + " 30%, " + Label(hebrew("CD 2")): "BA 30%, 2 DC",
		Prose(hebrew(`in "AB 1", "CD" 7 times`)):               `in "1 BA", "DC" 7 times`,
	} {
		if got := (Line{glyphs: visualOrder(plain.Line(markup).glyphs)}).String(); got != hebrew(want) {
			t.Errorf("%+q is drawn as %+q, want %s", markup, got, want)
		}
	}
}

func TestArabicLettersJoin(t *testing.T) {
	// Kaf initial, teh medial, alef final, and beh alone, since alef joins nothing after it.
	if got, want := plain.Line(Label("\u0643\u062a\u0627\u0628")).String(), "\ufedb\ufe98\ufe8e\u0628"; got != want {
		t.Errorf("got %+q, want %+q", got, want)
	}
}

func TestLongCodesBreakAtHyphens(t *testing.T) {
	var got []string
	for _, line := range plain.Wrap("temperature-swamps-reward", plain.Line("temperature-swamps-rew").Width()) {
		got = append(got, line.String())
	}
	if !slices.Equal(got, []string{"temperature-swamps-", "reward"}) {
		t.Errorf("got %q", got)
	}
}

func TestFallbackSuppliesOnlyWhatDejaVuLacks(t *testing.T) {
	spare, err := ParseFont(dejavumathtexgyre.TTF)
	if err != nil {
		t.Fatal(err)
	}
	const text = "a\U0001D49C左" // the spare font has the script A, and no Chinese
	release := UseFallback(spare)
	line := plain.Line(text)
	release()
	if line.String() != "a\U0001D49C‹5DE6›" || line.glyphs[0].face != regular {
		t.Errorf("with the font, got %q", line)
	}
	if got := plain.Line(text).String(); got != "a‹1D49C›‹5DE6›" {
		t.Errorf("after it, got %q", got)
	}
}
