package page

import (
	"slices"

	"gonum.org/v1/plot/vg"

	"ballast/report/internal/canvas"
	"ballast/report/internal/typeset"
)

// Table is rows of cells that wrap. Its header, and the title of a group that
// runs on, are repeated on each page.
type Table struct {
	Columns []Column
	Groups  []RowGroup
	// Whole keeps a short table on one page with its heading.
	Whole bool
}

// Column describes a column of a [Table]. A table whose first column has no
// title has no header.
type Column struct {
	Title string
	// Share is the column's part of the page's width.
	Share float64
	Align typeset.Align
	Muted bool
}

// RowGroup is rows under a title.
type RowGroup struct {
	Title string
	Rows  []Row
}

// Row has a cell for each column, and may have a note that runs below them all.
type Row struct {
	Cells []string
	Note  string
}

const (
	cellInset vg.Length = 4
	rowInset  vg.Length = 2.5
)

// Table adds a table.
func (d *Document) Table(t Table) {
	var headers []block
	if t.Columns[0].Title != "" {
		headers = append(headers, t.header())
	}
	d.keepIntroduction()
	d.add(block{before: 7, keep: true, draw: space(0).draw})
	d.add(headers...)
	for _, group := range t.Groups {
		title := groupTitle(group.Title)
		title.headers = headers
		if group.Title == "" {
			title = space(0)
			title.keep = true
		}
		d.add(title)
		for _, row := range group.Rows {
			for _, b := range t.row(row) {
				b.headers = slices.Concat(headers, []block{title})
				d.add(b)
			}
		}
	}
	if t.Whole {
		together(d.blocks[d.introduction:])
	}
	d.introduction = len(d.blocks)
}

func (t Table) header() block {
	titles := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		titles[i] = "*{" + c.Title + "}"
	}
	header := t.cells(titles)
	header.height += rowInset
	header.keep = true
	header.underlay(func(c *canvas.PDF, top, height vg.Length) {
		canvas.Pen{Color: canvas.Ink, Width: 0.7}.Line(c, left, top-height+0.35, left+Width, top-height+0.35)
	})
	return header
}

func groupTitle(markup string) block {
	title := newColumn(cellText, markup, cellInset, Width-2*cellInset)
	return block{height: title.height() + 2*rowInset, keep: true, draw: func(c *canvas.PDF, top, height vg.Length) {
		canvas.FillBox(c, canvas.Box(left, top, Width, height), canvas.Tint(canvas.Grid, 0.6))
		title.draw(c, top-rowInset)
	}}
}

func (t Table) row(row Row) []block {
	rule := space(rowInset)
	rule.underlay(func(c *canvas.PDF, top, height vg.Length) {
		canvas.Pen{Color: canvas.Grid, Width: 0.5}.Line(c, left, top-height, left+Width, top-height)
	})
	blocks := []block{t.cells(row.Cells)}
	blocks = append(blocks, newColumn(smallText, row.Note, cellInset, Width-2*cellInset).blocks(0)...)
	return together(append(blocks, rule))
}

func (t Table) cells(cells []string) block {
	columns := make([]column, len(cells))
	var offset, height vg.Length
	for i, markup := range cells {
		style, width := cellText, vg.Length(t.Columns[i].Share)*Width
		if t.Columns[i].Muted {
			style.Color = canvas.Muted
		}
		inner := width - 2*cellInset
		columns[i] = newColumn(style, markup, offset+cellInset+vg.Length(t.Columns[i].Align)*inner, inner)
		columns[i].align = t.Columns[i].Align
		offset, height = offset+width, max(height, columns[i].height())
	}
	return block{height: rowInset + height, draw: func(c *canvas.PDF, top, _ vg.Length) {
		for _, cell := range columns {
			cell.draw(c, top-rowInset)
		}
	}}
}
