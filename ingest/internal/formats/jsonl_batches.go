package formats

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"ballast/datasets"
	"ballast/ingest/internal/cells"
	"ballast/ingest/internal/columnar"
	"ballast/ingest/internal/roles"
)

// maxBatchCells is more than a line of [maxLine] bytes can fill.
const maxBatchCells = maxLine

// jsonBatches reads JSON Lines in which each line holds a run of steps, as a
// list for each column. RLlib writes them.
type jsonBatches struct {
	text     *textFile
	relevant func(string) bool
	names    []string
}

// holdsBatches reports whether the first lines are RLlib's, or give as many
// rewards as actions, and several of each.
func holdsBatches(head []byte) bool {
	const lines = 16
	seen := 0
	for line := range bytes.Lines(head) {
		walker := batchWalker{value: func([]byte, cells.Cell, []byte) {}}
		if seen++; seen > lines {
			break
		}
		// A damaged batch is still a batch, and is reported as one.
		_ = walker.walk(cells.Trim(line))
		length := func(is func(string) bool) int {
			if i := slices.IndexFunc(walker.keys, func(key batchKey) bool { return is(key.name) }); i >= 0 {
				return walker.keys[i].length
			}
			return notAList
		}
		if rewards := length(roles.IsReward); walker.rllib || rewards > 1 && rewards == length(roles.IsAction) {
			return true
		}
	}
	return false
}

func openJSONBatches(text *textFile, relevant func(string) bool) (Reader, error) {
	j := &jsonBatches{text: text, relevant: relevant}
	seen := make(map[string]bool)
	walker := batchWalker{value: func(name []byte, _ cells.Cell, _ []byte) {
		if !seen[string(name)] && len(j.names) <= maxColumns {
			seen[string(name)], j.names = true, append(j.names, cells.Clean(name))
		}
	}}
	number := int64(0)
	for line := range bytes.Lines(text.head) {
		number++
		if fault := walker.walk(cells.Trim(line)); fault != nil {
			fault.Row = number
			return nil, fault
		}
		// Left to the roles, this would be a state that does not match the next.
		if i := slices.IndexFunc(walker.keys, func(key batchKey) bool { return key.packed && relevant(key.name) }); i >= 0 {
			return nil, packedColumn(number, walker.keys[i].name)
		}
	}
	if len(j.names) > maxColumns {
		return nil, tooManyColumns()
	}
	return j, nil
}

func packedColumn(line int64, name string) *datasets.InputError {
	return &datasets.InputError{Row: line, Column: name, Problem: columnar.PackedProblem, Remedy: columnar.PackedRemedy}
}

func (j *jsonBatches) Names() []string { return j.names }

func (j *jsonBatches) Sparse() bool { return true }

func (j *jsonBatches) Describe() string { return "JSON Lines with a batch of steps a line" }

func (j *jsonBatches) Read(ctx context.Context, names []string, use func(*cells.Batch) error) error {
	p := &batchParser{width: len(names), relevant: j.relevant, columns: make(map[string]int), wanted: make(map[string]int)}
	p.walker.value = p.store
	for i, name := range names {
		p.wanted[name] = i
	}
	lines := bufio.NewScanner(j.text.source)
	lines.Buffer(nil, maxLine)
	number := int64(1)
	for ; lines.Scan() && lines.Err() == nil; number++ {
		if fault := p.parse(cells.Trim(lines.Bytes()), number); fault != nil {
			fault.Row = number
			return fault
		}
		err := ctx.Err()
		if err == nil && p.batch.Len() > 0 {
			err = use(&p.batch)
		}
		if err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return &datasets.InputError{Row: number, Problem: "the line is longer than 16 MiB", Remedy: "write smaller batches"}
	}
	return lines.Err()
}

// batchParser turns one line at a time into a batch.
type batchParser struct {
	width    int
	relevant func(string) bool
	wanted   map[string]int
	columns  map[string]int // of the names met, as they are written
	walker   batchWalker

	batch   cells.Batch
	problem string
}

func (p *batchParser) store(name []byte, number cells.Cell, text []byte) {
	key := &p.walker.keys[len(p.walker.keys)-1]
	key.packed = key.packed && p.relevant(key.name)
	column, found := p.columns[string(name)]
	if !found {
		clean := cells.Clean(name)
		if column, found = p.wanted[clean]; !found {
			if column = unwanted; p.relevant(clean) {
				p.batch.Unread = append(p.batch.Unread, clean)
			}
		}
		if len(p.columns) < maxColumns {
			p.columns[string(name)] = column
		}
	}
	if column == unwanted {
		return
	}
	row, values := max(0, key.length), &p.batch.Columns[column]
	switch {
	case (row+1)*p.width > maxBatchCells:
		p.problem = "the batch has more than 16 million cells"
	case row < len(*values):
		p.problem = "the line gives " + cells.Quote(name) + " twice"
	default:
		if !number.IsNumber() {
			number = jsonCell(&p.batch, text)
		}
		*values = append(padded(*values, row, cells.Empty), number)
		if key.used = true; key.length == notAList {
			key.column = column
		}
	}
}

func padded(values []cells.Cell, length int, with cells.Cell) []cells.Cell {
	for len(values) < length {
		values = append(values, with)
	}
	return values
}

