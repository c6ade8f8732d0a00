// Package report turns the results of an analysis into a PDF, and each of its
// figures into files of its own. It computes no statistics: it shows what
// package analyze found, and says how far each number can be trusted.
package report

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"ballast/analyze"
	"ballast/datasets/store"
	"ballast/report/internal/chart"
	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

const (
	reportFile = "report.pdf"
	figuresDir = "figures"
)

// section is a part of the evidence that follows the first page. Its strings
// are markup of package typeset, as are all others in this package.
type section struct {
	heading    string
	paragraphs []string
	notes      []labelled
	// figures holds rows of figures that stand side by side.
	figures [][]page.Figure
	tables  []page.Table
}

// labelled is text with a label in the margin.
type labelled struct{ label, text string }

// sections are the parts of the report after its first page, in order: what to
// act on, how far to trust it, the theory, and what is for look-up.
var sections = []func(run) section{
	run.valueSection,
	run.policySection,
	run.coverageSection,
	run.convergenceSection,
	run.errorSection,
	run.certificatesSection,
	run.stabilitySection,
	run.influenceSection,
	run.boundsSection,
	run.paperSection,
	run.termsSection,
	run.quantitiesSection,
}

// Run writes report.pdf into the existing folder dir, and each figure as
// figures/NAME.pdf and figures/NAME.png (300 dpi). A figure for which the
// results hold no data is left out. The same results and options always give
// the same bytes.
func Run(ctx context.Context, results *analyze.Results, o Options, dir string) error {
	if results == nil {
		return errors.New("there are no results to report")
	}
	r := run{results, results.Quantities}
	if err := cmp.Or(r.checkCoverage(), r.checkPolicy()); err != nil {
		return err
	}
	var built []section
	for _, build := range sections {
		built = append(built, build(r))
	}
	return render(ctx, r.firstPage(), append(built, r.dataSection(o.Origin == nil)), o, dir)
}

func render(ctx context.Context, first firstPage, sections []section, o Options, dir string) error {
	if err := cmp.Or(o.Validate(), ctx.Err()); err != nil {
		return err
	}
	font, err := o.loadFont()
	if err != nil {
		return err
	}
	defer typeset.UseFallback(font)()
	if o.Origin != nil {
		sections = append(sections, o.Origin.section())
	}
	figures := filepath.Join(dir, figuresDir)
	if err := os.Mkdir(figures, 0o777); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}

	document := page.New(typeset.Label(cmp.Or(strings.TrimSpace(o.Title), defaultTitle)))
	jobs := []func() error{func() error { return store.WriteFile(filepath.Join(dir, reportFile), document.Write) }}
	var headings []string
	for _, s := range sections {
		headings = append(headings, s.heading)
	}
	first.addTo(document, headings)
	for _, s := range sections {
		s.addTo(document)
		for _, row := range s.figures {
			for _, f := range row {
				jobs = append(jobs, func() error { return chart.Save(f.Chart, page.FigureWidth(len(row)), figures, f.Name) })
			}
		}
	}
	return runAll(ctx, jobs, o.Progress)
}

func (s section) addTo(document *page.Document) {
	document.Heading(s.heading)
	for _, paragraph := range s.paragraphs {
		document.Paragraph(paragraph)
	}
	for _, note := range merged(s.notes) {
		document.Note(note.label, note.text)
	}
	for _, row := range s.figures {
		document.Figures(row...)
	}
	for _, table := range s.tables {
		document.Table(table)
	}
}

// merged joins neighbouring notes that give the same reason for a missing value.
func merged(notes []labelled) (shown []labelled) {
	for _, note := range notes {
		if last := len(shown) - 1; last >= 0 && shown[last].text == note.text && strings.Contains(note.text, notAvailable) {
			shown[last].label += "; " + note.label
			continue
		}
		shown = append(shown, note)
	}
	return shown
}

// runAll does the jobs on all cores. Each writes files of its own, so their
// order cannot change a byte.
func runAll(ctx context.Context, jobs []func() error, progress func(done, total int64)) error {
	var (
		counting sync.Mutex
		done     int64
	)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, job := range jobs {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := job(); err != nil || progress == nil {
				return err
			}
			counting.Lock()
			defer counting.Unlock()
			done++
			progress(done, int64(len(jobs)))
			return nil
		})
	}
	return group.Wait()
}
