//go:build unix

package main

import (
	"fmt"
)

// scaling shows how each stage's time and memory grow with the work.
func (s *sitting) scaling() {
	stages := []string{"ingest", "neighbours", "train", "analyze", "report"}
	heading("Processor seconds, and peak megabytes, of each command", append([]string{"Model", "Rows", "Steps", "Runs"}, stages...)...)
	linear, tabular := workload{name: "linear", features: 8, batch: 32}, workload{name: "tabular", states: 100, batch: 32}
	large := tabular
	large.states = 100_000
	for _, c := range []struct {
		workload
		rows, steps, runs int
	}{
		// The steps make five passes over the training rows.
		{linear, 1_000_000, 125_000, 32},
		{linear, 10_000_000, 1_250_000, 32},
		{linear, 1_000_000, 1_250_000, 32},
		{linear, 1_000_000, 125_000, 320},
		{tabular, 1_000_000, 125_000, 32},
		{tabular, 10_000_000, 1_250_000, 32},
		{tabular, 1_000_000, 1_250_000, 32},
		{large, 1_000_000, 125_000, 32},
		{large, 1_000_000, 1_250_000, 32},
	} {
		if s.smoke && (c.steps > 125_000 || c.runs > 32) {
			continue
		}
		w, model := c.workload, fmt.Sprintf("%s, %d features", c.name, c.features)
		if w.steps, w.runs = c.steps, c.runs; w.states > 0 {
			w.states = max(100, s.sized(w.states))
			model = fmt.Sprintf("%s, %d states", c.name, w.states)
		}
		out, ingest, neighbours := s.prepare(w, s.sized(c.rows))
		cells := []string{model, fmt.Sprint(s.sized(c.rows)), fmt.Sprint(s.sized(c.steps)), fmt.Sprint(c.runs)}
		for _, used := range []usage{ingest, neighbours, s.stage(nil, "train", out), s.stage(nil, "analyze", out), s.stage(nil, "report", out)} {
			cells = append(cells, fmt.Sprintf("%.1f s, %.0f MB", used.processor, used.megabytes))
		}
		row(cells...)
	}
}
