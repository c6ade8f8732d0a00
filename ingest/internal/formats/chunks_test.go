package formats

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"ballast/ingest/internal/cells"
)

type panicking struct{}

func (panicking) Read([]byte) (int, error) { panic("in the source") }

func TestChunkerReportsEveryFailure(t *testing.T) {
	rows := func() io.Reader { return strings.NewReader(strings.Repeat("row\n", chunkSize)) }
	for want, source := range map[string]io.Reader{
		"in the source":  io.MultiReader(rows(), panicking{}),
		"in the parser":  io.MultiReader(rows(), strings.NewReader("bad\n"), rows()),
		"unexpected EOF": io.MultiReader(rows(), iotest.ErrReader(io.ErrUnexpectedEOF)),
	} {
		parse := func(data []byte, _ int64, _ *cells.Batch) error {
			if strings.Contains(string(data), "bad") {
				panic("in the parser")
			}
			return nil
		}
		chunks := chunker{
			source: source, line: 1, columns: 1, lastRecordEnd: endOfLastLine,
			newParser: func() func([]byte, int64, *cells.Batch) error { return parse },
		}
		if err := chunks.run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