func (p *batchParser) parse(line []byte, number int64) *datasets.InputError {
	p.batch.Reset(p.width, 0)
	if fault := p.walker.walk(line); fault != nil {
		return fault
	}
	const remedy = "give each column as a list with one item a step, and final observations in new_obs"
	var first batchKey // that is used and a list
	longest := 0
	for _, key := range p.walker.keys {
		switch longest = max(longest, key.length); {
		case key.packed:
			return packedColumn(number, key.name)
		case !key.used:
		case key.length == notAList && !roles.IsEpisode(key.name):
			return &datasets.InputError{Column: key.name, Problem: "it is one value for a whole batch of steps", Remedy: remedy}
		case key.length == notAList:
		case !first.used:
			first = key
		case key.length != first.length:
			p.problem = fmt.Sprintf("%q has %d items, and %q has %d", first.name, first.length, key.name, key.length)
		}
	}
	if !first.used && longest > 0 {
		p.problem = cmp.Or(p.problem, "the line has none of the columns in use")
	} else if first.length*p.width > maxBatchCells {
		p.problem = "the batch has more than 16 million cells"
	}
	if p.problem != "" {
		return &datasets.InputError{Problem: p.problem, Remedy: remedy}
	}
	for _, key := range p.walker.keys {
		if key.used && key.length == notAList {
			values := &p.batch.Columns[key.column]
			*values = padded(*values, first.length, (*values)[0])
		}
	}
	for j, values := range p.batch.Columns {
		p.batch.Columns[j] = padded(values, first.length, cells.Empty)
	}
	for range first.length {
		p.batch.EndRow(number, "")
	}
	return nil
}

// batchKey is a column as one line gives it.
type batchKey struct {
	name string
	// length counts the items so far, so during a visit it is the step's index.
	length       int
	packed, used bool
	column       int // if it is used and not a list
}

const notAList = -1

// batchWalker visits each step's values under the names that they would have
// on a line of their own.
type batchWalker struct {
	// value is as [jsonWalker.leaf]. The value belongs to the last of keys.
	value func(name []byte, number cells.Cell, text []byte)

	json   jsonWalker
	keys   []batchKey
	rllib  bool
	policy string // the one met so far in a multi-agent log
	other  string // a second policy
}

// walk returns what is wrong with the line, if anything.
func (w *batchWalker) walk(line []byte) *datasets.InputError {
	w.keys, w.json.data, w.json.at, w.json.name = w.keys[:0], line, 0, w.json.name[:0]
	w.json.leaf = func(name []byte, number cells.Cell, text []byte) {
		if key := &w.keys[len(w.keys)-1]; key.length == notAList {
			key.packed = columnar.IsPacked(text)
			if key.name == "type" && (string(text) == "SampleBatch" || string(text) == "MultiAgentBatch") {
				w.rllib = true
				return
			}
		}
		w.value(name, number, text)
	}
	valid := len(line) == 0 || w.columns(0)
	switch w.json.peek(); {
	case w.other != "":
		return &datasets.InputError{
			Problem: fmt.Sprintf("the log mixes the steps of the policies %q and %q", w.policy, w.other),
			Remedy:  "write each policy's batches to a log of its own",
		}
	case len(w.keys) > maxColumns:
		return &datasets.InputError{Problem: "the line has more than 100,000 columns", Remedy: "save only the columns that Ballast needs"}
	case valid && w.json.at == len(line):
		return nil
	}
	plain := jsonWalker{leaf: func([]byte, cells.Cell, []byte) {}}
	return &datasets.InputError{Problem: cmp.Or(plain.walk(line), "the line is not a batch of columns"), Remedy: "mend or remove the line"}
}

// members calls each with every key of an object, and each takes the value.
func (w *batchWalker) members(each func(key []byte) bool) bool {
	if !w.json.take('{') {
		return false
	}
	for more := w.json.peek() != '}'; more; more = w.json.take(',') {
		if key, ok := w.json.text(); !ok || !w.json.take(':') || !each(cells.Trim(key)) {
			return false
		}
	}
	return w.json.take('}')
}

// columns walks an object of columns. One within it is a group of columns.
func (w *batchWalker) columns(depth int) bool {
	j, parent := &w.json, len(w.json.name)
	return depth <= maxNesting && w.members(func(key []byte) bool {
		if j.name = j.name[:parent]; depth == 0 && string(key) == "policy_batches" {
			return w.members(func(policy []byte) bool {
				if w.policy = cmp.Or(w.policy, string(policy)); w.policy != string(policy) {
					w.other = string(policy)
				}
				j.name = j.name[:0]
				return w.columns(depth + 1)
			})
		}
		if parent > 0 {
			j.name = append(j.name, '.')
		}
		if j.name = append(j.name, key...); j.peek() == '{' {
			return w.columns(depth + 1)
		}
		if w.keys = append(w.keys, batchKey{name: cells.Clean(j.name), length: notAList}); len(w.keys) > maxColumns {
			return false
		}
		if !j.take('[') {
			return j.value(depth + 1)
		}
		list := &w.keys[len(w.keys)-1]
		list.length = 0
		for more := j.peek() != ']'; more; more = j.take(',') {
			if !j.value(depth + 2) {
				return false
			}
			list.length++
		}
		return j.take(']')
	})
}
