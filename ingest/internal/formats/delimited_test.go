package formats

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ballast/datasets"
	"ballast/ingest/internal/cells"
)

// Any text is read or refused, and each number's spelling stands for its value.
// It touches no files, and so gets much further than ingest's FuzzRun.
func FuzzText(f *testing.F) {
	f.Add("title\n\ns,a,r\n\"[1.0, 2]\",20.0,\"x\n\"\"y\"\r\n(1.5),-0,1e3\n")
	f.Add("\ufeffs;a;r\r1,50;1.234,5; 007 \r;;\r")
	f.Add("\xff\xfes\x00\t\x00a\x00\n\x001\x00\t\x002\x00")
	f.Add(`{"s":[1.0,{"x":"2"}], "a": -3.50}` + "\n\n" + `{"a":1e2,"s":null}`)
	f.Fuzz(func(t *testing.T, text string) {
		reader, err := Open(strings.NewReader(text), func(name string) bool { return len(name) == 1 })
		if err == nil {
			names := slices.Compact(slices.Sorted(slices.Values(reader.Names())))
			err = reader.Read(t.Context(), names, func(b *cells.Batch) error {
				for j, column := range b.Columns {
					for i, cell := range column {
						if !cell.IsNumber() {
							continue
						}
						if x, err := strconv.ParseFloat(b.Spelling(j, i), 64); err != nil || x != cell.Float() {
							t.Errorf("%v is spelled %q", cell.Float(), b.Spelling(j, i))
						}
					}
				}
				return nil
			})
		}
		if _, refused := errors.AsType[*datasets.InputError](err); err != nil && !refused && !errors.Is(err, ErrEmpty) {
			t.Error(err)
		}
	})
}
