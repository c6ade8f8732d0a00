package analyze

import (
	"maps"
	"path/filepath"
	"slices"

	"ballast/analyze/internal/resultfile"
	"ballast/datasets"
	"ballast/datasets/store"
)

// Summary is the part of results.json that every problem has.
type Summary struct {
	Format  int    `json:"format"`
	Problem string `json:"problem"`
	// N is the size of the training set.
	N          int                 `json:"n"`
	Quantities map[string]Quantity `json:"quantities"`
	// Warnings gathers those of every stage so far.
	Warnings []datasets.Warning `json:"warnings"`
}

// ReadSummary loads that part from the analysis in dir, whatever its problem.
func ReadSummary(dir string) (Summary, error) {
	var summary Summary
	err := store.ReadJSON(filepath.Join(dir, resultfile.Name), resultfile.Format, &summary)
	return summary, err
}

// Rows returns the quantities as the rows of a CSV file, the header first.
func (s Summary) Rows() [][]string {
	rows, cell := [][]string{{"name", "value", "low", "high", "kind", "note"}}, resultfile.Cell
	for _, name := range slices.Sorted(maps.Keys(s.Quantities)) {
		q := s.Quantities[name]
		rows = append(rows, []string{name, cell(q.Value), cell(q.Low), cell(q.High), string(q.Kind), store.Text(q.Note)})
	}
	return rows
}
