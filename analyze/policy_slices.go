package analyze

import (
	"cmp"
	"context"
	"math"
	"slices"

	"ballast/train/policy"
)

const (
	mostSlices, mostSliceCategories = 4, 5
	slicePoints                     = 61
	// A column with no more values than this is sliced at those alone.
	fewValues = 12
)

// PolicySlice is the policy along one column of a continuous state, with every
// other at its median, or its commonest category.
type PolicySlice struct {
	Column string `json:"column"`
	// Influence is the mean total variation by which the policy moves when the
	// column takes another row's value.
	Influence float64 `json:"influence"`
	// X runs from the 1st to the 99th percentile of a column of numbers, whose
	// median is Typical. Stepped says that X is all the values that it takes.
	X       []float64 `json:"x,omitempty"`
	Typical float64   `json:"typical"`
	Stepped bool      `json:"stepped,omitempty"`
	// Categories are the commonest of a column of labels, which has CategoryCount.
	Categories    []string `json:"categories,omitempty"`
	CategoryCount int      `json:"category_count,omitempty"`
	// Probability is by action, then point.
	Probability [][]float64 `json:"probability"`
}

// stateColumn is the features from one place up to another: a number, or the
// indicators of a column of labels.
type stateColumn struct {
	from, to  int
	influence float64
}

func (a *analysis) stateColumns() (columns []stateColumn) {
	for j, f := range a.Table.Features {
		if j == 0 || f.Column != a.Table.Features[j-1].Column {
			columns = append(columns, stateColumn{from: j})
		}
		columns[len(columns)-1].to = j + 1
	}
	return columns
}

func (a *analysis) vectorAt(row int32) []float64 {
	d := len(a.Table.Features)
	return a.Table.Vector[int(row)*d:][:d]
}

func (a *analysis) slicePolicy(ctx context.Context, on *policy.OnTable, rows []int32, shown []int) error {
	view, columns := &a.results.Policy, a.stateColumns()
	view.Columns = len(columns)
	if err := a.rankColumns(ctx, on, rows, columns); err != nil {
		return err
	}
	typical := make([]float64, len(a.Table.Features))
	for _, c := range columns {
		if a.Table.Features[c.from].Category == "" {
			typical[c.from] = a.sortedValues(rows, c.from)[len(rows)/2]
		} else {
			typical[c.from+largest(a.categoryCounts(rows, c), 1)[0]] = 1
		}
	}
	for _, c := range columns[:min(mostSlices, len(columns))] {
		s := PolicySlice{Column: a.Table.Features[c.from].Column, Influence: c.influence, Probability: make([][]float64, len(shown))}
		x := slices.Clone(typical)
		evaluate := func() {
			d := on.AtVector(x, nil)
			for i, action := range shown {
				s.Probability[i] = append(s.Probability[i], d.Probability[action])
			}
		}
		if a.Table.Features[c.from].Category == "" {
			s.Typical = typical[c.from]
			s.X, s.Stepped = sliceGrid(a.sortedValues(rows, c.from))
			for _, x[c.from] = range s.X {
				evaluate()
			}
		} else {
			s.CategoryCount = c.to - c.from
			counts := a.categoryCounts(rows, c)
			for _, j := range slices.DeleteFunc(largest(counts, mostSliceCategories), func(j int) bool { return counts[j] == 0 }) {
				clear(x[c.from:c.to])
				x[c.from+j], s.Categories = 1, append(s.Categories, a.Table.Features[c.from+j].Category)
				evaluate()
			}
		}
		view.Slices = append(view.Slices, s)
	}
	return nil
}

// rankColumns measures each column's influence, and puts the greatest first. The
// rows are in random order, so each borrows from the next.
func (a *analysis) rankColumns(ctx context.Context, on *policy.OnTable, rows []int32, columns []stateColumn) error {
	const arithmetic = 200_000_000
	count := min(len(rows), 1000, max(30, arithmetic/len(columns)/len(a.final.W)))
	for i, row := range rows[:count] {
		if err := ctx.Err(); err != nil {
			return err
		}
		own, other := a.vectorAt(row), a.vectorAt(rows[(i+1)%len(rows)])
		x, before := slices.Clone(own), on.AtVector(own, nil).Probability
		for k, c := range columns {
			copy(x[c.from:c.to], other[c.from:])
			for action, after := range on.AtVector(x, nil).Probability {
				columns[k].influence += math.Abs(after-before[action]) / float64(2*count)
			}
			copy(x[c.from:c.to], own[c.from:])
		}
	}
	slices.SortStableFunc(columns, func(a, b stateColumn) int { return cmp.Compare(b.influence, a.influence) })
	return nil
}

func (a *analysis) sortedValues(rows []int32, feature int) []float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = a.vectorAt(row)[feature]
	}
	slices.Sort(values)
	return values
}

func (a *analysis) categoryCounts(rows []int32, c stateColumn) []float64 {
	counts := make([]float64, c.to-c.from)
	for _, row := range rows {
		for j, indicator := range a.vectorAt(row)[c.from:c.to] {
			counts[j] += indicator
		}
	}
	return counts
}

func sliceGrid(sorted []float64) (grid []float64, stepped bool) {
	if distinct := slices.Compact(slices.Clone(sorted)); len(distinct) <= fewValues {
		return distinct, true
	}
	low, high := sorted[len(sorted)/100], sorted[len(sorted)-1-len(sorted)/100]
	for i := range slicePoints {
		grid = append(grid, min(high, low+(high-low)*float64(i)/(slicePoints-1)))
	}
	return grid, false
}
