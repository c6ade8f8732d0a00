package formats

import "bytes"

// separator is the byte between the cells of a row. Its methods hold the rules
// of quoting: a quote opens a cell only at its start, spaces aside, and is
// doubled to stand for itself.
type separator byte

// quoting is how a cell was written.
type quoting uint8

const (
	bare quoting = iota
	quoted
	misquoted // its quote is never closed, or text follows the closing one
)

// cell returns the cell at data[at:], with doubled quotes still doubled, and
// the position of the separator or line feed after it, or len(data).
func (s separator) cell(data []byte, at int) (text []byte, end int, how quoting) {
	end = at
	for end < len(data) && data[end] == ' ' {
		end++
	}
	if end == len(data) || data[end] != '"' {
		end = s.next(data, end)
		return data[at:end], end, bare
	}
	closing := closingQuote(data, end+1)
	if closing < 0 {
		return data[end+1:], len(data), misquoted
	}
	text, end = data[end+1:closing], s.next(data, closing+1)
	if len(bytes.TrimSpace(data[closing+1:end])) > 0 {
		return text, end, misquoted
	}
	return text, end, quoted
}

func (s separator) next(data []byte, at int) int {
	for at < len(data) && data[at] != byte(s) && data[at] != '\n' {
		at++
	}
	return at
}

func closingQuote(data []byte, at int) int {
	for {
		i := bytes.IndexByte(data[at:], '"')
		if i < 0 {
			return -1
		}
		if at += i + 1; at == len(data) || data[at] != '"' {
			return at - 1
		}
		at++
	}
}

// lastRecordEnd returns the position after the last line feed that is outside
// quotes. It goes from quote to quote, so a file without any costs one search.
func (s separator) lastRecordEnd(data []byte) int {
	end := 0
	for at := 0; ; {
		i := bytes.IndexByte(data[at:], '"')
		outside := data[at:]
		if i >= 0 {
			outside = outside[:i]
		}
		if length := endOfLastLine(outside); length > 0 {
			end = at + length
		}
		if i < 0 {
			return end
		}
		before := bytes.TrimRight(data[:at+i], " ")
		at += i + 1
		if n := len(before); n == 0 || before[n-1] == byte(s) || before[n-1] == '\n' {
			if at = closingQuote(data, at) + 1; at == 0 {
				return end
			}
		}
	}
}

// record is a row near the top of a file, split to learn the file's dialect.
type record struct {
	cells      [][]byte
	start, end int
}

// records splits up to limit rows from data[at:], leaving out blank lines.
func (s separator) records(data []byte, at, limit int) []record {
	var records []record
	for at < len(data) && len(records) < limit {
		r := record{start: at}
		for more := true; more; {
			text, end, how := s.cell(data, at)
			switch how {
			case misquoted:
				// A title may start with a quote; it must not hide the rows below.
				end = s.next(data, at)
				text = data[at:end]
			case quoted:
				text = bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
			}
			if len(r.cells) <= maxColumns {
				r.cells = append(r.cells, text)
			}
			more, at = end < len(data) && data[end] != '\n', min(end+1, len(data))
		}
		if r.end = at; len(bytes.TrimSpace(data[r.start:at])) > 0 {
			records = append(records, r)
		}
	}
	return records
}
