package datasets

import "slices"

// MaskColumn is one flag of a log's mask, and the action that it allows.
type MaskColumn struct {
	Column string `json:"column"`
	Action string `json:"action"`
}

// HasMasks reports whether the log says which actions were allowed.
func (t *Table) HasMasks() bool { return t.Mask != nil }

// Allowed marks the actions that were allowed at a row. It is nil, which allows
// all, for a log without masks. The caller must not change it.
func (t *Table) Allowed(row int32) []bool { return t.maskAt(t.Mask, row) }

// NextAllowed is [Table.Allowed] for the state that followed a non-terminal row.
// It marks nothing if only actions that the log never takes were allowed.
func (t *Table) NextAllowed(row int32) []bool { return t.maskAt(t.NextMask, row) }

func (t *Table) maskAt(numbers []int32, row int32) []bool {
	if numbers == nil || numbers[row] < 0 {
		return nil
	}
	return t.Masks[int(numbers[row])*len(t.Actions):][:len(t.Actions)]
}

// EverAllowed marks, at state*actions + action, the pairs that some mask of the
// discrete state allows, and reports whether any state has two different masks.
// It is nil for a log without masks, and for continuous states.
func (t *Table) EverAllowed() (allowed []bool, varies bool) {
	if !t.HasMasks() || !t.Discrete() {
		return nil, false
	}
	actions := len(t.Actions)
	allowed = make([]bool, len(t.States)*actions)
	last := slices.Repeat([]int32{-1}, len(t.States))
	see := func(state, mask int32) {
		if last[state] == mask {
			return
		}
		varies, last[state] = varies || last[state] >= 0, mask
		for a, flag := range t.Masks[int(mask)*actions:][:actions] {
			allowed[int(state)*actions+a] = allowed[int(state)*actions+a] || flag
		}
	}
	for row, state := range t.State {
		if see(state, t.Mask[row]); !t.Terminal[row] {
			see(t.NextState[row], t.NextMask[row])
		}
	}
	for state, mask := range last {
		for a := 0; mask < 0 && a < actions; a++ {
			allowed[state*actions+a] = true // no row says otherwise
		}
	}
	return allowed, varies
}
