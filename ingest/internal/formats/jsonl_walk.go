package formats

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"ballast/ingest/internal/cells"
)

// jsonWalker visits the values in a line of JSON without building it in memory.
// It also takes the NaN and Infinity that Python writes, so that they are
// harmless in unused columns and reported with their column in used ones.
type jsonWalker struct {
	// leaf is given each value but null under its flattened name: as a cell if
	// it is a plain number, else as text.
	leaf func(name []byte, number cells.Cell, text []byte)

	data []byte
	at   int
	name []byte
}

// walk returns what is wrong with the line, if anything.
func (w *jsonWalker) walk(line []byte) (problem string) {
	w.data, w.at, w.name = line, 0, w.name[:0]
	if w.peek() != '{' {
		return "the line " + cells.Quote(line) + " is not a JSON object"
	}
	valid := w.value(0)
	switch w.peek(); {
	case valid && w.at == len(line):
		return ""
	case w.at < 0:
		return fmt.Sprintf("the line nests more than %d levels deep", maxNesting)
	case w.at == len(line):
		return "the line ends before its JSON object does"
	}
	return fmt.Sprintf("the line is not valid JSON at byte %d, %s", w.at+1, cells.Quote(line[w.at:]))
}

// peek skips blank space and returns the next byte, or 0 at the end.
func (w *jsonWalker) peek() byte {
	for ; uint(w.at) < uint(len(w.data)); w.at++ {
		if c := w.data[w.at]; c != ' ' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (w *jsonWalker) take(c byte) bool {
	if w.peek() != c {
		return false
	}
	w.at++
	return true
}

func (w *jsonWalker) value(depth int) bool {
	if depth > maxNesting {
		w.at = -1
		return false
	}
	switch w.peek() {
	case '{':
		return w.members(depth, '}')
	case '[':
		return w.members(depth, ']')
	case '"':
		text, ok := w.text()
		if ok {
			w.leaf(w.name, cells.Empty, text)
		}
		return ok
	}
	if number, end := cells.ScanDecimal(w.data, w.at, '.'); end >= 0 && end < len(w.data) && endsValue(w.data[end]) {
		w.at = end
		w.leaf(w.name, number, nil)
		return true
	}
	end := w.at
	for end < len(w.data) && !endsValue(w.data[end]) {
		end++
	}
	switch word := w.data[w.at:end]; string(word) {
	case "null":
	case "true", "false", "NaN", "Infinity", "-Infinity":
		w.leaf(w.name, cells.Empty, word)
	default:
		if len(word) == 0 || len(bytes.Trim(word, "0123456789+-.eE")) > 0 || !json.Valid(word) {
			return false
		}
		w.leaf(w.name, cells.Empty, word)
	}
	w.at = end
	return true
}

func endsValue(c byte) bool { return c == ',' || c == '}' || c == ']' || c <= ' ' }

// members walks an object or a list.
func (w *jsonWalker) members(depth int, closing byte) bool {
	w.at++
	if w.take(closing) {
		return true
	}
	parent := len(w.name)
	for index := int64(0); ; index++ {
		if closing == ']' {
			w.name = strconv.AppendInt(append(w.name, '_'), index, 10)
		} else {
			key, ok := w.text()
			if !ok || !w.take(':') {
				return false
			}
			if depth > 0 {
				w.name = append(w.name, '.')
			}
			w.name = append(w.name, cells.Trim(key)...)
		}
		if !w.value(depth + 1) {
			return false
		}
		w.name = w.name[:parent]
		if !w.take(',') {
			return w.take(closing)
		}
	}
}

// text reads a string.
func (w *jsonWalker) text() ([]byte, bool) {
	if w.peek() != '"' {
		return nil, false
	}
	escaped := false
	for i := w.at + 1; i < len(w.data); i++ {
		switch w.data[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			text := w.data[w.at+1 : i]
			if escaped {
				var decoded string
				if json.Unmarshal([]byte(cells.Clean(w.data[w.at:i+1])), &decoded) != nil {
					return nil, false
				}
				text = []byte(decoded)
			}
			w.at = i + 1
			return text, true
		}
	}
	w.at = len(w.data)
	return nil, false
}
