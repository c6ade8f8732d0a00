package page

import (
	"gonum.org/v1/plot/vg"

	"ballast/report/internal/canvas"
	"ballast/report/internal/chart"
)

// Finding is a question, its answer at a glance, and the answer in full.
type Finding struct {
	Question string
	Answer   string
	// Qualifier says what the answer measures, or how far it holds.
	Qualifier string
	// Parts stand above the text, a line each.
	Parts []Part
	Text  string
}

// Part is an amount with a bar that shows it beside the finding's other parts.
type Part struct {
	Label, Value string
	// Length is the bar's, on any scale. Unless it is positive there is no bar.
	Length float64
}

// Findings adds findings with rules between them.
func (d *Document) Findings(findings []Finding) {
	for i, f := range findings {
		gap := space(11)
		if i > 0 {
			gap.underlay(func(c *canvas.PDF, top, height vg.Length) {
				rulePen.Line(c, left, top-height/2, left+Width, top-height/2)
			})
		}
		body := append(partLines(f.Parts), newColumn(bodyText, f.Text, margin, Width-margin).blocks(0)...)
		d.add(together(append([]block{gap}, beside(body,
			newColumn(asideText, f.Question, 0, margin-8),
			newColumn(headingText, f.Answer, 0, margin-8),
			newColumn(smallText, f.Qualifier, 0, margin-8))...))...)
	}
}

func partLines(parts []Part) []block {
	const labelWidth, valueWidth, barHeight = 138, 164, 7
	const barRoom = Width - margin - labelWidth - valueWidth
	var longest float64
	for _, p := range parts {
		longest = max(longest, p.Length)
	}
	var lines []block
	for _, p := range parts {
		label := newColumn(cellText, p.Label, margin, labelWidth)
		value := newColumn(cellText, p.Value, Width-valueWidth+5, valueWidth-5)
		lines = append(lines, block{height: max(label.height(), value.height()), draw: func(c *canvas.PDF, top, _ vg.Length) {
			label.draw(c, top)
			value.draw(c, top)
			if p.Length > 0 {
				length := barRoom * vg.Length(p.Length/longest)
				canvas.FillBox(c, canvas.Box(left+margin+labelWidth, top-(label.leading-barHeight)/2, length, barHeight), chart.Blue)
			}
		}})
	}
	if len(lines) > 0 {
		lines = append(lines, space(3))
	}
	return lines
}
