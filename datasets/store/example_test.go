package store_test

import (
	"fmt"

	"ballast/datasets/store"
)

// A label that a spreadsheet would run gets an apostrophe. A number stays a number.
func ExampleText() {
	fmt.Println(store.Text("=SUM(A1)"), store.Text("-2.5"), store.Text("keep"))
	// Output: '=SUM(A1) -2.5 keep
}
