package average

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// sameGain is the difference in gain that is put down to rounding.
const sameGain = 1e-13

// Exact returns a saddle point of Φ with x free and y any distribution. Its value
// is the best gain from any state, and the greedy [Process.Policy] of its x is
// optimal from every state.
func (p Process) Exact() (Solution, error) {
	policy, gain, x := p.iterate()
	// An action that leads to a lower gain may have the higher r + Bh. Adding enough
	// of the gain to the bias makes it the worse.
	scores, loss, enough := p.Scores(x), p.drift(gain), 0.0
	for s := range x {
		for pair := p.First[s]; pair < p.First[s+1]; pair++ {
			if excess := scores[pair] - gain[s]; loss[pair] < -sameGain && excess > -sameGain {
				enough = max(enough, 1, -2*excess/loss[pair])
			}
		}
	}
	floats.AddScaled(x, enough, gain)
	floats.AddConst(-(slices.Max(x)+slices.Min(x))/2, x)

	start := make([]float64, len(x))
	start[floats.MaxIdx(gain)] = 1
	y := p.Occupancy(policy, start)
	// y is stationary, so no x changes Φ(x, y) from y′r.
	value := floats.Dot(y, p.R)
	gap := math.Abs(slices.Max(p.Scores(x)) - value)
	if !(gap <= 1e-6) {
		return Solution{}, fmt.Errorf("policy iteration stopped at a duality gap of %.1e: some states are left too rarely for floating point", gap)
	}
	return Solution{X: x, Y: y, Value: value, Gap: gap}, nil
}

// iterate is Howard's policy iteration for any chain structure: it improves the
// gain where it can, and otherwise the bias among the actions that keep the gain.
func (p Process) iterate() (policy, gain, bias []float64) {
	policy = p.Policy(make([]float64, p.States()), 0)
	for rounds := 100 + 4*p.States(); ; rounds-- {
		gain, bias = p.Evaluate(policy)
		rise := p.drift(gain)
		if rounds == 0 {
			return policy, gain, bias
		}
		if p.improve(policy, rise, sameGain) {
			continue
		}
		scores := p.Scores(bias)
		for pair := range scores {
			if rise[pair] < -sameGain {
				scores[pair] = math.Inf(-1)
			}
		}
		if !p.improve(policy, scores, 1e-14*(1+floats.Norm(bias, math.Inf(1)))) {
			return policy, gain, bias
		}
	}
}

// improve switches to each action that beats a deterministic policy's by more
// than margin, and reports whether there was one.
func (p Process) improve(policy, scores []float64, margin float64) (changed bool) {
	for s := range p.States() {
		own, values := p.of(s, policy), p.of(s, scores)
		if now, best := floats.MaxIdx(own), floats.MaxIdx(values); values[best] > values[now]+margin {
			own[now], own[best], changed = 0, 1, true
		}
	}
	return changed
}
