package formats

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ballast/ingest/internal/cells"
)

// The text is written by the standard library, and spans many chunks.
func TestAwkwardTextSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"first", "second"}
	var want [][]string
	var asCSV, asJSON bytes.Buffer
	for range 30_000 {
		row := make([]string, len(names))
		for j := range row {
			for range random.IntN(12) {
				row[j] += string(`x,;"\ `[random.IntN(6)]) + "\n"[:random.IntN(5)/4]
			}
			row[j] = `"` + row[j] + "x"
		}
		want = append(want, row)
		if err := json.NewEncoder(&asJSON).Encode(map[string]string{"first": row[0], "second": row[1]}); err != nil {
			t.Fatal(err)
		}
	}
	if err := csv.NewWriter(&asCSV).WriteAll(append([][]string{names}, want...)); err != nil {
		t.Fatal(err)
	}
	for _, source := range []*bytes.Buffer{&asCSV, &asJSON} {
		reader, err := Open(source, func(name string) bool { return slices.Contains(names, name) })
		if err != nil {
			t.Fatal(err)
		}
		var got [][]string
		err = reader.Read(t.Context(), names, func(b *cells.Batch) error {
			for i := range b.Len() {
				got = append(got, []string{string(b.Bytes(b.Columns[0][i])), string(b.Bytes(b.Columns[1][i]))})
			}
			return nil
		})
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("%s came back changed (error: %v)", reader.Describe(), err)
		}
	}
}

// Whatever the standard library takes for an object on one line, so must we.
func FuzzJSONWalker(f *testing.F) {
	f.Add(`{"a":[1,-2.5e3,{"b":"\u00e9\""}],"c":null, "d":true}`)
	f.Add(`{"a":[1,],"b":01}`)
	f.Fuzz(func(t *testing.T, line string) {
		walker := jsonWalker{leaf: func([]byte, cells.Cell, []byte) {}}
		problem := walker.walk([]byte(line))
		plain := strings.HasPrefix(line, "{") && len(line) < 2*maxNesting && !strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' })
		if plain && json.Valid([]byte(line)) && problem != "" {
			t.Errorf("%q: %s", line, problem)
		}
	})
}

// Chunks are cut by one scan and parsed by another, which must agree on quotes.
func FuzzRecordEnds(f *testing.F) {
	f.Add("a, \"b\n\"\"c\",d\"e\n\"f\" \"g\nh\n\"i\n")
	f.Fuzz(func(t *testing.T, text string) {
		const comma = separator(',')
		data, want := []byte(text), 0
		for at := 0; at < len(data); at++ {
			if _, at, _ = comma.cell(data, at); at < len(data) && data[at] == '\n' {
				want = at + 1
			}
		}
		if got := comma.lastRecordEnd(data); got != want {
			t.Errorf("%q: records end at %d, and cells at %d", text, got, want)
		}
	})
}
