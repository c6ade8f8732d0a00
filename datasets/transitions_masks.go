package datasets

import (
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// maskFields are the last two columns of a file with masks. Each is a struct
// with a flag for each action, so a flag takes one bit and carries its label.
func (l Layout) maskFields() []arrow.Field {
	if len(l.Mask) == 0 {
		return nil
	}
	flags := make([]arrow.Field, len(l.Mask))
	for i, column := range l.Mask {
		flags[i] = arrow.Field{Name: column.Action, Type: arrow.FixedWidthTypes.Boolean}
	}
	return []arrow.Field{{Name: "action_mask", Type: arrow.StructOf(flags...)}, {Name: "next_action_mask", Type: arrow.StructOf(flags...)}}
}

// maskBuffer collects masks as one bitmap for each flag.
type maskBuffer struct {
	bits   []byte
	stride int
}

func newMaskBuffer(flags, rows int) maskBuffer {
	return maskBuffer{make([]byte, flags*rows/8), rows / 8}
}

func (b maskBuffer) set(row int, flags []bool) {
	for i, flag := range flags {
		if flag {
			b.bits[i*b.stride+row/8] |= 1 << (row % 8)
		}
	}
}

func (b maskBuffer) array(kind arrow.DataType, rows int) arrow.Array {
	var children []arrow.ArrayData
	for bits := range slices.Chunk(b.bits, b.stride) {
		children = append(children, array.NewData(arrow.FixedWidthTypes.Boolean, rows, []*memory.Buffer{nil, memory.NewBufferBytes(bits)}, nil, 0, 0))
	}
	return array.MakeFromData(array.NewData(kind, rows, []*memory.Buffer{nil}, children, 0, 0))
}

// copyMasks numbers a batch's masks, each as a text of one bit a flag.
func (l *tableLoader) copyMasks(part *tablePart, at int, batch arrow.Record) {
	t, n, width := l.table, int(batch.NumRows()), (len(l.layout.Mask)+7)/8
	for side, numbers := range [][]int32{t.Mask, t.NextMask} {
		masks, packed := batch.Column(int(batch.NumCols())-2+side).(*array.Struct), make([]byte, n*width)
		for j := range l.layout.Mask {
			flags := masks.Field(j).(*array.Boolean)
			for i := range n {
				if flags.Value(i) {
					packed[i*width+j/8] |= 1 << (j % 8)
				}
			}
		}
		keys := string(packed)
		for i := range n {
			if numbers[at+i] = -1; side == 0 || !t.Terminal[at+i] {
				numbers[at+i] = part.masks.number(keys[i*width:][:width])
			}
		}
	}
}

// joinMasks keeps the flags of the table's actions, and numbers the distinct
// masks in an order that does not depend on the parts.
func (l *tableLoader) joinMasks(parts []tablePart) {
	t := l.table
	labels := make([]string, len(l.layout.Mask))
	for j, column := range l.layout.Mask {
		labels[j] = column.Action
	}
	places, flags := MatchLabels(t.Actions, labels), make([]byte, len(t.Actions))
	var masks labelNumbers
	for _, part := range parts {
		for i, key := range part.masks.labels {
			for a, j := range places {
				flags[a] = key[j/8] >> (j % 8) & 1
			}
			part.masks.labels[i] = string(flags)
		}
		masks.include(part.masks.labels)
	}
	slices.Sort(masks.labels)
	for i, mask := range masks.labels {
		masks.numbers[mask] = int32(i)
		for _, flag := range []byte(mask) {
			t.Masks = append(t.Masks, flag == 1)
		}
	}
	for _, part := range parts {
		masks.renumber(t.Mask[part.from:part.to], part.masks.labels)
		masks.renumber(t.NextMask[part.from:part.to], part.masks.labels)
	}
	t.MaskColumns = slices.Clone(l.layout.Mask)
	for a, j := range places {
		t.MaskColumns[j].Action = t.Actions[a]
	}
}

// maskColumns returns a flag for each of the table's actions, in their order.
func (t *Table) maskColumns() (columns []MaskColumn) {
	for a := 0; t.HasMasks() && a < len(t.Actions); a++ {
		column := MaskColumn{Column: "action_mask." + t.Actions[a], Action: t.Actions[a]}
		if j := slices.IndexFunc(t.MaskColumns, func(c MaskColumn) bool { return c.Action == column.Action }); j >= 0 {
			column = t.MaskColumns[j]
		}
		columns = append(columns, column)
	}
	return columns
}
