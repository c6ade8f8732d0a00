package roles

import "slices"

// FindState returns the columns of a file that stand for those of a known state,
// with "" for one that it lacks. A conventional name stands for another, as
// observation_2 does for obs_2.
func FindState(names, state []string) ([]string, error) {
	f := &finder{names: names, taken: make(map[string]bool)}
	found := make([]string, len(state))
	for j, column := range state {
		same := f.free(func(name string) bool { return name == column })
		if len(same) == 0 {
			same = f.free(func(name string) bool { return Fold(name) == Fold(column) && !slices.Contains(state, name) })
		}
		if len(same) > 1 {
			f.fail("rename one of them", "two columns are called %q", column)
		}
		if len(same) > 0 {
			found[j] = f.take(same)[0]
		}
	}
	if len(f.taken) > 0 {
		return found, f.err
	}
	f.take(f.free(isSuccessor))
	columns, suffixes := f.family("state", stateNames)
	for j, column := range state {
		for _, base := range slices.Concat(stateNames...) {
			if suffix, ok := partOf(column, base); ok && slices.Contains(suffixes, suffix) {
				found[j] = columns[slices.Index(suffixes, suffix)]
			}
		}
	}
	return found, f.err
}
