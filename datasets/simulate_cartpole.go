package datasets

import (
	"encoding/csv"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"strconv"

	"ballast/datasets/store"
)

// SimulateCartPole draws episodes of the classic cart-pole under a uniformly
// random policy. The state, obs_0 to obs_3, is the cart's position and velocity
// and the pole's angle and angular velocity. Action 0 pushes left and 1 right.
// Every step earns 1, and the one on which the pole falls is terminal.
func SimulateCartPole(episodes, horizon int, seed uint64) *Table {
	t := &Table{Episodes: countingLabels(episodes)}
	for _, column := range cartPoleColumns("obs_") {
		t.Features = append(t.Features, Feature{Column: column})
	}
	for move := range cartPoleMoves(episodes, horizon, seed) {
		next := move.next
		if next.fallen() {
			next = cartPole{}
		}
		t.appendSimulated(move.episode, move.step, move.action, 1, move.next.fallen(), 0.5)
		t.Vector, t.NextVector = append(t.Vector, move.state[:]...), append(t.NextVector, next[:]...)
	}
	t.Actions = keepUsedLabels(countingLabels(2), t.Action)
	return t
}

// WriteCartPole streams the episodes of [SimulateCartPole] as a CSV log.
func WriteCartPole(w io.Writer, episodes, horizon int, seed uint64) error {
	out := csv.NewWriter(w)
	row := append([]string{"episode", "step"}, cartPoleColumns("obs_")...)
	row = append(append(row, "action", "reward"), cartPoleColumns("next_obs_")...)
	if err := out.Write(append(row, "terminal", "truncated", "propensity")); err != nil {
		return err
	}
	for move := range cartPoleMoves(episodes, horizon, seed) {
		terminal := move.next.fallen()
		row = move.state.appendCells(append(row[:0], strconv.Itoa(move.episode), strconv.Itoa(move.step)))
		row = move.next.appendCells(append(row, strconv.Itoa(move.action), "1"))
		row = append(row, flagCell(terminal), flagCell(!terminal && move.step == horizon-1), "0.5")
		if err := out.Write(row); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// CartPoleReturn plays a policy from the starts of [SimulateCartPole], and
// returns the mean number of steps until the pole falls or the horizon is reached.
func CartPoleReturn(policy func(state []float64) (action int), episodes, horizon int, seed uint64) float64 {
	random, steps := rand.New(rand.NewPCG(seed, simulationStream)), 0
	for range episodes {
		for state, step := startCartPole(random), 0; step < horizon && !state.fallen(); step++ {
			state = state.pushed(policy(state[:]))
			steps++
		}
	}
	return float64(steps) / float64(episodes)
}

func cartPoleColumns(prefix string) []string {
	return []string{prefix + "0", prefix + "1", prefix + "2", prefix + "3"}
}

type cartPoleMove struct {
	episode, step, action int
	state, next           cartPole
}

func cartPoleMoves(episodes, horizon int, seed uint64) iter.Seq[cartPoleMove] {
	return func(yield func(cartPoleMove) bool) {
		random := rand.New(rand.NewPCG(seed, simulationStream))
		for episode := range episodes {
			state := startCartPole(random)
			for step := 0; step < horizon && !state.fallen(); step++ {
				action := random.IntN(2)
				next := state.pushed(action)
				if !yield(cartPoleMove{episode, step, action, state, next}) {
					return
				}
				state = next
			}
		}
	}
}

// cartPole is position, velocity, angle and angular velocity, in SI units.
type cartPole [4]float64

func startCartPole(random *rand.Rand) (state cartPole) {
	for i := range state {
		state[i] = 0.1 * (random.Float64() - 0.5)
	}
	return state
}

// pushed takes one Euler step of the frictionless equations of motion.
func (c cartPole) pushed(action int) cartPole {
	const (
		gravity    = 9.8
		poleMass   = 0.1
		totalMass  = 1.1
		halfLength = 0.5
		push       = 10.0
		interval   = 0.02
	)
	position, velocity, angle, spin := c[0], c[1], c[2], c[3]
	sin, cos := math.Sincos(angle)
	drive := (push*float64(2*action-1) + poleMass*halfLength*spin*spin*sin) / totalMass
	angular := (gravity*sin - cos*drive) / (halfLength * (4.0/3 - poleMass*cos*cos/totalMass))
	linear := drive - poleMass*halfLength*angular*cos/totalMass
	return cartPole{position + interval*velocity, velocity + interval*linear, angle + interval*spin, spin + interval*angular}
}

func (c cartPole) fallen() bool {
	const trackEnd, maxAngle = 2.4, 12 * math.Pi / 180
	return math.Abs(c[0]) > trackEnd || math.Abs(c[2]) > maxAngle
}

func (c cartPole) appendCells(row []string) []string {
	for _, x := range c {
		row = append(row, store.Number(x))
	}
	return row
}
