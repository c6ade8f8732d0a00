// Package canvas provides the two surfaces that everything is drawn on: a PDF
// with embedded fonts, and a PNG at print resolution. The same drawing always
// gives the same bytes.
package canvas

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"io"
	"math"
	"strconv"
	"time"
	"unicode/utf16"

	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"

	"ballast/report/internal/typeset"
)

// PDF is a [vg.Canvas] of one or more pages. It stands in for plot's own, which
// garbles text outside ASCII. Colours are opaque: a translucent one is drawn as
// it would look on white.
type PDF struct {
	file   *fpdf.Fpdf
	height vg.Length
	fonts  map[font.Typeface]bool
	// ShowsCodePoint says that this page has a code point in place of a character.
	ShowsCodePoint bool
}

// NewPDF returns a document that is open at its first page.
func NewPDF(title string, width, height vg.Length) *PDF {
	file := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: width.Points(), Ht: height.Points()}})
	epoch := time.Unix(0, 0).UTC()
	file.SetCreationDate(epoch)
	file.SetModificationDate(epoch)
	file.SetCatalogSort(true)
	file.SetTitle(metadata(title), false)
	file.SetCreator("Ballast", false)
	p := &PDF{file: file, height: height, fonts: map[font.Typeface]bool{}}
	p.NextPage()
	return p
}

// metadata encodes text as UTF-16, which fpdf gets wrong beyond 16 bits.
func metadata(text string) string {
	encoded := []byte{0xFE, 0xFF}
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = binary.BigEndian.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

// NextPage starts a new page.
func (p *PDF) NextPage() {
	p.file.AddPage()
	p.ShowsCodePoint = false
	p.file.RawWriteStr("0 J 1 j") // butt caps and round joins, as in a PNG
	vg.Initialize(p)
}

// Bookmark adds height y of the current page to the viewer's outline.
func (p *PDF) Bookmark(title string, y vg.Length) {
	p.file.Bookmark(title, 0, (p.height - y).Points())
}

// Write finishes the document and writes it to w.
func (p *PDF) Write(w io.Writer) error { return p.file.Output(w) }

// emit writes one operator of the page description. PDF and vg agree on the
// origin and the unit, so operands pass through unchanged.
func (p *PDF) emit(operator string, operands ...vg.Length) {
	var line []byte
	for _, operand := range operands {
		line = strconv.AppendFloat(line, math.Round(float64(operand)*1e3)/1e3, 'f', -1, 64)
		line = append(line, ' ')
	}
	p.file.RawWriteStr(string(line) + operator)
}

// SetLineWidth implements [vg.Canvas].
func (p *PDF) SetLineWidth(width vg.Length) { p.emit("w", width) }

// SetLineDash implements [vg.Canvas].
func (p *PDF) SetLineDash(pattern []vg.Length, offset vg.Length) {
	p.emit("[")
	p.emit("]", pattern...)
	p.emit("d", offset)
}

// SetColor implements [vg.Canvas].
func (p *PDF) SetColor(c color.Color) {
	if c == nil {
		c = color.Black
	}
	r, g, b, alpha := c.RGBA()
	onWhite := func(channel uint32) vg.Length { return vg.Length(channel+0xFFFF-alpha) / 0xFFFF }
	p.emit("rg", onWhite(r), onWhite(g), onWhite(b))
	p.emit("RG", onWhite(r), onWhite(g), onWhite(b))
}

// Rotate implements [vg.Canvas].
func (p *PDF) Rotate(radians float64) {
	sin, cos := math.Sincos(radians)
	p.emit("cm", vg.Length(cos), vg.Length(sin), vg.Length(-sin), vg.Length(cos), 0, 0)
}

// Translate implements [vg.Canvas].
func (p *PDF) Translate(by vg.Point) { p.emit("cm", 1, 0, 0, 1, by.X, by.Y) }

// Scale implements [vg.Canvas].
func (p *PDF) Scale(x, y float64) { p.emit("cm", vg.Length(x), 0, 0, vg.Length(y), 0, 0) }

// Push implements [vg.Canvas].
func (p *PDF) Push() { p.emit("q") }

// Pop implements [vg.Canvas].
func (p *PDF) Pop() { p.emit("Q") }

// Stroke implements [vg.Canvas].
func (p *PDF) Stroke(path vg.Path) { p.paint(path, "S") }

// Fill implements [vg.Canvas].
func (p *PDF) Fill(path vg.Path) { p.paint(path, "f") }

func (p *PDF) paint(path vg.Path, operator string) {
	if len(path) == 0 {
		return
	}
	var pen vg.Point
	for i, part := range path {
		to := part.Pos
		switch part.Type {
		case vg.MoveComp:
			p.emit("m", to.X, to.Y)
		case vg.LineComp:
			p.emit("l", to.X, to.Y)
		case vg.ArcComp:
			to = p.arc(part, i == 0)
		case vg.CurveComp:
			first, second := part.Control[0], part.Control[len(part.Control)-1]
			if len(part.Control) == 1 { // PDF has cubic curves only
				first, second = pen.Add(first.Scale(2)).Scale(1.0/3), to.Add(second.Scale(2)).Scale(1.0/3)
			}
			p.emit("c", first.X, first.Y, second.X, second.Y, to.X, to.Y)
		case vg.CloseComp:
			p.emit("h")
		}
		pen = to
	}
	p.emit(operator)
}

// arc draws a cubic curve for each quarter turn and returns where it ends.
func (p *PDF) arc(part vg.PathComp, opensPath bool) vg.Point {
	radius := func(angle float64) vg.Point {
		sin, cos := math.Sincos(angle)
		return vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}.Scale(part.Radius)
	}
	pen := part.Pos.Add(radius(part.Start))
	if opensPath {
		p.emit("m", pen.X, pen.Y)
	} else {
		p.emit("l", pen.X, pen.Y)
	}
	pieces := math.Ceil(math.Abs(part.Angle) / (math.Pi / 2))
	sweep := part.Angle / pieces
	handle := vg.Length(4.0 / 3 * math.Tan(sweep/4))
	for i := range int(pieces) {
		from := part.Start + float64(i)*sweep
		first := pen.Add(radius(from + math.Pi/2).Scale(handle))
		pen = part.Pos.Add(radius(from + sweep))
		second := pen.Sub(radius(from + sweep + math.Pi/2).Scale(handle))
		p.emit("c", first.X, first.Y, second.X, second.Y, pen.X, pen.Y)
	}
	return pen
}

