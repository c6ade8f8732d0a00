package formats

import (
	"bytes"

	"ballast/ingest/internal/cells"
)

// speller finds how a chunk's cells were written. It reads a row again when
// asked, which happens once a label, so parsing pays nothing for it.
type speller struct {
	chunk *chunk
	// split sets the text of each column that the record at the start of data has.
	split func(data []byte, texts [][]byte)

	at    int   // where a line starts in the chunk
	line  int64 // that line's number
	row   int   // the one whose texts are held, or -1
	texts [][]byte
	// starts has the position of each row up to the furthest asked for.
	starts []int
}

func (s *speller) reset(c *chunk, split func([]byte, [][]byte), columns int) {
	if len(s.texts) != columns {
		s.texts = make([][]byte, columns)
	}
	s.chunk, s.split, s.at, s.line, s.row, s.starts = c, split, 0, c.line, -1, s.starts[:0]
}

func (s *speller) written(column, row int) []byte {
	data, lines := s.chunk.data, s.chunk.batch.Lines
	for len(s.starts) <= row {
		for ; s.line < lines[len(s.starts)] && s.at < len(data); s.line++ {
			s.at += bytes.IndexByte(data[s.at:], '\n') + 1
		}
		s.starts = append(s.starts, s.at)
	}
	if row != s.row {
		s.row = row
		clear(s.texts)
		s.split(data[s.starts[row]:], s.texts)
	}
	return s.texts[column]
}

// splitJSON returns the split of a [speller] for lines that are one row each.
func splitJSON(wanted map[string]int) func(data []byte, texts [][]byte) {
	return func(data []byte, texts [][]byte) {
		line, _, _ := bytes.Cut(data, []byte("\n"))
		line = cells.Trim(line)
		var walker jsonWalker
		walker.leaf = func(name []byte, number cells.Cell, text []byte) {
			if number.IsNumber() { // the walker stands just after it
				text = line[bytes.LastIndexAny(line[:walker.at], ":,[")+1 : walker.at]
			}
			if column, found := wanted[cells.Clean(name)]; found {
				texts[column] = text
			}
		}
		walker.walk(line)
	}
}
