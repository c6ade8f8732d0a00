package datasets

import (
	"cmp"
	"hash/fnv"
	"math/bits"
	"slices"
)

const (
	// With fewer episodes than this, long ones are cut into blocks, because a
	// handful of units gives neither a holdout nor an interval.
	fewEpisodes = 10
	// Below this many transitions, holding some out would cost the fit more
	// than it could tell about it.
	fewestToSplit = 50
)

// unit is a run of table rows that is treated as independent of the others: an
// episode, or a block of a long one.
type unit struct {
	first, length int32
	identity      uint64 // hash of the seed, the episode's label and the block's number
}

// independentUnits cuts the table into units and names their kind.
func independentUnits(t *Table, seed uint64) ([]unit, string) {
	blockLength := t.Len()
	if len(t.Episodes) < fewEpisodes {
		// A power of two near n/40, so that blocks stay put until the log doubles.
		blockLength = min(1024, max(16, 1<<bits.Len(uint(t.Len()/80))))
	}
	var units []unit
	for first, block := 0, uint64(0); first < t.Len(); block++ {
		if first > 0 && t.Episode[first] != t.Episode[first-1] {
			block = 0
		}
		end := first + 1
		for end < t.Len() && end-first < blockLength && t.Episode[end] == t.Episode[first] {
			end++
		}
		label := fnv.New64a()
		_, _ = label.Write([]byte(t.Episodes[t.Episode[first]])) // a hash never fails to write
		units = append(units, unit{int32(first), int32(end - first), mix(mix(mix(seed)^label.Sum64()) + block)})
		first = end
	}
	if len(units) > len(t.Episodes) {
		return units, "block"
	}
	return units, "episode"
}

// splitUnits holds out each unit whose identity falls in the lowest share of
// its range, so that a unit keeps its side as more logs arrive. The training
// units come back in a random order, whose prefixes are the nested sizes.
func splitUnits(units []unit, share float64) (training, heldOut []unit) {
	sorted := slices.SortedStableFunc(slices.Values(units), func(a, b unit) int { return cmp.Compare(a.identity, b.identity) })
	cut := 0
	for cut < len(sorted) && float64(sorted[cut].identity) < share*(1<<64) {
		cut++
	}
	if share > 0 {
		cut = min(max(cut, 1), len(sorted)-1)
	}
	heldOut, training = sorted[:cut], sorted[cut:]
	slices.SortFunc(heldOut, func(a, b unit) int { return cmp.Compare(a.first, b.first) })
	return training, heldOut
}

func rowsOf(units []unit) []int32 {
	count := 0
	for _, u := range units {
		count += int(u.length)
	}
	rows := make([]int32, 0, count)
	for _, u := range units {
		for i := range u.length {
			rows = append(rows, u.first+i)
		}
	}
	return rows
}

// mix is the output function of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
