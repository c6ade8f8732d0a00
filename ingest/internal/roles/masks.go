package roles

import (
	"slices"
	"strconv"
	"strings"
)

// The conventional names of masks, squeezed. Lists called legal_actions and the
// like may hold other things, such as a count, so they must prove to be masks.
var (
	maskNames = slices.Concat(
		strings.Fields("actionmask actionmasks actionsmask legalactionsmask legalactionmask legalmask validactionmask validactionsmask"),
		doubtfulMaskNames)
	doubtfulMaskNames = strings.Fields("legalactions validactions availableactions availactions allowedactions mask masks")
	// maskHolders are the objects that a mask may be a member of.
	maskHolders = slices.Concat([]string{"", "info", "infos"}, stateNames[0])
)

// maskBases returns the conventional names of the mask, or of the next one.
func maskBases(next bool) (bases []string) {
	for _, name := range maskNames {
		for _, holder := range maskHolders {
			switch bare := strings.HasPrefix(name, "mask"); {
			case bare && strings.HasPrefix(holder, "state"): // state_mask_0 hides features
			case next:
				bases = append(bases, "next"+holder+name, "new"+holder+name, holder+"next"+name, holder+name+"next")
			default:
				bases = append(bases, holder+name)
			}
		}
	}
	return bases
}

var allMaskBases = [2][]string{maskBases(false), maskBases(true)}

func isMaskName(name string) bool {
	folded := Fold(name)
	if !strings.Contains(folded, "mask") && !strings.Contains(folded, "actions") {
		return false
	}
	return slices.ContainsFunc(slices.Concat(allMaskBases[:]...), func(base string) bool { _, ok := partOf(name, base); return ok })
}

// IsDoubtfulMask reports whether a column of an inferred mask has a name that is
// also given to other things.
func IsDoubtfulMask(name string) bool {
	squeezed := squeeze(name)
	return !slices.ContainsFunc(maskNames[:len(maskNames)-len(doubtfulMaskNames)], func(base string) bool { return strings.Contains(squeezed, base) })
}

// SuggestsMask reports whether a name speaks of the actions that were allowed.
func SuggestsMask(name string) bool {
	return isMaskName(name) && strings.Contains(Fold(name), "action")
}

// FindMask returns the columns of the mask that the settings name, or without
// settings those that have a conventional name.
func FindMask(names, settings []string) ([]string, error) {
	f := &finder{names: names, taken: make(map[string]bool)}
	var r Roles
	f.inferMasks(&r, Settings{Mask: settings}, false)
	return r.Mask, f.err
}

// MayBeMask reports whether a list of this name could be a mask or a next mask.
func (s Settings) MayBeMask(name string) bool {
	return SuggestsMask(name) || slices.ContainsFunc(slices.Concat(s.Mask, s.NextMask), func(setting string) bool {
		return Matches(setting, name) || Matches("next_"+setting, name)
	})
}

// MaskSetting names a mask's columns, and a list as a whole, whatever its length.
func MaskSetting(columns []string) []string {
	if _, positional := MaskLabels(columns); positional && strings.HasSuffix(columns[0], "_0") {
		return []string{strings.TrimSuffix(columns[0], "_0")}
	}
	return columns
}

