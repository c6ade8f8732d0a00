// Package page flows text, figures and tables onto numbered A4 pages. Every
// string is markup of package typeset.
package page

import (
	"fmt"
	"io"

	"gonum.org/v1/plot/vg"

	"ballast/report/internal/canvas"
	"ballast/report/internal/typeset"
)

const (
	paperWidth  vg.Length = 595.28
	paperHeight vg.Length = 841.89
	left        vg.Length = 58
	topMargin   vg.Length = 54
	textHeight            = paperHeight - topMargin - 62

	// Width is the width of the text, and of a figure that spans it.
	Width = paperWidth - 2*left
)

// Document collects blocks, and breaks them into pages when it is written.
type Document struct {
	title   string
	blocks  []block
	figures int
	// pages holds the page number of each heading, once the pages are known.
	pages map[string]int
	// introduction is the index of the first block since the last heading, figure or table.
	introduction int
}

// block is a band across the page that is never split.
type block struct {
	before vg.Length // space above, dropped at the top of a page
	height vg.Length
	give   vg.Length // how much height it can do without, to stay on a page
	// keep holds the block on the same page as the next.
	keep bool
	// leavesFirstPage starts a new page unless the first is already past.
	leavesFirstPage bool
	heading         string // that the block shows, if any
	// headers are repeated above the block if that opens a page.
	headers []block
	draw    func(c *canvas.PDF, top, height vg.Length)
}

// New returns an empty document, whose title stands at the foot of each page.
func New(title string) *Document { return &Document{title: title} }

func (d *Document) add(blocks ...block) { d.blocks = append(d.blocks, blocks...) }

// keepIntroduction holds a heading and its text on one page with what comes next.
// A long text can stand alone, and moving it would leave a page half empty.
func (d *Document) keepIntroduction() {
	const longest = 120
	introduction := d.blocks[min(d.introduction, len(d.blocks)):]
	var height vg.Length
	for _, b := range introduction {
		height += b.before + b.height
	}
	for i := range introduction {
		introduction[i].keep = introduction[i].keep || height <= longest
	}
}

// EndFirstPage moves on to the second page. If the first has overflowed, the
// text just runs on, and so leaves no page nearly empty.
func (d *Document) EndFirstPage() {
	d.add(block{leavesFirstPage: true, keep: true, draw: func(*canvas.PDF, vg.Length, vg.Length) {}})
}

// sheet is a page being filled.
type sheet struct {
	blocks []block
	used   vg.Length
}

func (s *sheet) place(b block) {
	if s.used == 0 {
		b.before = 0
	}
	s.blocks = append(s.blocks, b)
	s.used += b.before + b.height
}

// holds reports whether the blocks fit, if need be by squeezing the figures.
func (s *sheet) holds(blocks []block) bool {
	needed := s.used - s.give()
	for _, b := range blocks {
		needed += b.before + b.height - b.give
	}
	return needed <= textHeight
}

func (s *sheet) give() vg.Length {
	var give vg.Length
	for _, b := range s.blocks {
		give += b.give
	}
	return give
}

func (d *Document) paginate() []*sheet {
	current := new(sheet)
	sheets := []*sheet{current}
	turn := func(next block) {
		if current.used == 0 {
			return
		}
		current = new(sheet)
		sheets = append(sheets, current)
		for _, header := range next.headers {
			current.place(header)
		}
	}
	for rest := d.blocks; len(rest) > 0; {
		end := 1
		for end < len(rest) && rest[end-1].keep {
			end++
		}
		if !current.holds(rest[:end]) || rest[0].leavesFirstPage && len(sheets) == 1 {
			turn(rest[0])
		}
		for i, b := range rest[:end] {
			if !current.holds(rest[i : i+1]) { // more than a page asks to be kept together
				turn(b)
			}
			current.place(b)
		}
		rest = rest[end:]
	}
	return sheets
}

const codePointNote = "A code between ‹ and › is the Unicode number of a character that cannot be drawn. For Chinese, Japanese, Korean or Thai, set report.font."

// Write lays the document out and writes it as a PDF.
func (d *Document) Write(w io.Writer) error {
	title := smallText.Line(d.title)
	c := canvas.NewPDF(title.String(), paperWidth, paperHeight)
	sheets := d.paginate()
	d.pages = make(map[string]int)
	for i, s := range sheets {
		for _, b := range s.blocks {
			d.pages[b.heading] = i + 1
		}
	}
	c.Bookmark("Summary", paperHeight)
	for i, s := range sheets {
		if i > 0 {
			c.NextPage()
		}
		const footer = 34
		title.Shorten(0.8*Width).Draw(c, vg.Point{X: left, Y: footer}, typeset.Left)
		number := smallText.Line(fmt.Sprintf("Page %d of %d", i+1, len(sheets)))
		number.Draw(c, vg.Point{X: left + Width, Y: footer}, typeset.Right)
		if s.draw(c); c.ShowsCodePoint {
			smallText.Line(codePointNote).Draw(c, vg.Point{X: left, Y: footer + 12}, typeset.Left)
		}
	}
	return c.Write(w)
}

func (s *sheet) draw(c *canvas.PDF) {
	var squeeze vg.Length
	if give := s.give(); s.used > textHeight && give > 0 {
		squeeze = min(1, (s.used-textHeight)/give)
	}
	top := paperHeight - topMargin
	for _, b := range s.blocks {
		top -= b.before
		height := b.height - squeeze*b.give
		b.draw(c, top, height)
		top -= height
	}
}
