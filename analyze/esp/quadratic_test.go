package esp_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"gonum.org/v1/gonum/mat"

	"ballast/analyze"
	"ballast/analyze/esp"
	"ballast/train/saddle"
)

func TestGeneralBoundsMatchTheReference(t *testing.T) {
	var reference struct {
		Bounds map[string]struct{ Inputs, Expect map[string]float64 }
	}
	content, err := os.ReadFile("../../train/internal/reference/testdata/saddle.json")
	if err != nil || json.Unmarshal(content, &reference) != nil {
		t.Fatal("the reference cannot be read", err)
	}
	for _, name := range []string{"theorem1", "theorem2", "theorem3", "lemma3", "corollary1"} {
		in := reference.Bounds[name].Inputs
		pair := func(x, y string) saddle.Pair { return saddle.Pair{X: in[x], Y: in[y]} }
		n, mu, lipschitz := int(in["n"]), pair("mu_x", "mu_y"), pair("lx", "ly")
		var got map[string]float64
		switch name {
		case "theorem1":
			b := esp.Theorem1(n, mu, lipschitz)
			got = map[string]float64{"wgm": b.WGM, "d2": b.SquaredDistance, "wgm_sharp": esp.Lemma3(n, mu, lipschitz, 0)}
		case "theorem2":
			got = map[string]float64{"sgm": esp.Theorem2(n, mu, lipschitz, in["Lxy"])}
		case "theorem3":
			s := esp.Smooth{Mu: mu, Smoothness: pair("Lx", "Ly"), Coupling: in["Lxy"], Noise: pair("Cx", "Cy")}
			b, sharp := esp.Theorem3(n, s), esp.Theorem3Sharp(n, s)
			got = map[string]float64{"d2": b.SquaredDistance, "sgm": b.SGM, "d2_sharp": sharp.SquaredDistance, "sgm_sharp": sharp.SGM}
		case "lemma3":
			got = map[string]float64{"wgm": esp.Lemma3(n, saddle.Pair{X: mu.X + in["nu_x"], Y: mu.Y + in["nu_y"]}, lipschitz, in["R"])}
		case "corollary1":
			weights, wgm := esp.Corollary1(n, lipschitz, pair("Dx", "Dy"))
			got = map[string]float64{"alpha_x": weights.X, "alpha_y": weights.Y, "wgm": wgm}
		}
		for key, value := range got {
			if want := reference.Bounds[name].Expect[key]; !(math.Abs(value/want-1) < 1e-10) {
				t.Errorf("%s %s: got %v, want %v", name, key, value, want)
			}
		}
	}
}

// noisySamples have two variables a player, and curvature scaled by the argument.
func noisySamples(seed uint64, curvature float64) []saddle.QuadraticSample {
	random := rand.New(rand.NewPCG(seed, 0))
	samples := make([]saddle.QuadraticSample, 20)
	for i := range samples {
		bend := func() mat.Symmetric {
			return mat.NewDiagDense(2, []float64{curvature * (1 + random.Float64()), curvature * (1 + random.Float64())})
		}
		around := func(a, b float64) []float64 { return []float64{a + random.NormFloat64(), b + random.NormFloat64()} }
		samples[i] = saddle.QuadraticSample{
			P: bend(), Q: bend(), B: mat.NewDense(2, 2, append(around(1, -0.5), around(0.5, 1)...)),
			Linear: saddle.Point{X: around(1, 0), Y: around(0, -1)},
		}
	}
	return samples
}

func TestQuadraticMeasuresFallAsPredictedAndStayUnderTheirBounds(t *testing.T) {
	for name, c := range map[string]struct {
		problem   saddle.Quadratic
		curvature float64
	}{
		"free":     {saddle.Quadratic{X: saddle.Free(2), Y: saddle.Free(2)}, 1},
		"bounded":  {saddle.Quadratic{X: saddle.Ball(2, 0.3), Y: saddle.Box(2, 2)}, 1},
		"bilinear": {saddle.Quadratic{X: saddle.Ball(2, 2), Y: saddle.Box(2, 2)}, 0},
	} {
		bed, err := esp.NewTestBed(c.problem, noisySamples(1, c.curvature))
		if err != nil {
			t.Fatal(err)
		}
		sizes, measured := []float64{100, 400, 1600, 6400}, map[string][]analyze.Quantity{}
		for _, size := range sizes {
			n := int(size)
			weights, b := bed.Bounds(n)
			m, err := esp.Measure(t.Context(), bed.Quadratic, bed.Population, n, weights, 300, 1)
			if err != nil {
				t.Fatal(err)
			}
			if name == "free" {
				b = esp.Theorem3Sharp(n, bed.Smooth)
			}
			if math.IsInf(b.WGM, 1) || *m.WGM.Value > min(b.WGM, *m.SGM.Value) || *m.SGM.Value > b.SGM || *m.SquaredDistance.Value > b.SquaredDistance {
				t.Errorf("%s, n = %d: WGM %g, SGM %g, d² %g against %+v", name, n, *m.WGM.Value, *m.SGM.Value, *m.SquaredDistance.Value, b)
			}
			measured["wgm"], measured["sgm"] = append(measured["wgm"], m.WGM), append(measured["sgm"], m.SGM)
			measured["d2"] = append(measured["d2"], m.SquaredDistance)
		}
		for measure, values := range measured {
			fitted, _ := analyze.PowerLaw(sizes, values)
			slope := *fitted.Value
			t.Logf("%s: %s has slope %.3f", name, measure, slope)
			if c.curvature > 0 && math.Abs(slope+1) > 0.1 {
				t.Errorf("%s: %s has slope %.3f, want -1", name, measure, slope)
			}
		}
	}
}
