package roles

import (
	"slices"
	"strings"
)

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

// FurtherItems returns the unused items of the lists that have an item in use,
// such as obs_4 beside obs_0 to obs_3.
func FurtherItems(names, used []string) (further []string) {
	listOf := func(name string) string {
		if list := strings.TrimRight(name, "0123456789"); list != name {
			return list
		}
		return ""
	}
	lists, taken := make(map[string]bool), make(map[string]bool)
	for _, name := range used {
		lists[listOf(name)], taken[name] = true, true
	}
	for _, name := range names {
		if list := listOf(name); strings.HasSuffix(list, "_") && lists[list] && !taken[name] {
			further = append(further, name)
		}
	}
	return further
}
