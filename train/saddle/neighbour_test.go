package saddle

import (
	"math"
	"testing"

	"ballast/train/internal/reference"
)

func TestLemmasMatchTheReference(t *testing.T) {
	var file struct {
		Bounds map[string]struct{ Inputs, Expect map[string]float64 }
	}
	reference.Load(t, &file)
	for _, name := range []string{"lemma1", "lemma2"} {
		in, want := file.Bounds[name].Inputs, file.Bounds[name].Expect["rhs"]
		moduli := Pair{in["mu_x"] + in["nu_x"], in["mu_y"] + in["nu_y"]}
		if got := reach(int(in["n"]), moduli, Pair{in["lx_old"] + in["lx_new"], in["ly_old"] + in["ly_new"]}); !(math.Abs(got-want) < 1e-12) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
