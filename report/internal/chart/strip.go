package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"

	"ballast/report/internal/canvas"
	"ballast/report/internal/typeset"
)

// strip is one band of a [HeatMap], placed on a canvas.
type strip struct {
	HeatMap
	tiling
	left, top    vg.Length
	first, count int      // columns of tiles
	size         vg.Point // of a tile
}

func (s strip) box(across, down int) vg.Rectangle {
	return canvas.Box(s.left+vg.Length(across)*s.size.X, s.top-vg.Length(down)*s.size.Y, s.size.X, s.size.Y)
}

func (s strip) draw(c vg.Canvas) {
	s.drawTiles(c)
	whole := canvas.Box(s.left, s.top, vg.Length(s.count)*s.size.X, vg.Length(s.down)*s.size.Y)
	divider := canvas.Pen{Color: canvas.Grid, Width: 0.4}
	if s.pooled() {
		divider = axisPen // white is a class, so pooled rows need a firm edge
	}
	for i := 1; i < s.down && s.size.Y >= 5; i++ {
		y := s.box(0, i).Max.Y
		divider.Line(c, whole.Min.X, y, whole.Max.X, y)
	}
	for i := 1; i < s.count && s.size.X >= 5 && !s.pooled(); i++ {
		x := s.box(i, 0).Min.X
		divider.Line(c, x, whole.Min.Y, x, whole.Max.Y)
	}
	axisPen.Stroke(c, whole.Path())
	s.drawTexts(c)
	s.labelRows(c)
	s.labelColumns(c, whole)
}

// drawTiles fills one path for each class, since viewers show seams between
// shapes that are filled one by one.
func (s strip) drawTiles(c vg.Canvas) {
	paths := make([]vg.Path, len(s.Classes))
	for across := range s.count {
		for down := range s.down {
			box := s.box(across, down)
			shares := s.shares(s.first+across, down)
			for class := len(shares) - 1; class >= 0; class-- {
				if shares[class] > 0 {
					box.Max.Y = box.Min.Y + vg.Length(shares[class])*s.size.Y
					paths[class] = append(paths[class], box.Path()...)
					box.Min.Y = box.Max.Y
				}
			}
		}
	}
	for class, path := range paths {
		c.SetColor(s.Classes[class].Color)
		c.Fill(path)
	}
}

// shares returns how much of a tile each class takes.
func (s strip) shares(across, down int) []float64 {
	shares := make([]float64, len(s.Classes))
	column, row := across*s.perColumn, down*s.perRow
	columns, rows := min(s.perColumn, len(s.Columns)-column), min(s.perRow, len(s.Rows)-row)
	for i := range columns {
		for j := range rows {
			shares[s.Cell(column+i, row+j)] += 1 / float64(columns*rows)
		}
	}
	return shares
}

func (s strip) drawTexts(c vg.Canvas) {
	if s.Text == nil || s.pooled() || s.size.Y < 8.5 {
		return
	}
	lines := make([]typeset.Line, s.count*s.down)
	for i := range lines {
		column, row := s.first+i/s.down, i%s.down
		style := typeset.Style{Size: tickText.Size, Color: inkOn(s.Classes[s.Cell(column, row)].Color)}
		if lines[i] = style.Line(s.Text(column, row)); lines[i].Width() > s.size.X-3 {
			return
		}
	}
	for i, line := range lines {
		box := s.box(i/s.down, i%s.down)
		write(c, line, box.Min.X+s.size.X/2, box.Min.Y+s.size.Y/2, typeset.Centre)
	}
}

func grey(c color.Color) uint8 { return color.GrayModel.Convert(c).(color.Gray).Y }

func inkOn(background color.RGBA) color.RGBA {
	if grey(background) < 125 {
		return canvas.Paper
	}
	return canvas.Ink
}

// roundStride returns the first of 1, 2, 5, 10, 20, ... that is at least least.
func roundStride(least vg.Length) int {
	for power := 1; ; power *= 10 {
		for _, factor := range []int{1, 2, 5} {
			if float64(factor*power) >= math.Min(float64(least), math.MaxInt32/10) {
				return factor * power
			}
		}
	}
}

func (s strip) labelRows(c vg.Canvas) {
	for down := 0; down < s.down; down += roundStride(8 / s.size.Y) {
		y := s.box(0, down).Min.Y + s.size.Y/2
		axisPen.Line(c, s.left-2, y, s.left, y)
		write(c, tickText.Line(s.Rows[down*s.perRow]).Shorten(s.labelWidth), s.left-labelGap, y, typeset.Right)
	}
}

func (s strip) labelColumns(c vg.Canvas, whole vg.Rectangle) {
	const gap, shortest = 5, 36
	// Labels are shortened to fit every column, if that leaves enough to read.
	limit := s.size.X - gap
	if limit < shortest {
		limit = 2 * shortest
	}
	labelWidth := widest(tickText, s.Columns, limit)
	cellWidth := s.size.X / vg.Length(s.perColumn)
	stride := roundStride((labelWidth + gap - 0.01) / cellWidth)
	first := s.first * s.perColumn
	for column := divideUp(first, stride) * stride; column < min(first+s.count*s.perColumn, len(s.Columns)); column += stride {
		x := s.left + (vg.Length(column-first)+0.5)*cellWidth
		label := tickText.Line(s.Columns[column]).Shorten(labelWidth)
		if half := label.Width() / 2; x+half <= s.left+s.width+1 && x-half >= s.left-s.labelWidth-labelGap-rowTitleRoom {
			axisPen.Line(c, x, whole.Min.Y, x, whole.Min.Y-2)
			write(c, label, x, whole.Min.Y-7, typeset.Centre)
		}
	}
}
