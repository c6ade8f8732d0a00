package page

import (
	"strings"
	"testing"

	"ballast/report/internal/chart"
)

func TestNoPageOverflowsAndNoHeadingIsStranded(t *testing.T) {
	figure := Figure{Chart: chart.Bars{Bars: make([]chart.Bar, 20)}, Caption: "A caption."}
	for words := 0; words < 3000; words += 97 {
		d := New("Title")
		d.Paragraph(strings.Repeat("word ", words))
		d.Heading("Heading")
		d.Paragraph("An introduction.")
		d.Figures(figure)
		placed := 0
		for _, s := range d.paginate() {
			placed += len(s.blocks)
			if s.used-s.give() > textHeight || s.blocks[len(s.blocks)-1].keep {
				t.Fatalf("after %d words a page takes %v, or ends inside a group", words, s.used)
			}
		}
		if placed != len(d.blocks) {
			t.Fatalf("placed %d of %d blocks", placed, len(d.blocks))
		}
	}
}

func TestARowLongerThanAPageRunsOnUnderTheHeader(t *testing.T) {
	d := New("Title")
	d.Table(Table{Columns: []Column{{Title: "Name", Share: 1}},
		Groups: []RowGroup{{Title: "Group", Rows: []Row{{Cells: []string{"a"}, Note: strings.Repeat("word ", 2500)}}}}})
	sheets := d.paginate()
	if len(sheets) != 2 || sheets[0].used > textHeight {
		t.Fatalf("got %d pages, the first %v long", len(sheets), sheets[0].used)
	}
	if repeated := len(sheets[0].blocks) + len(sheets[1].blocks) - len(d.blocks); repeated != 2 {
		t.Errorf("%d blocks were repeated, want the header and the group's title", repeated)
	}
}

func TestTheFirstPageEndsOnlyIfItHasNotOverflowed(t *testing.T) {
	for _, words := range []int{10, 1500} {
		d := New("Title")
		d.Paragraph(strings.Repeat("word ", words))
		d.EndFirstPage()
		d.Paragraph("The rest.")
		if pages := len(d.paginate()); pages != 2 {
			t.Errorf("%d words gave %d pages, want 2", words, pages)
		}
	}
}
