package roles

import (
	"slices"
	"strings"
	"unicode"

	"ballast/datasets"
)

// The conventional names of each role, squeezed. A name in an earlier group
// wins over one in a later group; two in one group are ambiguous.
var (
	episodeNames = groups("episode episodes episodeid episodeindex episodeidx episodenumber epsid epid "+
		"trajectory trajectoryid traj trajid", "ep")
	stepNames = groups("step steps stepid stepindex stepidx stepnumber timestep timesteps episodestep", "t",
		"timestamp datetime", "time", "date")
	stateNames     = groups("state states obs observation observations", "s")
	nextStateNames = groups("nextstate nextstates nextobs nextobservation nextobservations newobs newstate newobservation "+
		"statenext obsnext observationnext stateprime", "snext nexts sprime s'")
	actionNames   = groups("action actions", "act acts", "a")
	rewardNames   = groups("reward rewards", "rew rews", "r")
	terminalNames = groups("terminal terminals terminated terminateds termination terminations isterminal notterminal nonterminal",
		"done dones isdone notdone notdones")
	truncatedNames = groups("truncated truncateds truncation truncations istruncated timeout timeouts",
		"timelimittruncated infotimelimittruncated infostimelimittruncated episodeterminals")
	startNames      = groups("episodestart episodestarts isfirst")
	propensityNames = groups("propensity propensities propensityscore pscore actionprob actionprobs actionprobability behaviourprob behaviorprob")

	conventionalNames = slices.Concat(slices.Concat(episodeNames, stepNames, stateNames, nextStateNames, actionNames,
		rewardNames, terminalNames, truncatedNames, startNames, propensityNames)...)
	vectorNames = slices.Concat(slices.Concat(stateNames, nextStateNames)...)
)

func groups(lists ...string) [][]string {
	result := make([][]string, len(lists))
	for i, list := range lists {
		result[i] = strings.Fields(list)
	}
	return result
}

// Fold returns the form in which two spellings of a column's name are equal.
func Fold(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), " ", "_")
}

// squeeze drops the marks between words too, so that next_state, nextState and
// "Next State" are one conventional name.
func squeeze(name string) string {
	return strings.Map(func(r rune) rune {
		if isMark(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func isMark(r rune) bool { return strings.ContainsRune("_-. []", r) }

func isIndex(text string) bool {
	return strings.Trim(text, "0123456789_-. []") == "" && strings.ContainsAny(text, "0123456789")
}

// partOf reports whether name is base, which is squeezed, or a part of it such
// as obs_3 or obs.speed, and returns what follows the base.
func partOf(name, base string) (suffix string, ok bool) {
	rest := Fold(name)
	for i := range len(base) {
		if i > 0 {
			rest = strings.TrimLeftFunc(rest, isMark)
		}
		if rest == "" || rest[0] != base[i] {
			return "", false
		}
		rest = rest[1:]
	}
	// One letter is too little to claim s_max, or s2, which may be a next state.
	if len(base) == 1 && rest != "" {
		return squeeze(rest), isMark(rune(rest[0])) && isIndex(rest)
	}
	return squeeze(rest), rest == "" || isMark(rune(rest[0])) || isIndex(rest)
}

// within reports whether name is an item or a member of the list or object
// called parent.
func within(name, parent string) bool {
	rest, found := strings.CutPrefix(Fold(name), Fold(parent))
	if !found || len(rest) < 2 {
		return false
	}
	index, _, _ := strings.Cut(rest, ".")
	return rest[0] == '.' || rest[0] == '[' || rest[0] == '_' && isIndex(index)
}

// Matches reports whether a name fits a pattern in which * stands for any text.
func Matches(pattern, name string) bool {
	pieces := strings.Split(Fold(pattern), "*")
	rest, ok := strings.CutPrefix(Fold(name), pieces[0])
	if len(pieces) == 1 {
		return ok && rest == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, piece)
		}
	}
	return ok && strings.HasSuffix(rest, pieces[len(pieces)-1])
}

// Select returns the columns that a setting refers to: the one of that name,
// else the parts of a list or object, or those that fit a pattern. Their order
// does not depend on the file's.
func Select(setting string, names []string) []string {
	for _, fits := range []func(string) bool{
		func(name string) bool { return name == setting },
		func(name string) bool { return Fold(name) == Fold(setting) },
		func(name string) bool { return within(name, setting) || Matches(setting, name) },
	} {
		if found := filter(names, fits); len(found) > 0 {
			return found
		}
	}
	return nil
}

func filter(names []string, keep func(string) bool) []string {
	var kept []string
	for _, name := range names {
		if keep(name) {
			kept = append(kept, name)
		}
	}
	slices.SortStableFunc(kept, func(a, b string) int { return datasets.CompareLabels(Fold(a), Fold(b)) })
	return kept
}

// IsClock reports whether a step column's name says that it holds times, which
// need not be evenly spaced.
func IsClock(name string) bool {
	words := strings.FieldsFunc(Fold(name), isMark)
	return !slices.Contains(stepNames[0], squeeze(name)) && slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"date", "datetime", "ts", "at", "when", "ms", "ns", "seconds"}, word) ||
			strings.HasSuffix(word, "time") || strings.HasSuffix(word, "timestamp")
	})
}

// IsEpisode reports whether a name is a conventional one for the episode.
func IsEpisode(name string) bool { return isAmong(episodeNames, name) }

// IsAction reports whether a name is a conventional one for the action.
func IsAction(name string) bool { return isAmong(actionNames, name) }

// IsReward reports whether a name is a conventional one for the reward.
func IsReward(name string) bool { return isAmong(rewardNames, name) }

func isAmong(conventional [][]string, name string) bool {
	return slices.Contains(slices.Concat(conventional...), squeeze(name))
}

// IsNegated reports whether a flag column is set when the episode goes on.
func IsNegated(name string) bool {
	return slices.Contains([]string{"notterminal", "nonterminal", "notdone", "notdones"}, squeeze(name))
}

// ExcludesTimeouts reports whether a terminal column's name says that it marks
// true endings only, where a name like "done" also covers time limits.
func ExcludesTimeouts(name string) bool { return strings.Contains(squeeze(name), "termina") }

// IsIdentifier reports whether a name suggests a column that tells episodes
// apart, though it is not a conventional one.
func IsIdentifier(name string) bool {
	words := strings.FieldsFunc(Fold(name), isMark)
	return len(words) > 0 && slices.Contains(
		strings.Fields("id uuid session user customer patient subject run rollout game trial env agent worker"), words[len(words)-1])
}
