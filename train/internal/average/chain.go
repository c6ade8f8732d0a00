package average

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// chain is a policy's Markov chain with its states eliminated in turn, as
// Grassmann, Taksar and Heyman do. That subtracts nothing, so it is accurate
// however rare a move, and it needs no assumption on the chain: the last state of
// each recurrent class has no way out, and stays as its root.
//
// Everything is indexed by a state's place in order.
type chain struct {
	order []int
	// moves[k][j], for a later j or a root, is the chance that j is the first such
	// state after k. For another j it is the visits to j on the way.
	moves [][]float64
	out   []float64 // the chance of reaching such a state before k again; 0 at a root
	time  []float64 // the steps until either happens
	pay   []float64 // the reward of one step
}

func (p Process) eliminate(policy []float64, order []int) *chain {
	n := len(order)
	c := &chain{order: order, moves: make([][]float64, n), out: make([]float64, n), time: filled(n, 1), pay: make([]float64, n)}
	next := make([]float64, n)
	for k, s := range order {
		clear(next)
		for pair := p.First[s]; pair < p.First[s+1]; pair++ {
			if policy[pair] > negligible {
				floats.AddScaled(next, policy[pair], p.row(pair))
				c.pay[k] += policy[pair] * p.R[pair]
			}
		}
		c.moves[k] = make([]float64, n)
		for j, to := range order {
			c.moves[k][j] = next[to]
		}
	}
	var roots []int
	for k, row := range c.moves {
		out := sum(row[k+1:])
		for _, root := range roots {
			out += row[root]
		}
		if out <= negligible*c.time[k] {
			roots = append(roots, k)
			continue
		}
		c.out[k] = out
		for i := k + 1; i < n; i++ {
			if other := c.moves[i]; other[k] > 0 {
				other[k] /= out
				floats.AddScaled(other[k+1:], other[k], row[k+1:])
				for _, root := range roots {
					other[root] += other[k] * row[root]
				}
				c.time[i] += other[k] * c.time[k]
			}
		}
	}
	return c
}

// ahead reports whether j remained when k was eliminated.
func (c *chain) ahead(k, j int) bool { return j > k || j < k && c.out[j] == 0 }

// gather returns what a reward for each step adds up to over time[k].
func (c *chain) gather(pay []float64) []float64 {
	total := slices.Clone(pay)
	for k, row := range c.moves {
		for j, visits := range row[:k] {
			if c.out[j] > 0 {
				total[k] += visits * total[j]
			}
		}
	}
	return total
}

// spread fills in v = total + Pv from its values at the roots.
func (c *chain) spread(v, total []float64) {
	for k, row := range slices.Backward(c.moves) {
		if c.out[k] == 0 {
			continue
		}
		v[k] = total[k]
		for j, chance := range row {
			if c.ahead(k, j) {
				v[k] += chance * v[j]
			}
		}
		v[k] /= c.out[k]
	}
}

// values returns g = Pg and h = r − g + Ph, with h zero at the roots, by state.
func (c *chain) values() (gain, bias []float64) {
	gain, bias = c.gather(c.pay), make([]float64, len(c.pay))
	floats.Div(gain, c.time)
	c.spread(gain, make([]float64, len(gain)))
	c.spread(bias, c.gather(floats.SubTo(make([]float64, len(gain)), c.pay, gain)))
	return c.byState(gain), c.byState(bias)
}

// shares returns the long-run share of each state, from a distribution of starts.
func (c *chain) shares(start []float64) []float64 {
	mass := make([]float64, len(start))
	for k, s := range c.order {
		mass[k] = start[s]
	}
	for k, row := range c.moves {
		if c.out[k] == 0 {
			continue
		}
		for j, chance := range row {
			if c.ahead(k, j) {
				mass[j] += mass[k] * chance / c.out[k]
			}
		}
		mass[k] = 0
	}
	floats.Div(mass, c.time)
	for k, row := range slices.Backward(c.moves) {
		for j, visits := range row[:k] {
			if c.out[j] > 0 {
				mass[j] += mass[k] * visits
			}
		}
	}
	return c.byState(mass)
}

func (c *chain) byState(v []float64) []float64 {
	out := make([]float64, len(v))
	for k, s := range c.order {
		out[s] = v[k]
	}
	return out
}

// chain roots each class at its most visited state. The bias is a sum of rewards
// on the way to a root, and a long way would swamp it with rounding.
func (p Process) chain(policy []float64) *chain {
	order := make([]int, p.States())
	for s := range order {
		order[s] = s
	}
	shares := p.eliminate(policy, order).shares(filled(len(order), 1))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(shares[a], shares[b]) })
	return p.eliminate(policy, order)
}

// Evaluate returns a policy's gain from each state, which is its reward per step
// in the long run, and its bias.
func (p Process) Evaluate(policy []float64) (gain, bias []float64) { return p.chain(policy).values() }

// Occupancy returns a policy's long-run share of each pair, from a distribution
// of starts.
func (p Process) Occupancy(policy, start []float64) []float64 {
	y := slices.Clone(policy)
	for s, share := range p.chain(policy).shares(start) {
		floats.Scale(share, p.of(s, y))
	}
	return y
}
