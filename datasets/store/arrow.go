package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// Column is a named column of an Arrow file. Values points to a []int32,
// []int64, []float64, []bool or [][]float64, so that one list of columns serves
// both [WriteArrow] and [ReadArrow].
type Column struct {
	Name   string
	Values any
}

// valuesPerBatch bounds the copy that writing or reading a record batch makes.
const valuesPerBatch = 1 << 20

// WriteArrow writes columns of equal length as an Arrow IPC file.
func WriteArrow(path string, columns ...Column) error {
	fields := make([]arrow.Field, len(columns))
	rows, widest := 0, 1
	for i, column := range columns {
		fields[i].Name = column.Name
		switch values := column.Values.(type) {
		case *[]int32:
			fields[i].Type, rows = arrow.PrimitiveTypes.Int32, len(*values)
		case *[]int64:
			fields[i].Type, rows = arrow.PrimitiveTypes.Int64, len(*values)
		case *[]float64:
			fields[i].Type, rows = arrow.PrimitiveTypes.Float64, len(*values)
		case *[]bool:
			fields[i].Type, rows = arrow.FixedWidthTypes.Boolean, len(*values)
		case *[][]float64:
			fields[i].Type, rows = arrow.ListOf(arrow.PrimitiveTypes.Float64), len(*values)
			for _, list := range *values {
				widest = max(widest, len(list))
			}
		default:
			return fmt.Errorf("column %s: cannot store %T", column.Name, column.Values)
		}
	}
	schema := arrow.NewSchema(fields, nil)
	return WriteFile(path, func(w io.Writer) error {
		writer, err := ipc.NewFileWriter(&positioned{Writer: w}, ipc.WithSchema(schema))
		if err != nil {
			return err
		}
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		defer builder.Release()
		batchRows := max(1, valuesPerBatch/widest)
		for from := 0; from < rows && err == nil; from += batchRows {
			for i, column := range columns {
				appendRows(builder.Field(i), column.Values, from, min(rows, from+batchRows))
			}
			record := builder.NewRecord()
			err = writer.Write(record)
			record.Release()
		}
		return errors.Join(err, writer.Close())
	})
}

func appendRows(builder array.Builder, values any, from, to int) {
	switch values := values.(type) {
	case *[]int32:
		builder.(*array.Int32Builder).AppendValues((*values)[from:to], nil)
	case *[]int64:
		builder.(*array.Int64Builder).AppendValues((*values)[from:to], nil)
	case *[]float64:
		builder.(*array.Float64Builder).AppendValues((*values)[from:to], nil)
	case *[]bool:
		builder.(*array.BooleanBuilder).AppendValues((*values)[from:to], nil)
	case *[][]float64:
		lists := builder.(*array.ListBuilder)
		for _, list := range (*values)[from:to] {
			lists.Append(true)
			lists.ValueBuilder().(*array.Float64Builder).AppendValues(list, nil)
		}
	}
}

// positioned lets Arrow's file writer, which seeks only to ask where it is,
// write through a buffer.
type positioned struct {
	io.Writer
	offset int64
}

func (p *positioned) Write(data []byte) (int, error) {
	n, err := p.Writer.Write(data)
	p.offset += int64(n)
	return n, err
}

func (p *positioned) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return p.offset, nil
}

// ReadArrow appends the named columns of an Arrow IPC file to their slices.
func ReadArrow(path string, columns ...Column) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() {
		// Arrow panics on some damaged files, as does a column of another type.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err = errors.Join(err, file.Close()); err != nil {
			err = fmt.Errorf("reading %s: %w", path, err)
		}
	}()
	reader, err := ipc.NewFileReader(file)
	if err != nil {
		return err
	}
	for batch := range reader.NumRecords() {
		record, err := reader.Record(batch)
		if err != nil {
			return err
		}
		for _, column := range columns {
			at := reader.Schema().FieldIndices(column.Name)
			if len(at) != 1 {
				return fmt.Errorf("no column %s", column.Name)
			}
			appendArray(column.Values, record.Column(at[0]))
		}
	}
	return reader.Close()
}

func appendArray(values any, source arrow.Array) {
	switch values := values.(type) {
	case *[]int32:
		*values = append(*values, source.(*array.Int32).Int32Values()...)
	case *[]int64:
		*values = append(*values, source.(*array.Int64).Int64Values()...)
	case *[]float64:
		*values = append(*values, source.(*array.Float64).Float64Values()...)
	case *[]bool:
		for i := range source.Len() {
			*values = append(*values, source.(*array.Boolean).Value(i))
		}
	case *[][]float64:
		lists := source.(*array.List)
		flat := lists.ListValues().(*array.Float64).Float64Values()
		for i := range lists.Len() {
			from, to := lists.ValueOffsets(i)
			*values = append(*values, slices.Clone(flat[from:to]))
		}
	}
}
