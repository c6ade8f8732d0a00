package episodes

import "ballast/ingest/internal/rows"

// StateMasks holds the mask of each discrete state, as long as each has one only.
type StateMasks struct {
	byState map[float64]int32
	Varies  bool
}

func (s *StateMasks) see(state float64, mask int32) {
	if s.byState == nil {
		s.byState = make(map[float64]int32)
	}
	if before, found := s.byState[state]; !found {
		s.byState[state] = mask
	} else if before != mask {
		s.Varies = true
	}
}

// nextMask finds what was allowed after the held row, which is not terminal.
// Following is the episode's next row if that is in the next state, or else nil.
func (l *Linker) nextMask(next []float64, following *rows.Row) int32 {
	switch {
	case l.held.NextMask != rows.NoMask:
		return l.held.NextMask
	case following != nil:
		return following.Mask
	case l.rules.StateMasks != nil:
		if mask, found := l.rules.StateMasks.byState[next[0]]; found {
			l.Counts.BorrowedMasks++
			return mask
		}
	}
	return rows.NoMask
}