// inferMasks comes before the state, of which obs.action_mask is no part. With
// pair set, the next mask must have the mask's flags.
func (f *finder) inferMasks(r *Roles, s Settings, pair bool) {
	r.NextMask = f.namedMany("next_mask", s.NextMask)
	if slices.Contains(s.Mask, none) && len(s.NextMask) == 0 {
		return
	}
	if len(s.NextMask) == 0 {
		r.NextMask = f.maskFamily("next_mask", allMaskBases[1], nil)
	}
	if r.Mask = f.namedMany("mask", s.Mask); len(s.Mask) == 0 {
		r.Mask = f.maskFamily("mask", allMaskBases[0], r.NextMask)
	} else if len(s.NextMask) == 0 && len(r.NextMask) == 0 {
		for _, name := range MaskSetting(r.Mask) {
			r.NextMask = append(r.NextMask, f.take(f.free(func(other string) bool {
				return squeeze(other) == "next"+squeeze(name) || within(other, "next_"+name)
			}))...)
		}
	}
	labels, isList := MaskLabels(r.Mask)
	nextLabels, nextIsList := MaskLabels(r.NextMask)
	switch {
	case !pair || len(r.NextMask) == 0:
	case len(r.Mask) == 0:
		f.fail("name the mask of the row's own state in columns.mask, or set columns.next_mask to [none]", "there is a next mask (%s) and no mask", List(r.NextMask))
	case (isList || len(r.Mask) == 1) && (nextIsList || len(r.NextMask) == 1): // lengths are checked row by row
	case !slices.EqualFunc(labels, nextLabels, strings.EqualFold):
		f.fail("list matching columns in columns.mask and columns.next_mask, or set columns.next_mask to [none]",
			"the mask is %s, and the next mask %s does not match it", List(r.Mask), List(r.NextMask))
	}
}

// maskFamily takes the columns of the one conventional name that the log uses. A
// lone column called mask is none: it is usually 1 − done.
func (f *finder) maskFamily(key string, bases, except []string) (columns []string) {
	// A mask of actions is one even where the user's state includes it.
	candidates := filter(f.names, func(name string) bool {
		return isMaskName(name) && (!f.taken[name] || SuggestsMask(name)) && !slices.Contains(except, name)
	})
	for _, base := range bases {
		found := filter(candidates, func(name string) bool { suffix, ok := partOf(name, base); return ok && suffix != "" })
		if len(found) == 0 {
			found = filter(candidates, func(name string) bool { return squeeze(name) == base })
		}
		switch {
		case len(found) == 0 || len(found) == 1 && !SuggestsMask(found[0]) || len(columns) > 0 && (slices.Contains(columns, found[0]) || IsDoubtfulMask(found[0]) && !IsDoubtfulMask(columns[0])):
		case len(columns) == 0 || IsDoubtfulMask(columns[0]) && !IsDoubtfulMask(found[0]):
			columns = found
		default:
			f.fail("choose with columns."+key, "the %s could be %s or %s", key, List(columns), List(found))
		}
	}
	return f.take(columns)
}

// MaskLabels returns what tells a mask's columns apart: left and right for
// can_left and can_right. Positional says that these are 0, 1, ..., as they are
// for the items of a list, and so need not be the labels of actions.
func MaskLabels(columns []string) (labels []string, positional bool) {
	if len(columns) == 0 {
		return nil, false
	}
	first := columns[0]
	shared := func(fits func(string) bool) bool {
		return !slices.ContainsFunc(columns, func(name string) bool { return !fits(name) })
	}
	// The shared start ends at a mark or before a number, and the shared end starts at a mark.
	start, end := 0, 0
	for i := 1; i < len(first); i++ {
		boundary := strings.ContainsRune("_. [", rune(first[i-1])) || isDigit(first[i]) && !isDigit(first[i-1]) && first[i-1] != '-'
		if boundary && shared(func(name string) bool { return len(name) > i && name[:i] == first[:i] }) {
			if start = i; first[i-1] == '.' && slices.Contains(maskNames, strings.TrimPrefix(squeeze(first[:i]), "next")) {
				break // the members of an object are labels in full
			}
		}
	}
	member := start > 0 && first[start-1] == '.'
	for i := len(first) - 1; i > start && !member; i-- {
		if isMark(rune(first[i])) && shared(func(name string) bool { return len(name) > start+len(first)-i && strings.HasSuffix(name, first[i:]) }) {
			end = len(first) - i
		}
	}
	positional = !member
	for i, name := range columns {
		labels = append(labels, name[start:len(name)-end])
		positional = positional && labels[i] == strconv.Itoa(i)
	}
	return labels, positional
}

func isDigit(c byte) bool { return c-'0' < 10 }
