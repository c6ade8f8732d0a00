package datasets

import (
	"errors"
	"path/filepath"
	"slices"

	"ballast/datasets/store"
)

const samplesFormat = 1

type samplesSummary struct {
	Format int `json:"format"`
	*Samples
}

// swapColumns is neighbours.arrow for samples.
type swapColumns struct{ size, index, replacement []int64 }

func (c *swapColumns) columns() []store.Column {
	return []store.Column{{Name: "size", Values: &c.size}, {Name: "index", Values: &c.index}, {Name: "replacement", Values: &c.replacement}}
}

// Write stores the samples and their neighbours in dir.
func (s *Samples) Write(dir string) error {
	rows := slices.Concat(s.Visits...)
	var swaps swapColumns
	for _, swap := range s.Swaps {
		swaps.size, swaps.index = append(swaps.size, int64(swap.Size)), append(swaps.index, int64(swap.Index))
		swaps.replacement = append(swaps.replacement, int64(swap.Replacement))
	}
	return errors.Join(
		store.WriteArrow(filepath.Join(dir, "visits.arrow"), store.Column{Name: "row", Values: &rows}),
		store.WriteArrow(filepath.Join(dir, "neighbours.arrow"), swaps.columns()...),
		store.WriteJSON(filepath.Join(dir, "summary.json"), samplesSummary{samplesFormat, s}),
	)
}

// ReadSamples loads what [Samples.Write] stored in dir.
func ReadSamples(dir string) (*Samples, error) {
	s := new(Samples)
	var rows []int32
	var swaps swapColumns
	if err := errors.Join(
		store.ReadJSON(filepath.Join(dir, "summary.json"), samplesFormat, &samplesSummary{Samples: s}),
		store.ReadArrow(filepath.Join(dir, "visits.arrow"), store.Column{Name: "row", Values: &rows}),
		store.ReadArrow(filepath.Join(dir, "neighbours.arrow"), swaps.columns()...),
	); err != nil {
		return nil, err
	}
	for _, cell := range s.Cells {
		s.Visits, rows = append(s.Visits, rows[:cell.Count:cell.Count]), rows[cell.Count:]
	}
	for i, size := range swaps.size {
		s.Swaps = append(s.Swaps, Swap{int(size), int(swaps.index[i]), int(swaps.replacement[i])})
	}
	return s, nil
}
