package report

import (
	"strconv"
	"strings"

	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

const dataHeading = "The run in numbers"

// setting is a name and its value.
type setting [2]string

// dataSection lists the training settings only for a report without an [Origin],
// which has them all.
func (r run) dataSection(withSettings bool) section {
	sizes := append(r.dataSettings(), setting{"Parameters of $Q$", typeset.Count(r.Training.Parameters)})
	if r.Training.Schedule != "" {
		sizes = append(sizes, setting{"Passes over the data", typeset.Number(r.Training.Passes)})
	}
	groups := []page.RowGroup{{Rows: inThrees(sizes)}}
	if withSettings {
		groups = append(groups, page.RowGroup{Title: "*{Training}, with automatic choices made", Rows: inThrees(r.trainingSettings())})
	}
	return section{heading: dataHeading, tables: []page.Table{settingsTable(groups...)}}
}

func settingsTable(groups ...page.RowGroup) page.Table {
	return page.Table{Whole: true, Groups: groups, Columns: []page.Column{
		{Share: 0.17, Muted: true}, {Share: 0.165}, {Share: 0.17, Muted: true}, {Share: 0.165}, {Share: 0.17, Muted: true}, {Share: 0.16},
	}}
}

func inThrees(settings []setting) []page.Row {
	var rows []page.Row
	for i, s := range settings {
		if i%3 == 0 {
			rows = append(rows, page.Row{})
		}
		row := &rows[len(rows)-1]
		row.Cells = append(row.Cells, s[0], s[1])
	}
	return rows
}

func (r run) dataSettings() []setting {
	d := r.Data
	states := setting{"States", typeset.Count(d.States)}
	if r.continuous() {
		states = setting{"State features", typeset.Count(d.Features)}
	}
	heldOutUnits := "nothing"
	if d.HeldOut > 0 {
		heldOutUnits = counted(d.HeldOutUnits, typeset.Prose(d.Unit))
	}
	return []setting{
		{"Transitions", typeset.Count(d.Transitions)},
		{"Episodes", typeset.Count(d.Episodes)},
		{"Terminals", typeset.Count(d.Terminals)},
		states,
		{"Actions", typeset.Count(d.Actions)},
		{"Neighbours replace", "one " + r.replaced()},
		{"Trained on, $n$", typeset.Count(r.N)},
		{"Held out", typeset.Count(d.HeldOut)},
		{"Held out whole", heldOutUnits},
	}
}

func (r run) trainingSettings() []setting {
	t := r.Training
	settings := []setting{
		{"Problem", typeset.Prose(r.Problem)},
		{"Model of $Q$", typeset.Prose(t.Model)},
		{"Model of ζ", typeset.Prose(t.DualModel)},
		{"Loss", typeset.Prose(t.Loss)},
		{"Solver", typeset.Prose(t.Solver)},
		// In full: a discount of 0.9999 must not read as 1.
		{"Discount", typeset.Rounded(t.Discount, -1)},
		{"Temperature", typeset.Rounded(t.Temperature, -1)},
		{"Minimum count", typeset.Count(t.MinCount)},
		{"Seed", strconv.FormatUint(t.Seed, 10)},
	}
	if len(t.Hidden) > 0 {
		widths := make([]string, len(t.Hidden))
		for i, width := range t.Hidden {
			widths[i] = strconv.Itoa(width)
		}
		settings = append(settings, setting{"Hidden layers", strings.Join(widths, ", ")})
	}
	if t.Schedule == "" {
		return settings
	}
	return append(settings,
		setting{"Schedule", typeset.Prose(t.Schedule)},
		setting{"Sampling", typeset.Prose(t.Sampling)},
		setting{"Batch", typeset.Count(t.Batch)},
		setting{"Steps, $T$", typeset.Count(t.Steps)},
		setting{"Step constant $c$_{1}", typeset.Rounded(t.C1, 6)},
		setting{"Step constant $c$_{2}", typeset.Rounded(t.C2, 6)},
		setting{"Dual ratio", typeset.Rounded(t.DualRatio, 6)},
	)
}
