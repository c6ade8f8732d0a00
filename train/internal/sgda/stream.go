package sgda

import "math/bits"

// Stream draws minibatches. A batch is a function of the step's number alone,
// so a run can be taken up anywhere.
type Stream interface {
	Fill(step int64, positions []int32)
}

// NewStream returns a stream over n positions: "uniform" draws with
// replacement, "without-replacement" draws distinct positions within a batch,
// and "reshuffle" passes through a fresh permutation again and again.
func NewStream(sampling string, n int, seed uint64, repeat int) Stream {
	draws := uniform{uint64(n), mix(mix(seed+golden) + uint64(repeat))}
	switch sampling {
	case "without-replacement":
		return &distinct{draws, make([]uint64, n/64+1)}
	case "reshuffle":
		return reshuffled{draws, max(6, bits.Len(uint(n-1)))}
	}
	return draws
}

const golden = 0x9e3779b97f4a7c15

// mix is the output function of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

type uniform struct{ n, key uint64 }

// below returns draw number count of the stream, uniform on [0, limit).
func (u uniform) below(limit, count uint64) int32 {
	position, _ := bits.Mul64(mix(u.key+(count+1)*golden), limit)
	return int32(position)
}

func (u uniform) Fill(step int64, positions []int32) {
	first := uint64(step) * uint64(len(positions))
	for i := range positions {
		positions[i] = u.below(u.n, first+uint64(i))
	}
}

// bitSet holds positions.
type bitSet []uint64

func (s bitSet) has(position int32) bool { return s[position>>6]>>(position&63)&1 != 0 }
func (s bitSet) add(position int32)      { s[position>>6] |= 1 << (position & 63) }

type distinct struct {
	uniform
	taken bitSet
}

// Fill is Floyd's algorithm for a uniform subset. The batch may not exceed n.
func (d *distinct) Fill(step int64, positions []int32) {
	size := uint64(len(positions))
	for i := range size {
		top := d.n - size + i
		position := d.below(top+1, uint64(step)*size+i)
		if d.taken.has(position) {
			position = int32(top)
		}
		d.taken.add(position)
		positions[i] = position
	}
	for _, position := range positions {
		d.taken[position>>6] = 0
	}
}

type reshuffled struct {
	uniform
	bits int
}

func (r reshuffled) Fill(step int64, positions []int32) {
	first := uint64(step) * uint64(len(positions))
	pass, place := first/r.n, first%r.n
	for i := range positions {
		positions[i] = r.permute(place, mix(r.key+(pass+1)*golden))
		if place++; place == r.n {
			pass, place = pass+1, 0
		}
	}
}

// permute is a Feistel network on the next power of two, applied until it lands
// below n: a permutation that needs no memory.
func (r reshuffled) permute(x, key uint64) int32 {
	lowBits := uint(r.bits / 2)
	highBits := uint(r.bits) - lowBits
	for {
		low, high := x&(1<<lowBits-1), x>>lowBits
		for round := range uint64(2) {
			high ^= mix(key+(2*round)<<32+low) >> (64 - highBits)
			low ^= mix(key+(2*round+1)<<32+high) >> (64 - lowBits)
		}
		if x = high<<lowBits | low; x < r.n {
			return int32(x)
		}
	}
}
