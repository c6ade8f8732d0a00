package minimax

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
		Robust struct {
			H     [][][]float64
			B     [][]float64
			C     []float64
			Cases []struct {
				Alpha  float64
				Expect Solution
			}
		}
	}
	if reference.Load(t, &file); len(file.Robust.Cases) == 0 {
		t.Fatal("there are no reference cases")
	}
	var losses []Quadratic
	for i, h := range file.Robust.H {
		losses = append(losses, Quadratic{slices.Concat(h...), file.Robust.B[i], file.Robust.C[i]})
	}
	for _, c := range file.Robust.Cases {
		got, err := Solve(losses, 0, c.Alpha, nil)
		if err != nil || !floats.EqualApprox(got.X, c.Expect.X, 1e-7) || math.Abs(got.Value-c.Expect.Value) > 1e-9 ||
			c.Expect.Y != nil && !floats.EqualApprox(got.Y, c.Expect.Y, 1e-7) {
			t.Errorf("α = %v: got %v, %v; want %v", c.Alpha, got, err, c.Expect)
		}
	}
}

// groups holds, for each scenario, rows of features with the target last.
type groups [][][]float64

func randomGroups(kind int, random *rand.Rand) groups {
	d, g := 2+random.IntN(6), make(groups, 2+random.IntN(7))
	for i := range g {
		shift := random.NormFloat64()
		for range 1 + random.IntN(25) {
			row := make([]float64, d+1)
			for j := range row {
				row[j] = random.NormFloat64()
			}
			row[d] += shift * row[0]
			switch kind {
			case 1: // collinear
				row[1] = 2 * row[0]
			case 2: // a perfect fit
				row[d] = row[0] - row[1]
			case 3: // indicators, some of which only one scenario has
				clear(row[:d])
				row[(i+random.IntN(2))%d] = 1
			}
			g[i] = append(g[i], row)
		}
	}
	switch kind {
	case 4:
		return append(g, g...)
	case 5:
		return g[:1]
	}
	return g
}

func (g groups) losses() (losses []Quadratic) {
	for _, rows := range g {
		d, n := len(rows[0])-1, float64(len(rows))
		q := Quadratic{H: make([]float64, d*d), B: make([]float64, d)}
		for _, row := range rows {
			for j := range d {
				floats.AddScaled(q.H[j*d:][:d], 2*row[j]/n, row[:d])
			}
			floats.AddScaled(q.B, 2*row[d]/n, row[:d])
			q.C += row[d] * row[d] / n
		}
		losses = append(losses, q)
	}
	return losses
}

// gap works from the rows, with weighted least squares by SVD for the dual.
func (g groups) gap(s Solution, rho, alpha float64) float64 {
	d := len(s.X)
	var design, targets, errors []float64
	entropy := 0.0
	for i, rows := range g {
		sum, weight := 0.0, math.Sqrt(s.Y[i]/float64(len(rows)))
		for _, row := range rows {
			sum += math.Pow(floats.Dot(row[:d], s.X)-row[d], 2)
			design, targets = append(design, floats.ScaleTo(make([]float64, d), weight, row[:d])...), append(targets, weight*row[d])
		}
		errors = append(errors, sum/float64(len(rows)))
		entropy -= s.Y[i] * math.Log(max(s.Y[i], 1e-300))
	}
	for j := range d {
		row := make([]float64, d)
		row[j] = math.Sqrt(rho / 2)
		design, targets = append(design, row...), append(targets, 0)
	}
	var svd mat.SVD
	var x, residual mat.VecDense
	a, b := mat.NewDense(len(targets), d, design), mat.NewVecDense(len(targets), targets)
	svd.Factorize(a, mat.SVDThin)
	svd.SolveVecTo(&x, b, svd.Rank(1e-13))
	residual.MulVec(a, &x)
	residual.SubVec(&residual, b)
	primal := slices.Max(errors)
	if alpha > 0 {
		floats.Scale(1/alpha, errors)
		primal = alpha * floats.LogSumExp(errors)
	}
	return primal + rho*floats.Dot(s.X, s.X)/2 - mat.Dot(&residual, &residual) - alpha*entropy
}

func TestRandomInstances(t *testing.T) {
	random, certified, checked := rand.New(rand.NewPCG(1, 2)), 0.0, 0.0
	for i := range 300 {
		g := randomGroups(i%6, random)
		var warm []float64
		small := math.Pow(10, -5*random.Float64())
		for _, w := range [][2]float64{{small, small}, {small, 0.9 * small}, {0, small}, {small, 0}, {0, 0}} {
			s, err := Solve(g.losses(), w[0], w[1], warm)
			if err != nil {
				t.Errorf("instance %d, weights %v: %v", i, w, err)
				continue
			}
			gap := math.Abs(g.gap(s, w[0], w[1]))
			if !(s.Gap <= 1e-10 && gap <= 1e-10) {
				t.Errorf("instance %d, weights %v: certified %g, found %g", i, w, s.Gap, gap)
			}
			warm, certified, checked = s.X, max(certified, s.Gap), max(checked, gap)
		}
	}
	t.Logf("largest gap: certified %.1e, from the rows %.1e", certified, checked)
}
