package page

import (
	"image/color"
	"strconv"

	"gonum.org/v1/plot/vg"

	"ballast/report/internal/canvas"
	"ballast/report/internal/typeset"
)

var (
	titleText   = typeset.Style{Size: 20, Bold: true, Color: canvas.Ink}
	headingText = typeset.Style{Size: 12.5, Bold: true, Color: canvas.Ink}
	bodyText    = typeset.Style{Size: 9, Color: canvas.Ink}
	asideText   = typeset.Style{Size: 9, Color: canvas.Muted}
	cellText    = typeset.Style{Size: 8, Color: canvas.Ink}
	smallText   = typeset.Style{Size: 7.5, Color: canvas.Muted}
	rulePen     = canvas.Pen{Color: canvas.Rule, Width: 0.5}
)

// column is wrapped text and its place across the page.
type column struct {
	lines   []typeset.Line
	style   typeset.Style
	anchor  vg.Length
	align   typeset.Align
	leading vg.Length
}

// newColumn wraps markup to width, starting offset from the left margin.
func newColumn(style typeset.Style, markup string, offset, width vg.Length) column {
	leading := min(1.4*style.Size, style.Size+4.5)
	return column{lines: style.Wrap(markup, width), style: style, anchor: left + offset, leading: leading}
}

func (t column) height() vg.Length { return vg.Length(len(t.lines)) * t.leading }

func (t column) draw(c vg.Canvas, top vg.Length) {
	for i, line := range t.lines {
		baseline := top - (vg.Length(i)+0.5)*t.leading - 0.33*t.style.Size
		line.Draw(c, vg.Point{X: t.anchor, Y: baseline}, t.align)
	}
}

// blocks returns a block for each line, so that text of any length can cross
// pages. No line is left alone at either end.
func (t column) blocks(before vg.Length) []block {
	blocks := make([]block, len(t.lines))
	for i := range blocks {
		line := t
		line.lines = t.lines[i : i+1]
		last := len(blocks) - 1
		blocks[i] = block{before: before, height: t.leading, keep: i < last && (i == 0 || i == last-1),
			draw: func(c *canvas.PDF, top, _ vg.Length) { line.draw(c, top) }}
		before = 0
	}
	return blocks
}

// underlay has paint run before the block draws itself.
func (b *block) underlay(paint func(c *canvas.PDF, top, height vg.Length)) {
	draw := b.draw
	b.draw = func(c *canvas.PDF, top, height vg.Length) {
		paint(c, top, height)
		draw(c, top, height)
	}
}

// space is an empty block that, unlike block.before, can be painted on.
func space(height vg.Length) block {
	return block{height: height, draw: func(*canvas.PDF, vg.Length, vg.Length) {}}
}

// together asks for the blocks to stay on one page.
func together(blocks []block) []block {
	for i := range blocks {
		blocks[i].keep = i < len(blocks)-1
	}
	return blocks
}

// Title adds the document's title with a line below it.
func (d *Document) Title(subtitle string) {
	style := titleText
	if style.Line(d.title).Width() > Width {
		style.Size = 14
	}
	title := newColumn(style, d.title, 0, Width)
	if len(title.lines) > 3 {
		title.lines = []typeset.Line{style.Line(d.title).Shorten(Width)}
	}
	d.add(title.blocks(0)...)
	d.add(newColumn(asideText, subtitle, 0, Width).blocks(3)...)
}

// Heading opens a section, and lists it in the viewer's outline.
func (d *Document) Heading(markup string) {
	heading := newColumn(headingText, markup, 0, Width)
	d.introduction = len(d.blocks)
	d.add(block{heading: markup, before: 16, height: heading.height(), keep: true, draw: func(c *canvas.PDF, top, _ vg.Length) {
		heading.draw(c, top)
		c.Bookmark(headingText.Line(markup).String(), top)
	}})
}

// Contents lists the headings, which may be yet to come, with their pages.
func (d *Document) Contents(headings []string) {
	const columns, leading, gap = 3, 10.5, 16
	const width = (Width+gap)/columns - gap
	rows := (len(headings) + columns - 1) / columns
	d.add(block{before: 12, height: vg.Length(rows)*leading + 4, draw: func(c *canvas.PDF, top, _ vg.Length) {
		rulePen.Line(c, left, top, left+Width, top)
		for i, heading := range headings {
			at := vg.Point{X: left + vg.Length(i/rows)*(width+gap), Y: top - 2 - vg.Length(i%rows+1)*leading}
			smallText.Line(heading).Shorten(width-12).Draw(c, at, typeset.Left)
			smallText.Line(strconv.Itoa(d.pages[heading])).Draw(c, at.Add(vg.Point{X: width}), typeset.Right)
		}
	}})
}

// Paragraph adds running text.
func (d *Document) Paragraph(markup string) {
	d.add(newColumn(bodyText, markup, 0, Width).blocks(4)...)
}

// Banner adds a headline and its text on a tinted panel.
func (d *Document) Banner(accent color.RGBA, headline, markup string) {
	const inset = 13
	blocks := []block{space(8)}
	blocks = append(blocks, newColumn(headingText, headline, inset, Width-2*inset).blocks(0)...)
	blocks = append(blocks, space(2))
	blocks = append(blocks, newColumn(bodyText, markup, inset, Width-2*inset).blocks(0)...)
	blocks = append(blocks, space(9))
	for i := range blocks {
		blocks[i].underlay(func(c *canvas.PDF, top, height vg.Length) {
			// The overlap hides the seam with the next line's panel.
			canvas.FillBox(c, canvas.Box(left, top, Width, height+0.7), canvas.Tint(accent, 0.1))
			canvas.FillBox(c, canvas.Box(left, top, 3.5, height+0.7), accent)
		})
	}
	blocks[0].before = 12
	d.add(together(blocks)...)
}

// margin is the width of the column that holds questions and labels.
const margin vg.Length = 122

// Note adds text with a label in the margin.
func (d *Document) Note(label, markup string) {
	blocks := beside(newColumn(bodyText, markup, margin, Width-margin).blocks(0), newColumn(asideText, label, 0, margin-12))
	blocks[0].before = 5
	d.add(together(blocks)...)
}

// beside returns the blocks with the asides stacked next to them.
func beside(blocks []block, asides ...column) []block {
	var overhang vg.Length
	for _, aside := range asides {
		overhang += aside.height()
	}
	for _, b := range blocks {
		overhang -= b.before + b.height
	}
	blocks = append(blocks, space(max(0, overhang)))
	blocks[0].underlay(func(c *canvas.PDF, top, _ vg.Length) {
		for _, aside := range asides {
			aside.draw(c, top)
			top -= aside.height()
		}
	})
	return blocks
}
