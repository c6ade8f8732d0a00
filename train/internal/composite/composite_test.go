package composite

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"ballast/train/internal/reference"
)

func TestReference(t *testing.T) {
	var file struct {
		Composite struct {
			A, C  [][]float64
			B     []float64
			Cases []struct {
				Rho, Ridge float64
				Expect     struct {
					X, Y  []float64
					Value float64
				}
			}
		}
	}
	if reference.Load(t, &file); len(file.Composite.Cases) == 0 {
		t.Fatal("there are no reference cases")
	}
	for _, c := range file.Composite.Cases {
		s := System{slices.Concat(file.Composite.A...), file.Composite.B, slices.Concat(file.Composite.C...), c.Rho, c.Ridge}
		x, y, err := s.Solve()
		if err != nil || !floats.EqualApprox(x, c.Expect.X, 1e-9) || !floats.EqualApprox(y, c.Expect.Y, 1e-9) || math.Abs(s.Value(x, y)-c.Expect.Value) > 1e-10 {
			t.Errorf("got %v, %v, %v; want %v", x, y, err, c)
		}
	}
}

func TestGapAwayFromTheSolution(t *testing.T) {
	// At x = y = 1 the primal is 1/2 + (3 − 2)²/4, and the dual 3 − 1 − 2²/2.
	s := System{A: []float64{2}, B: []float64{3}, C: []float64{1}, Rho: 1, Ridge: 1}
	if gap := s.Gap([]float64{1}, []float64{1}); math.Abs(gap-0.75) > 1e-15 {
		t.Errorf("gap %v, want 0.75", gap)
	}
	if s.Rho = 0; !math.IsInf(s.Gap([]float64{1}, []float64{1}), 1) {
		t.Error("x can fall without end, yet the gap is finite")
	}
}

func randomSystem(kind int, random *rand.Rand) System {
	d, n := 2+random.IntN(8), 1+random.IntN(40)
	s := System{A: make([]float64, d*d), B: make([]float64, d), C: make([]float64, d*d)}
	draw := func() []float64 {
		phi := make([]float64, d)
		for j := range phi {
			phi[j] = random.NormFloat64()
		}
		switch kind {
		case 1: // collinear
			phi[1] = -3 * phi[0]
		case 2: // indicators
			clear(phi)
			phi[random.IntN(d)] = 1
		}
		return phi
	}
	for range n {
		phi, next, reward := draw(), draw(), random.NormFloat64()
		switch kind {
		case 3: // no reward
			reward = 0
		case 4: // the first column of A vanishes, so Ax = b has no solution
			next[0] = 2 * phi[0]
		}
		for i := range d {
			s.B[i] += reward * phi[i] / float64(n)
			for j := range d {
				s.A[i*d+j] += phi[i] * (phi[j] - next[j]/2) / float64(n)
				s.C[i*d+j] += phi[i] * phi[j] / float64(n)
			}
		}
	}
	return s
}

// primalLessDual is the gap by its definition.
func primalLessDual(s System, xs, ys []float64) float64 {
	x, y := mat.NewVecDense(len(xs), xs), mat.NewVecDense(len(ys), ys)
	b := mat.NewVecDense(len(ys), s.B)
	var residual, response, slope mat.VecDense
	residual.MulVec(s.a(), x)
	residual.SubVec(b, &residual)
	var svd mat.SVD
	svd.Factorize(s.w(), mat.SVDThin)
	svd.SolveVecTo(&response, &residual, svd.Rank(1e-12))
	slope.MulVec(s.a().T(), y)
	gap := s.Rho*mat.Dot(x, x)/2 + mat.Dot(&response, &residual)/2 - mat.Dot(y, b) + mat.Inner(y, s.w(), y)/2
	if s.Rho == 0 {
		return math.Abs(gap) + slope.Norm(2)
	}
	return math.Abs(gap + mat.Dot(&slope, &slope)/(2*s.Rho))
}

func TestRandomInstances(t *testing.T) {
	random, certified, checked := rand.New(rand.NewPCG(1, 2)), 0.0, 0.0
	for i := range 300 {
		s, small := randomSystem(i%5, random), math.Pow(10, -8*random.Float64())
		for _, w := range [][2]float64{{small / 100, small}, {small, 0}, {0, small}, {0, 0}} {
			s.Rho, s.Ridge = w[0], w[1]
			x, y, err := s.Solve()
			if err != nil {
				t.Fatal(err)
			}
			gap, found := s.Gap(x, y), primalLessDual(s, x, y)
			if !(gap <= 1e-10 && found <= 1e-10) {
				t.Errorf("instance %d, weights %v: certified %g, found %g", i, w, gap, found)
			}
			certified, checked = max(certified, gap), max(checked, found)
		}
	}
	t.Logf("largest gap: certified %.1e, by definition %.1e", certified, checked)
}
