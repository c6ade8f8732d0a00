// Package formats recognises a log's format by its content and reads it as
// batches of columns. It knows nothing of episodes.
package formats

import (
	"bytes"
	"context"
	"errors"
	"io"

	"ballast/datasets"
	"ballast/ingest/internal/cells"
)

// Limits, far above real use, past which a file is refused.
const (
	maxLine    = 16 << 20
	maxColumns = 100_000
	maxNesting = 64
)

// ErrEmpty is returned for a file with nothing in it but blank space.
var ErrEmpty = errors.New("the file is empty")

// Reader reads one log. Its errors about the content are
// [datasets.InputError] values that lack only the file's name.
type Reader interface {
	// Names lists the columns. A list or an object is one column for each
	// value in it: obs_0, obs_1, or obs.speed.
	Names() []string
	// Sparse reports whether rows name their own columns, so that Read may be
	// asked for, and may come upon, columns that Names lacks.
	Sparse() bool
	// Read passes the named columns to use, in row order. A batch is valid
	// only during the call. Read may be called once.
	Read(ctx context.Context, names []string, use func(*cells.Batch) error) error
	// Describe names the format and the dialect that Read found.
	Describe() string
}

// Open returns the reader for the format that source is in. Relevant reports
// whether a name might be that of a column the caller wants; it tells a header
// from a title, and is called from several goroutines.
func Open(source io.Reader, relevant func(name string) bool) (Reader, error) {
	head, source, err := peek(source)
	if err != nil {
		return nil, err
	}
	for _, format := range binaryFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return nil, &datasets.InputError{Problem: "it is " + format.name + ", which Ballast does not read", Remedy: format.remedy}
		}
	}
	text, err := openText(head, source)
	if err != nil {
		return nil, err
	}
	switch opening := firstContent(text.head); {
	case len(cells.Trim(text.head)) == 0 && text.whole:
		return nil, ErrEmpty
	case bytes.HasPrefix(opening, []byte("{")):
		return openJSONLines(text, relevant)
	case bytes.HasPrefix(opening, []byte("[")) && bytes.IndexAny(bytes.TrimSpace(opening[1:]), "{[") == 0:
		return nil, &datasets.InputError{
			Problem: "it is one JSON array, not JSON Lines",
			Remedy:  "write one object a line, as `jq -c '.[]'` does",
		}
	}
	return openDelimited(text, relevant)
}

const saveAsText = "save the log as CSV or JSON Lines"

var binaryFormats = []struct{ magic, name, remedy string }{
	{"\x1f\x8b", "compressed with gzip", "unpack it first"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it first"},
	{"PAR1\x15", "a Parquet file", saveAsText},
	{"ARROW1\x00", "an Arrow file", saveAsText},
	{"\x89HDF", "an HDF5 file", saveAsText},
	{"PK\x03\x04", "a zip archive, such as a workbook or an npz file", saveAsText},
	{"\xd0\xcf\x11\xe0", "an Excel workbook", saveAsText},
	{"\x93NUMPY", "a NumPy array", saveAsText},
	{"\x80\x04\x95", "a Python pickle", saveAsText},
	{"\x80\x05\x95", "a Python pickle", saveAsText},
	{"\xff\xfe\x00\x00", "UTF-32 text", "save it as UTF-8"},
}

// firstContent skips blank space, comments and a code fence.
func firstContent(head []byte) []byte {
	for {
		head = bytes.TrimSpace(head)
		if !bytes.HasPrefix(head, []byte("//")) && !bytes.HasPrefix(head, []byte("#")) && !bytes.HasPrefix(head, []byte("```")) {
			return head
		}
		_, head, _ = bytes.Cut(head, []byte("\n"))
	}
}