// FillString implements [vg.Canvas] for the fonts of package typeset.
func (p *PDF) FillString(face font.Face, at vg.Point, text string) {
	p.ShowsCodePoint = p.ShowsCodePoint || typeset.HasCodePoint(text)
	name := face.Font.Typeface
	if !p.fonts[name] {
		// A copy, because fpdf writes into the file while it cuts the subset.
		p.file.AddUTF8FontFromBytes(string(name), "", bytes.Clone(typeset.FontFile(face.Font)))
		p.fonts[name] = true
	}
	p.file.SetFont(string(name), "", face.Font.Size.Points())
	p.file.Text(at.X.Points(), (p.height - at.Y).Points(), text)
}

// DrawImage implements [vg.Canvas]. Each pixel becomes a rectangle, which no
// viewer blurs; that suits a colour bar and not a photograph.
func (p *PDF) DrawImage(area vg.Rectangle, picture image.Image) {
	bounds := picture.Bounds()
	width, height := area.Size().X/vg.Length(bounds.Dx()), area.Size().Y/vg.Length(bounds.Dy())
	p.Push()
	defer p.Pop()
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			p.SetColor(picture.At(bounds.Min.X+x, bounds.Min.Y+y))
			p.emit("re f", area.Min.X+vg.Length(x)*width, area.Max.Y-vg.Length(y+1)*height, width, height)
		}
	}
}
