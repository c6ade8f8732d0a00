package ingest

import (
	"errors"
	"os"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

const sourcesBatchRows = 1 << 16

var sourcesSchema = arrow.NewSchema([]arrow.Field{
	{Name: "file", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}},
	{Name: "row", Type: arrow.PrimitiveTypes.Int64},
}, nil)

// sourcesWriter records the file and row of each transition.
type sourcesWriter struct {
	file  *os.File
	ipc   *ipc.FileWriter
	names arrow.Array
	files []int32
	lines []int64
}

func createSources(path string, names []string) (*sourcesWriter, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	writer, err := ipc.NewFileWriter(file, ipc.WithSchema(sourcesSchema))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(names, nil)
	return &sourcesWriter{file: file, ipc: writer, names: builder.NewArray()}, nil
}

func (w *sourcesWriter) add(file int32, line int64) error {
	w.files, w.lines = append(w.files, file), append(w.lines, line)
	if len(w.lines) < sourcesBatchRows {
		return nil
	}
	return w.flush()
}

func (w *sourcesWriter) flush() error {
	n := len(w.lines)
	if n == 0 {
		return nil
	}
	column := func(kind arrow.DataType, content []byte) arrow.Array {
		return array.MakeFromData(array.NewData(kind, n, []*memory.Buffer{nil, memory.NewBufferBytes(content)}, nil, 0, 0))
	}
	files := array.NewDictionaryArray(sourcesSchema.Field(0).Type, column(arrow.PrimitiveTypes.Int32, arrow.GetBytes(w.files)), w.names)
	lines := column(arrow.PrimitiveTypes.Int64, arrow.GetBytes(w.lines))
	w.files, w.lines = w.files[:0], w.lines[:0]
	return w.ipc.Write(array.NewRecord(sourcesSchema, []arrow.Array{files, lines}, int64(n)))
}

func (w *sourcesWriter) close() error { return errors.Join(w.flush(), w.ipc.Close(), w.file.Close()) }
