package cells

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestNumbersAgreeWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var b Batch
	for range 100_000 {
		x := random.NormFloat64() * math.Pow(10, float64(random.IntN(26)-8))
		text := strconv.FormatFloat(x, "ffeg"[random.IntN(4)], random.IntN(20)-1, 64)
		want, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		if cell, end := ScanDecimal([]byte(text), 0, '.'); end == len(text) && cell != Float(want) {
			t.Fatalf("scanned %s as %v", text, cell.Float())
		}
		if got, ok := b.Number(b.Parse([]byte(text), Style{})); !ok || got != want {
			t.Fatalf("parsed %s as %v", text, got)
		}
	}
}

func TestStyles(t *testing.T) {
	for _, c := range []struct {
		separator    byte
		sample, text string
		want         float64 // 0 if the text must not be read as a number
	}{
		{';', "7", "1,234", 1.234},
		{';', "7", "1.234", 1.234},
		{';', "0,5", "1.234", 0},
		{';', "0,5", "1\u00a0234,5", 1234.5},
		{';', "2.000,5", "1.234", 1234},
		{';', "0.5", "1,234", 0},
		{'\t', "7", "1,234", 0},
		{'\t', "0,5", "-1,5e-1", -0.15},
		{',', "0,5", "0,5", 0},
		{',', "7", "1,234", 0},
		{',', "2,000.5", "1,234", 1234},
		{',', "7", "0x10", 0},
		{',', "7", "1_000", 0},
	} {
		var b Batch
		style := StyleOf([][]byte{[]byte(c.sample)}, c.separator)
		if got, ok := b.Number(b.Parse([]byte(c.text), style)); got != c.want || ok != (c.want != 0) {
			t.Errorf("beside %q, between %q, %q was read as %v", c.sample, c.separator, c.text, got)
		}
	}
}
