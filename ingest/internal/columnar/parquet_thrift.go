package columnar

import "github.com/parquet-go/parquet-go/encoding/thrift"

// decodeThrift fills value from the start of data, and returns the bytes used.
func decodeThrift(data []byte, value any) (int, error) {
	reader := &boundedThrift{thriftReader: new(thrift.CompactProtocol).NewReaderFromBytes(data), size: len(data)}
	err := thrift.NewDecoder(reader).Decode(value)
	return reader.BytesRead(), err
}

// thriftReader can be embedded, where a field called Reader would hide a method.
type thriftReader = thrift.Reader

// boundedThrift refuses the counts and the nesting by which damage would
// exhaust the heap or the stack, neither of which can be recovered from.
type boundedThrift struct {
	thriftReader
	size int
	open []int32 // at each level, the structs that have yet to end
}

func (r *boundedThrift) ReadField() (thrift.Field, error) {
	field, err := r.thriftReader.ReadField()
	switch last := len(r.open) - 1; {
	case len(r.open) > MaxNesting, field.Type == thrift.MAP, field.Type == thrift.SET:
		return field, errMetadata
	case field.Type == thrift.STRUCT:
		r.open = append(r.open, 1)
	case field.Type == thrift.STOP && last >= 0:
		if r.open[last]--; r.open[last] == 0 {
			r.open = r.open[:last]
		}
	}
	return field, err
}

func (r *boundedThrift) ReadList() (thrift.List, error) {
	const longest = 1 << 20
	list, err := r.thriftReader.ReadList()
	switch {
	case list.Size < 0, int(list.Size) > min(longest, r.size-r.BytesRead()),
		list.Type == thrift.LIST, list.Type == thrift.MAP, list.Type == thrift.SET:
		return thrift.List{}, errMetadata
	case list.Type == thrift.STRUCT && list.Size > 0:
		r.open = append(r.open, list.Size)
	}
	return list, err
}
