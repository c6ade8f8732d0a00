// Package reference gives tests the expected values of the saddle point
// problems, which come from independent solvers.
package reference

import (
	_ "embed" // for the file
	"encoding/json"
	"testing"
)

//go:embed testdata/saddle.json
var file []byte

// Load decodes the part of the file that cases has fields for.
func Load(t *testing.T, cases any) {
	t.Helper()
	if err := json.Unmarshal(file, cases); err != nil {
		t.Fatal(err)
	}
}
