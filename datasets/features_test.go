package datasets_test

import (
	"reflect"
	"testing"

	"ballast/datasets"
)

func TestLoadFeatureMap(t *testing.T) {
	values := []float64{1, 2, 3, 4, 5, 6}
	for content, want := range map[string]datasets.FeatureMap{
		`[[[1,2,3],[4,5,6]]]`: {States: []string{"0"}, Actions: []string{"0", "1"}, Dim: 3, Values: values},
		`{"phi": [[[1,2,3]],[[4,5,6]]], "states": [10, "x"]}`: {
			States: []string{"10", "x"}, Actions: []string{"0"}, Labelled: true, Dim: 3, Values: values,
		},
	} {
		got, err := datasets.LoadFeatureMap(jsonFile(t, content))
		if err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s: got %+v, %v", content, got, err)
		}
	}
	for content, want := range map[string]string{
		`[[1,2]]`:                          "phi has the shape 1 x 2",
		`[[[]]]`:                           "phi has the shape 1 x 1 x 0",
		`[[[1],[1e999]]]`:                  "phi[0][1][0] is not a finite number",
		`{"features": [[[1]]]}`:            "has no phi",
		`{"phi": [[[1]]], "actions": "a"}`: "make it a list of 1 labels",
	} {
		_, err := datasets.LoadFeatureMap(jsonFile(t, content))
		wantInputError(t, err, want)
	}
}
