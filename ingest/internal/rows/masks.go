package rows

import "ballast/ingest/internal/cells"

// FlagWanted is what a cell of a mask must be, for [cells.Batch.Complaint].
const FlagWanted = "a flag of a mask: 1 or 0, or true or false"

// ReadMask stores the flags that row i has in the given columns of a batch. It
// returns the first of those columns that holds no flag, or -1.
func ReadMask(b *cells.Batch, columns []int, i int, flags []bool) (bad int) {
	for j, column := range columns {
		var ok bool
		if flags[j], ok = readFlag(b, b.Columns[column][i]); !ok {
			return column
		}
	}
	return -1
}
