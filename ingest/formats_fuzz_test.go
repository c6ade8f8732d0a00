package ingest_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"ballast/datasets"
	"ballast/ingest/internal/cells"
	"ballast/ingest/internal/columnar"
	"ballast/ingest/internal/formats"
)

func FuzzParquet(f *testing.F) {
	fuzzFormat(f, "parquet", func(ctx context.Context, data *io.SectionReader) (formats.Reader, error) {
		return columnar.OpenParquet(ctx, data)
	})
}

func FuzzArrow(f *testing.F) {
	fuzzFormat(f, "arrow", func(ctx context.Context, data *io.SectionReader) (formats.Reader, error) {
		var first [1]byte
		_, _ = data.ReadAt(first[:], 0) // an empty file is either kind
		return columnar.OpenArrow(ctx, data, first[0] != 'A')
	})
}

func FuzzNPZ(f *testing.F) {
	fuzzFormat(f, "npz", func(ctx context.Context, data *io.SectionReader) (formats.Reader, error) {
		return columnar.OpenNPZ(ctx, data)
	})
}

// fuzzFormat reads every column. Any bytes give whole rows or an InputError.
func fuzzFormat(f *testing.F, format string, open func(context.Context, *io.SectionReader) (formats.Reader, error)) {
	for name, log := range everyFormat(f, randomSteps(1, 6), 3) {
		if strings.HasPrefix(name, format) && !strings.Contains(name, " in ") {
			f.Add([]byte(log))
		}
	}
	f.Fuzz(func(t *testing.T, log []byte) {
		reader, err := open(t.Context(), io.NewSectionReader(bytes.NewReader(log), 0, int64(len(log))))
		if err == nil {
			err = reader.Read(t.Context(), reader.Names(), func(b *cells.Batch) error {
				for _, column := range b.Columns {
					if len(column) != b.Len() {
						t.Errorf("%d cells in %d rows", len(column), b.Len())
					}
				}
				return nil
			})
		}
		if _, ok := errors.AsType[*datasets.InputError](err); err != nil && !ok && !errors.Is(err, formats.ErrEmpty) {
			t.Error(err)
		}
	})
}
