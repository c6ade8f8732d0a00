package rows

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ballast/datasets"
	"ballast/ingest/internal/cells"
)

const flagWanted = "a flag of a mask: 1 or 0, or true or false"

// MaskForm says how to read a mask.
type MaskForm struct {
	// Actions has the action of each flag. It is empty until that is known.
	Actions []string
	// Listed says that a row lists the allowed actions, and has no flags.
	Listed bool
}

// Equal reports whether masks read alike in both forms.
func (f MaskForm) Equal(other MaskForm) bool {
	return f.Listed == other.Listed && slices.Equal(f.Actions, other.Actions)
}

// MaskReader turns a row's mask into a flag for each of the form's actions.
type MaskReader struct {
	Form MaskForm
	// Flags are those last read.
	Flags []bool

	itemReader
	places map[string]int // of the labels met, among the form's actions
}

// NewMaskReader returns a reader of masks in the given form.
func NewMaskReader(form MaskForm) *MaskReader {
	return &MaskReader{Form: form, Flags: make([]bool, len(form.Actions)), places: make(map[string]int)}
}

// Read sets Flags from row i of the given columns, or else returns the column
// at fault and its problem. A listed label that the form lacks is passed over.
func (m *MaskReader) Read(b *cells.Batch, columns []int, i int) (column int, problem string) {
	if !m.Form.Listed && len(columns) == len(m.Flags) {
		if bad := readFlags(b, columns, i, m.Flags); bad >= 0 {
			return bad, b.Complaint(b.Columns[bad][i], flagWanted)
		}
		return 0, ""
	}
	items, bad := m.read(b, columns, i)
	switch {
	case bad >= 0:
		return bad, b.Complaint(b.Columns[bad][i], "a mask")
	case !m.Form.Listed && len(items) != len(m.Flags):
		return columns[0], fmt.Sprintf("the mask has %d flags, and needs %d", len(items), len(m.Flags))
	}
	clear(m.Flags)
	for j, item := range items {
		if !m.Form.Listed {
			if m.Flags[j] = item.flag; !item.isFlag {
				return columns[0], cells.Quote([]byte(item.label)) + " is not " + flagWanted
			}
			continue
		}
		place, found := m.places[item.label]
		if !found {
			place = datasets.MatchLabels([]string{item.label}, m.Form.Actions)[0]
			m.places[item.label] = place
		}
		if place >= 0 {
			m.Flags[place] = true
		}
	}
	return 0, ""
}

// readFlags returns the first of the columns that holds no flag in row i, or -1.
func readFlags(b *cells.Batch, columns []int, i int, flags []bool) (bad int) {
	for j, column := range columns {
		var ok bool
		if flags[j], ok = readFlag(b, b.Columns[column][i]); !ok {
			return column
		}
	}
	return -1
}

// item is one value of a mask, which may be an action's label or a flag.
type item struct {
	label        string
	flag, isFlag bool
}

// itemReader finds the values of a mask: in several columns, of which those past
// the end of a list are empty, or all in the text of one.
type itemReader struct {
	items    []item
	byNumber map[cells.Cell]item
	byText   map[string][]item
}

// read returns the items of row i, or the column that cannot be read and else -1.
func (r *itemReader) read(b *cells.Batch, columns []int, i int) (items []item, bad int) {
	const remembered = 1 << 14
	if r.byText == nil || len(r.byText)+len(r.byNumber) > remembered {
		r.byNumber, r.byText = make(map[cells.Cell]item), make(map[string][]item)
	}
	r.items = r.items[:0]
	for _, column := range columns {
		switch cell := b.Columns[column][i]; cell.Kind() {
		case cells.Missing:
		case cells.Broken:
			return nil, column
		case cells.Number:
			if _, found := r.byNumber[cell]; !found {
				r.byNumber[cell] = itemOf(b, cell)
			}
			r.items = append(r.items, r.byNumber[cell])
		default:
			if len(columns) > 1 {
				r.items = append(r.items, itemOf(b, cell))
				continue
			}
			if items, found := r.byText[string(b.Bytes(cell))]; found {
				return items, -1
			}
			items = splitItems(string(b.Bytes(cell)))
			r.byText[string(b.Bytes(cell))] = items
			return items, -1
		}
	}
	return r.items, -1
}

func itemOf(b *cells.Batch, cell cells.Cell) (it item) {
	if it.flag, it.isFlag = readFlag(b, cell); cell.IsNumber() {
		it.label = cells.FormatNumber(cell.Float())
	} else if it.label = cells.Clean(b.Bytes(cell)); strings.EqualFold(it.label, "true") || strings.EqualFold(it.label, "false") {
		it.label = strings.ToLower(it.label)
	}
	return it
}

var (
	quotedItem = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'`)
	unescaper  = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`)
)

// splitItems reads ['a', 'b'], [0 2], (1, 0), a|b and the like. Outside brackets,
// blank space divides numbers only, since a label may be several words.
func splitItems(text string) (items []item) {
	text = strings.TrimSpace(text)
	bracketed := len(text) > 1 && slices.Contains([]string{"[]", "()", "{}"}, text[:1]+text[len(text)-1:])
	if bracketed {
		text = strings.TrimSpace(text[1 : len(text)-1])
	}
	var parts []string
	switch {
	case bracketed && text != "" && (text[0] == '"' || text[0] == '\''):
		for _, match := range quotedItem.FindAllStringSubmatch(text, -1) {
			parts = append(parts, unescaper.Replace(match[1]+match[2]))
		}
	case strings.ContainsAny(text, "|;,"):
		for _, mark := range []string{",", ";", "|"} {
			if strings.Contains(text, mark) {
				parts = strings.Split(text, mark)
			}
		}
	case bracketed || strings.Trim(text, "0123456789.- ") == "":
		parts = strings.Fields(text)
	default:
		parts = []string{text}
	}
	var scratch cells.Batch
	for _, part := range parts {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		cell := scratch.Parse([]byte(part), cells.Style{})
		if cell.Kind() == cells.Missing || cell.Kind() == cells.Broken {
			cell = scratch.Store(cells.Text, []byte(part))
		}
		items = append(items, itemOf(&scratch, cell))
	}
	return items
}
