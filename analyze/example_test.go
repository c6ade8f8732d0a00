package analyze_test

import (
	"context"
	"fmt"
	"log"

	"ballast/analyze"
	"ballast/datasets"
	"ballast/train"
)

// A whole study in memory: simulate a log, train on it and its neighbours, and
// set the paper's bound beside the truth.
func Example() {
	ctx := context.Background()
	model, err := datasets.LoadModel("inventory")
	if err != nil {
		log.Fatal(err)
	}
	table := datasets.Simulate(model, 200, 50, 1)
	neighbours, err := datasets.BuildNeighbours(table, datasets.DefaultNeighbourOptions())
	if err != nil {
		log.Fatal(err)
	}

	training := train.DefaultOptions()
	training.Solver = "exact"
	trained, err := train.Fit(ctx, table, neighbours, training)
	if err != nil {
		log.Fatal(err)
	}

	analysis := analyze.DefaultOptions()
	analysis.Truth = "inventory"
	results, err := analyze.Evaluate(ctx, analyze.Input{Table: table, Neighbours: neighbours, Training: trained}, analysis)
	if err != nil {
		log.Fatal(err)
	}
	bound, gap := results.Quantities["generalization_bound"], results.Quantities["true_generalization_gap"]
	fmt.Println(results.Convergence.Status, bound.Kind, *bound.Value > *gap.Value)
	// Output: converged paper true
}
