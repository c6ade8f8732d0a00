package datasets_test

import (
	"fmt"
	"log"

	"ballast/datasets"
)

// Draw a log from a built-in model, hold some episodes out, and describe the
// datasets that differ from the rest in one row.
func Example() {
	model, err := datasets.LoadModel("inventory")
	if err != nil {
		log.Fatal(err)
	}
	const episodes, horizon, seed = 100, 20, 1
	table := datasets.Simulate(model, episodes, horizon, seed)
	neighbours, err := datasets.BuildNeighbours(table, datasets.DefaultNeighbourOptions())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Len(), "transitions, with the actions", table.Actions)
	fmt.Println(len(neighbours.Training)+len(neighbours.HeldOut), "are trained on or held out")
	// Output:
	// 2000 transitions, with the actions [hold order_few order_many]
	// 2000 are trained on or held out
}
