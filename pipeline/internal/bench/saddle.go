//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"gonum.org/v1/gonum/floats"

	"ballast/datasets/store"
	"ballast/train/saddle"
)

// saddleCase is one problem, as both sides get it.
type saddleCase struct {
	name    string
	problem saddle.Problem

	Kind       string      `json:"kind"`
	Size       int         `json:"size"`
	Statistics []float64   `json:"statistics"`
	Weights    saddle.Pair `json:"weights"`
	Box        float64     `json:"box"`
	Tau        float64     `json:"tau"`
	// Ours lets the peer's script measure both gaps by one formula.
	Ours saddle.Point `json:"ours"`
}

// solveCost is what the fastest solve took, in seconds, and the gap that it left.
type solveCost struct{ Clock, Processor, Gap float64 }

func (s *sitting) saddleCases() []saddleCase {
	const samples, actions = 1000, 5
	random, size := rand.New(rand.NewPCG(1, 1)), s.sized(200)
	draw := func(n int, next func() float64) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = next()
		}
		return values
	}
	game, losses := saddle.NewGame(make([]string, size), make([]string, size)), draw(size*size, func() float64 { return 2*random.Float64() - 1 })

	p, r := make([][][]float64, size), make([][]float64, size)
	for state := range size {
		r[state] = draw(actions, random.Float64)
		for range actions {
			next := draw(size, random.ExpFloat64) // Dirichlet(1), once it sums to 1
			floats.Scale(1/floats.Norm(next, 1), next)
			p[state] = append(p[state], next)
		}
	}
	process, statistics, err := saddle.NewAverageReward(p, r, 0, 0)
	check(err)
	square := fmt.Sprintf("Game, %d x %[1]d, ", size)
	return []saddleCase{
		{name: square + "regularised", problem: game, Kind: "game", Size: size, Statistics: losses, Weights: game.Weights(samples)},
		{name: square + "exact", problem: game, Kind: "game", Size: size, Statistics: losses},
		{
			name: fmt.Sprintf("Average reward, %d x %d", size, actions), problem: process, Kind: "mdp", Size: size,
			Statistics: statistics, Weights: process.Weights(samples), Box: process.Box, Tau: process.Tau,
		},
	}
}

func processorSeconds() float64 {
	var used syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()).Seconds()
}

// saddlePoints times cold solves beside cvxpy with Clarabel. Neither side's time
// includes starting up or reading the problem.
func (s *sitting) saddlePoints() {
	heading("Milliseconds to solve a saddle point problem, by the clock (and of the processor)",
		"Problem", "Ballast", "cvxpy with Clarabel", "Of which Clarabel", "Times as fast", "Ballast's gap", "Clarabel's gap")
	for _, c := range s.saddleCases() {
		ours := solveCost{Clock: math.Inf(1), Processor: math.Inf(1)}
		for range s.rounds {
			start, used := time.Now(), processorSeconds()
			solution, err := c.problem.Solve(c.Statistics, c.Weights, nil)
			ours = solveCost{min(ours.Clock, time.Since(start).Seconds()), min(ours.Processor, processorSeconds()-used), solution.Gap}
			check(err)
			c.Ours = solution.Point
		}
		cells := slices.Repeat([]string{"-"}, 7)
		if s.python != "" {
			var peer struct {
				solveCost
				Solver float64
				OurGap float64 `json:"our_gap"`
			}
			path := filepath.Join(s.dir, "saddle.json")
			check(store.WriteJSON(path, c))
			_, used := s.peer("gap", "saddle.py", path, "--rounds", fmt.Sprint(s.rounds))
			check(json.Unmarshal(used.output, &peer))
			ours.Gap = max(ours.Gap, peer.OurGap)
			cells[2], cells[3], cells[6] = peer.times(), fmt.Sprintf("%.0f", 1000*peer.Solver), fmt.Sprintf("%.0e", peer.Gap)
			cells[4] = fmt.Sprintf("%.1f (%.1f)", peer.Clock/ours.Clock, peer.Processor/ours.Processor)
		}
		cells[0], cells[1], cells[5] = c.name, ours.times(), fmt.Sprintf("%.0e", ours.Gap)
		row(cells...)
	}
}

func (c solveCost) times() string { return fmt.Sprintf("%.1f (%.1f)", 1000*c.Clock, 1000*c.Processor) }
