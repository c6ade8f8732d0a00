package train_test

import (
	"context"
	"fmt"
	"log"

	"ballast/datasets"
	"ballast/train"
	"ballast/train/policy"
)

// Train by SGDA on a forest's log, and ask the policy what to do with the oldest trees.
// Left standing they earn 4 a year, and cut they earn 2 once.
func Example() {
	model, err := datasets.LoadModel("forest")
	if err != nil {
		log.Fatal(err)
	}
	table := datasets.Simulate(model, 100, 20, 1)
	neighbours, err := datasets.BuildNeighbours(table, datasets.DefaultNeighbourOptions())
	if err != nil {
		log.Fatal(err)
	}
	options := train.DefaultOptions()
	options.Steps = 5000
	trained, err := train.Fit(context.Background(), table, neighbours, options)
	if err != nil {
		log.Fatal(err)
	}
	learned, err := trained.Policy(table, neighbours.Training)
	if err != nil {
		log.Fatal(err)
	}
	decision, err := learned.Predict(policy.State{Label: "2"})
	fmt.Println(decision.Action, err)
	// Output: wait <nil>
}
