package ingest

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
)

// Locate returns the file and the row in the user's log of some transitions, from
// the [SourcesFile] that [Run] wrote into dir.
func Locate(dir string, transitions []int32) (files []string, rows []int64, err error) {
	file, err := os.Open(filepath.Join(dir, SourcesFile))
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	reader, err := ipc.NewFileReader(file, ipc.WithSchema(sourcesSchema))
	if err != nil {
		return nil, nil, err
	}
	files, rows = make([]string, len(transitions)), make([]int64, len(transitions))
	first := 0
	for batch := range reader.NumRecords() {
		record, err := reader.Record(batch)
		if err != nil {
			return nil, nil, err
		}
		names, lines := record.Column(0).(*array.Dictionary), record.Column(1).(*array.Int64)
		for i, transition := range transitions {
			if at := int(transition) - first; at >= 0 && at < lines.Len() {
				files[i], rows[i] = names.ValueStr(at), lines.Value(at)
			}
		}
		first += lines.Len()
	}
	return files, rows, reader.Close()
}
