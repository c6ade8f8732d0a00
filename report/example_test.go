package report_test

import (
	"fmt"
	"log"
	"os"

	"ballast/analyze"
	"ballast/report"
)

// Draw your own numbers in the style of ballast figures.
func ExamplePlot() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	plot := report.Plot{Caption: "Stability against $n$.", Panels: []report.Panel{{
		X: report.Axis{Label: "$n$"}, Y: report.Axis{Label: "ε_{T}"},
		Curves: []report.Curve{{Label: report.Verbatim("my_model"), Role: report.Measured, Points: []report.Point{
			{X: 1000, Quantity: analyze.Estimated(0.012, 0.010, 0.015, "")},
			{X: 4000, Quantity: analyze.Estimated(0.003, 0.002, 0.004, "")},
		}}},
	}}}
	if err := plot.Save(dir, "stability", report.SingleColumn); err != nil {
		log.Print(err)
	}
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		fmt.Println(file.Name())
	}
	// Output:
	// stability.csv
	// stability.pdf
	// stability.png
	// stability.tex
}
