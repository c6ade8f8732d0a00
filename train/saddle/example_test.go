package saddle_test

import (
	"fmt"
	"log"

	"ballast/train/saddle"
)

// The row player loses 2 if both pick heads, 1 if both pick tails, and nothing
// otherwise. Each then picks heads a third of the time, and the loss is 2/3.
func ExampleGame() {
	sides := []string{"heads", "tails"}
	solution, err := saddle.NewGame(sides, sides).Solve([]float64{2, 0, 0, 1}, saddle.Pair{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f against %.3f loses %.3f\n", solution.X, solution.Y, solution.Value)
	// Output: [0.333 0.667] against [0.333 0.667] loses 0.667
}
