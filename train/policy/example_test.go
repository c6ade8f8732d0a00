package policy_test

import (
	"fmt"
	"log"

	"ballast/train/policy"
)

func Example() {
	p, err := policy.Load("testdata/policy.json")
	if err != nil {
		log.Fatal(err)
	}
	for _, mileage := range []float64{50, 250, 900} {
		d, err := p.Predict(policy.State{
			Numbers: map[string]float64{"mileage": mileage},
			Labels:  map[string]string{"depot": "south"},
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s, Q %.0f, probabilities %.2f, flag %q\n", d.Action, d.Q, d.Probability, d.Flag)
	}
	// Output:
	// keep, Q [0 -7], probabilities [1.00 0.00], flag ""
	// replace, Q [-8 -7], probabilities [0.27 0.73], flag ""
	// replace, Q [-34 -7], probabilities [0.00 1.00], flag "out-of-range"
}
