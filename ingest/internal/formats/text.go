package formats

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"

	"ballast/datasets"
)

// headSize is how much of a file is looked at to learn its dialect.
const headSize = 256 << 10

// textFile is a log as bytes in which ASCII stands for itself and lines end in
// a line feed. Labels are decoded one by one, later, which costs nothing for
// numbers and copes with a file that mixes UTF-8 and Latin-1.
type textFile struct {
	head   []byte    // whole lines from the start of source
	whole  bool      // head is all there is
	source io.Reader // from the start
}

// peek returns the start of source, and a reader that still yields all of it.
func peek(source io.Reader) ([]byte, io.Reader, error) {
	head, err := io.ReadAll(io.LimitReader(source, headSize))
	return head, io.MultiReader(bytes.NewReader(head), source), err
}

func openText(head []byte, source io.Reader) (*textFile, error) {
	var err error
	if order, found := utf16Order(head); found {
		if head, source, err = peek(unicode.UTF16(order, unicode.UseBOM).NewDecoder().Reader(source)); err != nil {
			return nil, err
		}
	}
	if isBinary(head) {
		return nil, &datasets.InputError{Problem: "it is not a text file", Remedy: saveAsText}
	}
	if mark := "\ufeff"; bytes.HasPrefix(head, []byte(mark)) {
		if _, err := io.CopyN(io.Discard, source, int64(len(mark))); err != nil {
			return nil, err
		}
	}
	if bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\n")) && !bytes.Contains(head, []byte("\r\n")) {
		source = returnsAsLineFeeds{source}
	}
	return readHead(source)
}

// readHead reads on past headSize until it has a header and a row, however
// wide they are.
func readHead(source io.Reader) (*textFile, error) {
	var start bytes.Buffer
	text := new(textFile)
	for !text.whole && start.Len() <= 2*maxLine && bytes.Count(start.Bytes(), []byte("\n")) < 2 {
		_, err := io.CopyN(&start, source, int64(max(headSize, start.Len())))
		if text.whole = errors.Is(err, io.EOF); err != nil && !text.whole {
			return nil, err
		}
	}
	text.head, text.source = start.Bytes(), io.MultiReader(bytes.NewReader(start.Bytes()), source)
	if !text.whole {
		text.head = text.head[:endOfLastLine(text.head)]
	}
	number := int64(0)
	for line := range bytes.Lines(start.Bytes()) {
		if number++; len(line) > maxLine {
			return nil, lineTooLong(number)
		}
	}
	return text, nil
}

// utf16Order recognises UTF-16 by its mark, or by ASCII with every other byte
// zero.
func utf16Order(head []byte) (unicode.Endianness, bool) {
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")), len(head) >= 4 && head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
		return unicode.LittleEndian, true
	case bytes.HasPrefix(head, []byte("\xfe\xff")), len(head) >= 4 && head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		return unicode.BigEndian, true
	}
	return unicode.BigEndian, false
}

// isBinary allows NUL, which fixed-width exports use as padding.
func isBinary(head []byte) bool {
	head = head[:min(len(head), 4096)]
	controls := 0
	for _, c := range head {
		if 0 < c && c < '\t' || '\r' < c && c < '\x1b' {
			controls++
		}
	}
	return controls > 2+len(head)/50
}

// returnsAsLineFeeds reads a file whose lines end in a carriage return alone.
type returnsAsLineFeeds struct{ source io.Reader }

func (r returnsAsLineFeeds) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

func endOfLastLine(data []byte) int { return bytes.LastIndexByte(data, '\n') + 1 }

func lineTooLong(line int64) error {
	return &datasets.InputError{Row: line, Problem: "the row is longer than 16 MiB", Remedy: "look for a quote that is never closed, or for missing line ends"}
}

func tooManyColumns() error {
	return &datasets.InputError{Problem: "it has more than 100,000 columns", Remedy: "save only the columns that Ballast needs"}
}
