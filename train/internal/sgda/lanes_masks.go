package sgda

import (
	"math"

	"ballast/train/internal/brm"
	"ballast/train/internal/kernel"
)

// laneMasks keeps the actions that a log forbids out of the soft maximum. The
// kernels know no masks, so they are shown a copy of Q(s′,·) with −∞ in those
// places, whose weights then vanish.
type laneMasks struct {
	rows      []kernel.Row // where each row's choices are in the copy
	forbidden []int32      // places in the copy
	copied    []kernel.Vector
}

func (m *laneMasks) prepare(o *brm.Objective, r *laneRows) {
	m.rows, m.forbidden = resized(m.rows, len(r.rows)), m.forbidden[:0]
	place := int32(0)
	for i, e := range r.entries {
		if m.rows[i] = (kernel.Row{Next: place, Choices: r.rows[i].Choices}); r.rows[i].Choices == 0 {
			continue
		}
		var stored []bool // a table has places only for its pairs with evidence
		if o.Mask != nil {
			stored = o.Mask.Allowed(o.Table.NextState[e.row])
		}
		for a, allowed := range o.Table.NextAllowed(e.row) {
			if stored != nil && !stored[a] {
				continue
			}
			if !allowed {
				m.forbidden = append(m.forbidden, place)
			}
			place++
		}
	}
	m.copied = resized(m.copied, int(place))
}

func (m *laneMasks) apply(q []kernel.Vector, rows []kernel.Row) []kernel.Vector {
	for i, row := range rows {
		copy(m.copied[m.rows[i].Next:], q[row.Next:row.Next+row.Choices])
	}
	var never kernel.Vector
	for lane := range never {
		never[lane] = math.Inf(-1)
	}
	for _, place := range m.forbidden {
		m.copied[place] = never
	}
	return m.copied
}
