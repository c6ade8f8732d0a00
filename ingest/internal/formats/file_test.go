package formats

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"ballast/datasets"
	"ballast/ingest/internal/cells"
)

func TestUnpackingStopsAtTheLimit(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	var file File
	defer file.Close()
	source, err := file.unpack(t.Context(), "zstd", bytes.NewReader(encoder.EncodeAll(make([]byte, 1<<20), nil)), 1000, 0)
	if err != nil {
		t.Fatal(err)
	}
	if n, err := io.Copy(io.Discard, source); n == 1<<20 || err == nil || !strings.Contains(err.Error(), "unpacks to more") {
		t.Errorf("got %d bytes and the error %v", n, err)
	}
}

func FuzzJSONBatches(f *testing.F) {
	f.Add(`{"type":"SampleBatch","eps_id":1,"obs":[[1,2],[3,null]],"actions":["a","b"],"rewards":[1,NaN],"infos":[{},{"a":1}]}`)
	f.Add(`{"type":"MultiAgentBatch","policy_batches":{"p":{"obs":{"a":[1]},"actions":[0]}}}` + "\n\n{}")
	f.Fuzz(func(t *testing.T, text string) {
		reader, err := Open(strings.NewReader(text), func(string) bool { return true })
		if batches, ok := reader.(*jsonBatches); ok {
			err = batches.Read(t.Context(), batches.Names(), func(b *cells.Batch) error {
				for _, column := range b.Columns {
					if len(column) != b.Len() {
						t.Fatalf("%d cells in %d rows", len(column), b.Len())
					}
				}
				return nil
			})
		}
		if _, ok := errors.AsType[*datasets.InputError](err); err != nil && !ok && !errors.Is(err, ErrEmpty) {
			t.Error(err)
		}
	})
}
