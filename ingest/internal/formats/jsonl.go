package formats

import (
	"bytes"
	"context"

	"ballast/datasets"
	"ballast/ingest/internal/cells"
	"ballast/ingest/internal/columnar"
)

// jsonLines reads a log with one JSON object, one step, on each line.
type jsonLines struct {
	text     *textFile
	relevant func(string) bool
	names    []string
}

func openJSONLines(text *textFile, relevant func(string) bool) (Reader, error) {
	j := &jsonLines{text: text, relevant: relevant}
	var firstFault *datasets.InputError
	seen := make(map[string]bool)
	var lineNames []string
	walker := jsonWalker{leaf: func(name []byte, _ cells.Cell, _ []byte) {
		if !seen[string(name)] && len(j.names)+len(lineNames) <= maxColumns {
			lineNames = append(lineNames, string(name))
		}
	}}
	number := int64(0)
	for line := range bytes.Lines(text.head) {
		number++
		if line = cells.Trim(line); len(line) == 0 {
			continue
		}
		lineNames = lineNames[:0]
		if problem := walker.walk(line); problem != "" {
			if firstFault == nil {
				firstFault = &datasets.InputError{Row: number, Problem: problem, Remedy: "write each step as one JSON object on one line"}
			}
			continue
		}
		for _, name := range lineNames {
			if !seen[name] {
				seen[name], j.names = true, append(j.names, cells.Clean([]byte(name)))
			}
		}
	}
	if len(j.names) > maxColumns {
		return nil, tooManyColumns()
	}
	if len(j.names) == 0 && firstFault != nil {
		return nil, firstFault
	}
	return j, nil
}

func (j *jsonLines) Names() []string { return j.names }

func (j *jsonLines) Sparse() bool { return true }

func (j *jsonLines) Describe() string { return "JSON Lines" }

func (j *jsonLines) Read(ctx context.Context, names []string, use func(*cells.Batch) error) error {
	wanted := make(map[string]int, len(names))
	for i, name := range names {
		wanted[name] = i
	}
	chunks := chunker{
		source: j.text.source, line: 1, columns: len(names), lastRecordEnd: endOfLastLine, split: splitJSON(wanted),
		newParser: func() func([]byte, int64, *cells.Batch) error {
			parser := &jsonParser{wanted: wanted, relevant: j.relevant}
			parser.walker.leaf = parser.store
			return parser.parse
		},
	}
	return chunks.run(ctx, use)
}

// jsonParser turns chunks into batches, on one goroutine.
type jsonParser struct {
	wanted   map[string]int
	relevant func(string) bool
	walker   jsonWalker

	batch    *cells.Batch
	columns  map[string]int // of the names met in this chunk, as they are written
	order    []jsonKey      // of the previous line, which the next most often repeats
	position int            // in order
	repeated string
}

type jsonKey struct {
	name   []byte
	column int
}

func (p *jsonParser) parse(data []byte, number int64, batch *cells.Batch) error {
	// Each chunk starts afresh, so that Unread does not depend on which
	// goroutine had the chunks before it.
	p.batch, p.columns, p.order = batch, make(map[string]int), p.order[:0]
	for line := range bytes.Lines(data) {
		if line = cells.Trim(line); len(line) > 0 {
			p.position, p.repeated = 0, ""
			unread := len(batch.Unread)
			problem := p.walker.walk(line)
			if problem != "" && len(batch.Unread) > unread {
				// The names on a damaged line are no evidence of columns.
				batch.Unread, p.order = batch.Unread[:unread], p.order[:0]
				clear(p.columns)
			}
			if problem == "" && p.repeated != "" {
				problem = "the line gives " + p.repeated + " twice"
			}
			batch.EndRow(number, problem)
		}
		number++
	}
	return nil
}

func (p *jsonParser) store(name []byte, number cells.Cell, text []byte) {
	if p.position == len(p.order) {
		p.order = append(p.order, jsonKey{column: p.columnOf(nil)})
	}
	key := &p.order[p.position]
	p.position++
	if !bytes.Equal(key.name, name) {
		key.name, key.column = append(key.name[:0], name...), p.columnOf(name)
	}
	if key.column == unwanted {
		return
	}
	cell := &p.batch.Columns[key.column][p.batch.Len()]
	if *cell != cells.Empty {
		p.repeated = cells.Quote(name)
	}
	if *cell = number; !number.IsNumber() {
		*cell = jsonCell(p.batch, text)
	}
}

// jsonCell reads a value that is not a plain number.
func jsonCell(batch *cells.Batch, text []byte) cells.Cell {
	if columnar.IsPacked(text) { // which would pass for a label
		return batch.Store(cells.Broken, []byte(columnar.PackedProblem+"; "+columnar.PackedRemedy))
	}
	return batch.Parse(text, cells.Style{})
}

func (p *jsonParser) columnOf(name []byte) int {
	column, found := p.columns[string(name)]
	if !found {
		clean := cells.Clean(name)
		if column, found = p.wanted[clean]; !found {
			column = unwanted
			if p.relevant(clean) {
				p.batch.Unread = append(p.batch.Unread, clean)
			}
		}
		p.columns[string(name)] = column
	}
	return column
}
