package columnar

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
)

var errEncoding = errors.New("a page's values make no sense")

// values returns the function that yields each value of a page in turn, in its
// plain encoding. That function panics if the page has too few.
func (p *parquetPages) values(encoding format.Encoding, body []byte) (func() []byte, error) {
	element := p.column.element
	if len(body) == 0 { // only nulls
		return func() []byte { panic(errEncoding) }, nil
	}
	switch encoding {
	case format.Plain:
		return plainValues(element, body), nil
	case format.PlainDictionary, format.RLEDictionary: //nolint:staticcheck // files of Parquet 1.0 use the deprecated one
		indices := hybrid{data: body[1:], width: int(body[0])}
		return func() []byte { return p.dictionary[indices.next()] }, nil
	case format.RLE:
		flags, _ := prefixedRuns(body, 1)
		return func() []byte { return truthValues[flags.next()] }, nil
	case format.ByteStreamSplit:
		value, i := make([]byte, plainWidth(element)), -1
		count := len(body) / len(value)
		return func() []byte {
			i++
			for k := range value {
				value[k] = body[k*count+i]
			}
			return value
		}, nil
	case format.DeltaBinaryPacked:
		return deltaIntegers(element, body, p.left)
	case format.DeltaLengthByteArray, format.DeltaByteArray:
		return deltaBytes(body, p.left, encoding == format.DeltaByteArray)
	}
	return nil, unknownFeature(fmt.Sprintf("the encoding %s", encoding))
}

var truthValues = [][]byte{{0}, {1}}

func plainWidth(element *format.SchemaElement) int {
	switch element.Type.V {
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	}
	return min(int(element.TypeLength.V), MaxRow)
}

func plainValues(element *format.SchemaElement, body []byte) func() []byte {
	if element.Type.V == format.Boolean {
		i := -1
		return func() []byte {
			i++
			return truthValues[body[i/8]>>(i%8)&1]
		}
	}
	width, prefixed := plainWidth(element), element.Type.V == format.ByteArray
	return func() (value []byte) {
		if prefixed {
			width, body = int(binary.LittleEndian.Uint32(body)), body[4:]
		}
		value, body = body[:width], body[width:]
		return value
	}
}

func deltaIntegers(element *format.SchemaElement, body []byte, most int32) (func() []byte, error) {
	if element.Type.V == format.Int32 {
		numbers, _, err := deltaInt32s(body, most)
		return inTurn(numbers), err
	}
	packed, _, err := cutDelta(body, most)
	if err != nil {
		return nil, err
	}
	numbers, err := new(delta.BinaryPackedEncoding).DecodeInt64(nil, packed)
	return inTurn(numbers), err
}

func inTurn[T int32 | int64](numbers []T) func() []byte {
	value := make([]byte, 8)
	width := binary.Size(T(0))
	return func() []byte {
		binary.LittleEndian.PutUint64(value, uint64(numbers[0]))
		numbers = numbers[1:]
		return value[:width]
	}
}

func deltaInt32s(body []byte, most int32) (numbers []int32, rest []byte, err error) {
	packed, rest, err := cutDelta(body, most)
	if err == nil {
		numbers, err = new(delta.BinaryPackedEncoding).DecodeInt32(nil, packed)
	}
	return numbers, rest, err
}

// deltaBytes reads strings after their lengths and, if shared is set, after how
// much each shares with the one before.
func deltaBytes(body []byte, most int32, shared bool) (_ func() []byte, err error) {
	var prefixes, lengths []int32
	if shared {
		if prefixes, body, err = deltaInt32s(body, most); err != nil {
			return nil, err
		}
	}
	lengths, body, err = deltaInt32s(body, most)
	var value []byte
	i := -1
	return func() []byte {
		kept := 0
		if i++; shared {
			kept = int(prefixes[i])
		}
		value, body = append(value[:kept:len(value)], body[:lengths[i]]...), body[lengths[i]:]
		return value
	}, err
}

// cutDelta divides body after its DELTA_BINARY_PACKED numbers, having checked
// the counts and widths that the library's decoder trusts.
func cutDelta(body []byte, most int32) (packed, rest []byte, err error) {
	const largestBlock = 1 << 16
	rest = body
	block, parts, count := takeUvarint(&rest), takeUvarint(&rest), takeUvarint(&rest)
	takeUvarint(&rest) // the first number
	if count > uint64(most) || block == 0 || block > largestBlock || parts == 0 || block%parts != 0 || block/parts%8 != 0 {
		return nil, nil, errEncoding
	}
	for left, each := int(count)-1, int(block/parts); left > 0; {
		takeUvarint(&rest) // the least difference
		widths := rest[:parts]
		rest = rest[parts:]
		for i := 0; i < len(widths) && left > 0; i, left = i+1, left-each {
			if widths[i] > 64 {
				return nil, nil, errEncoding
			}
			rest = rest[min(len(rest), each/8*int(widths[i])):]
		}
	}
	return body[:len(body)-len(rest)], rest, nil
}

func takeUvarint(data *[]byte) uint64 {
	value, length := binary.Uvarint(*data)
	if length <= 0 {
		panic(errEncoding)
	}
	*data = (*data)[length:]
	return value
}

// hybrid reads Parquet's mix of repeated and bit-packed runs a number at a
// time, so that a run's claimed length takes no memory.
type hybrid struct {
	data  []byte
	width int

	left     uint64 // in this run
	packed   bool
	value    uint64 // the repeated number, or the bits read and not yet taken
	buffered int
}

func (h *hybrid) next() uint32 {
	for h.left == 0 {
		header := takeUvarint(&h.data)
		h.left, h.packed, h.value, h.buffered = header>>1, header&1 == 1, 0, 0
		if h.packed {
			h.left *= 8
		} else {
			h.fill()
		}
	}
	if h.left--; !h.packed {
		return uint32(h.value)
	}
	h.fill()
	number := h.value & (1<<h.width - 1)
	h.value, h.buffered = h.value>>h.width, h.buffered-h.width
	return uint32(number)
}

func (h *hybrid) fill() {
	for ; h.buffered < h.width; h.buffered += 8 {
		h.value, h.data = h.value|uint64(h.data[0])<<h.buffered, h.data[1:]
	}
}
