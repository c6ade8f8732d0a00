package saddle_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"ballast/train/internal/reference"
	"ballast/train/saddle"
)

type storedQuadratic struct {
	P       [][]float64 `json:"P"`
	B       [][]float64 `json:"B"`
	Q       [][]float64 `json:"Q"`
	LinearX []float64   `json:"p"`
	LinearY []float64   `json:"q"`
}

func (s storedQuadratic) statistics(t *testing.T, q saddle.Quadratic) []float64 {
	statistics, err := q.Statistics(saddle.QuadraticSample{
		P: mat.NewSymDense(len(s.P), slices.Concat(s.P...)), Q: mat.NewSymDense(len(s.Q), slices.Concat(s.Q...)),
		B: mat.NewDense(len(s.P), len(s.Q), slices.Concat(s.B...)), Linear: saddle.Point{X: s.LinearX, Y: s.LinearY},
	})
	if err != nil {
		t.Fatal(err)
	}
	return statistics
}

type storedSet struct {
	Kind   string
	Radius float64
}

func (s storedSet) of(size int) saddle.Set {
	return map[string]saddle.Set{"free": saddle.Free(size), "ball": saddle.Ball(size, s.Radius), "box": saddle.Box(size, s.Radius)}[s.Kind]
}

func TestQuadraticReferenceCases(t *testing.T) {
	var file struct {
		Quadratic struct {
			Samples     []storedQuadratic
			Replacement storedQuadratic
			Cases       []struct {
				Name      string
				X, Y      storedSet
				Expect    saddle.Solution
				Neighbour saddle.Solution `json:"expect_neighbour"`
				Probe     struct {
					saddle.Point
					Gap float64 `json:"exact_gap"`
					MuX float64 `json:"mu_x"`
					MuY float64 `json:"mu_y"`
				}
			}
		}
	}
	if reference.Load(t, &file); len(file.Quadratic.Cases) == 0 {
		t.Fatal("there are no reference cases")
	}
	for _, c := range file.Quadratic.Cases {
		q := saddle.Quadratic{X: c.X.of(2), Y: c.Y.of(3)}
		var samples [][]float64
		for _, s := range file.Quadratic.Samples {
			samples = append(samples, s.statistics(t, q))
		}
		check := func(got, want saddle.Solution, err error) {
			if err != nil || !floats.EqualApprox(slices.Concat(got.X, got.Y), slices.Concat(want.X, want.Y), 1e-5) || math.Abs(got.Value-want.Value) > 1e-8 {
				t.Errorf("%s: got %v (%v), want %v", c.Name, got, err, want)
			}
		}
		mean := saddle.Uniform(samples).Mean
		base, err := q.Solve(mean, saddle.Pair{}, nil)
		check(base, c.Expect, err)
		neighbour, _, err := saddle.Replace(q, mean, len(samples), saddle.Pair{}, base.Point, samples[0], file.Quadratic.Replacement.statistics(t, q))
		check(neighbour, c.Neighbour, err)
		mu := q.Moduli(mean, saddle.Pair{})
		if got := []float64{q.Gap(mean, c.Probe.Point), mu.X, mu.Y}; !floats.EqualApprox(got, []float64{c.Probe.Gap, c.Probe.MuX, c.Probe.MuY}, 1e-8) {
			t.Errorf("%s: gap and moduli %v, want %+v", c.Name, got, c.Probe)
		}
	}
}

// randomQuadratic has curvature of the given rank, plus floor times the identity.
func randomQuadratic(random *rand.Rand, nx, ny, rank int, floor, coupling float64) saddle.QuadraticSample {
	normals := func(n int, scale float64) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = scale * random.NormFloat64()
		}
		return values
	}
	curvature := func(n int) *mat.SymDense {
		m := mat.NewSymDense(n, nil)
		for i := range n {
			m.SetSym(i, i, floor)
		}
		for range rank {
			m.SymRankOne(m, 1, mat.NewVecDense(n, normals(n, 1)))
		}
		return m
	}
	return saddle.QuadraticSample{
		P: curvature(nx), Q: curvature(ny), B: mat.NewDense(nx, ny, normals(nx*ny, coupling)),
		Linear: saddle.Point{X: normals(nx, 2), Y: normals(ny, 2)},
	}
}

func TestRandomQuadraticsAreSolvedAndKeepToTheLemmas(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for instance := range 600 {
		nx, ny := 1+random.IntN(8), 1+random.IntN(8)
		// Every other instance is merely convex; some are bilinear, or linear.
		floor, rank, coupling := float64(instance%2)*math.Pow(10, -3*random.Float64()), random.IntN(3), []float64{0, 1, 1, 10}[random.IntN(4)]
		set := func(size int) saddle.Set {
			radius := math.Pow(10, 2*random.Float64()-1)
			return []saddle.Set{saddle.Ball(size, radius), saddle.Box(size, radius), saddle.Free(size)}[random.IntN(2+instance%2)]
		}
		q := saddle.Quadratic{X: set(nx), Y: set(ny)}
		samples := make([][]float64, 2+random.IntN(5))
		for i := range samples {
			var err error
			if samples[i], err = q.Statistics(randomQuadratic(random, nx, ny, rank, floor, coupling)); err != nil {
				t.Fatal(err)
			}
		}
		n := len(samples) - 1
		mean := saddle.Uniform(samples[:n]).Mean
		base, err := q.Solve(mean, saddle.Pair{}, nil)
		if exact := q.Gap(mean, base.Point); err != nil || !(base.Gap <= 1e-10) || !(math.Abs(exact) <= 1e-10*max(1, math.Abs(base.Value))) {
			t.Fatalf("instance %d, %+v: certified gap %g, exact gap %g, error %v", instance, q, base.Gap, exact, err)
		}
		var weights saddle.Pair
		if floor == 0 {
			weights = saddle.Pair{X: 0.1, Y: 0.03}
			if base, err = q.Solve(mean, weights, nil); err != nil {
				t.Fatal(err)
			}
		}
		neighbour, move, err := saddle.Replace(q, mean, n, weights, base.Point, samples[0], samples[n])
		if err != nil || !(neighbour.Gap <= 1e-10) || !(move.Distance <= min(move.Sharp, move.Lemma)*(1+1e-7)) {
			t.Fatalf("instance %d: gap %g, move %+v, error %v", instance, neighbour.Gap, move, err)
		}
	}
}

// With Φ = μx²/2 + px, the solution is −p̄/μ, so the sharp bound is an equality.
func TestTheSharpBoundIsAttained(t *testing.T) {
	q := saddle.Quadratic{X: saddle.Free(1), Y: saddle.Free(1)}
	sample := func(p float64) []float64 {
		return storedQuadratic{P: [][]float64{{4}}, B: [][]float64{{0}}, Q: [][]float64{{1}}, LinearX: []float64{p}, LinearY: []float64{0}}.statistics(t, q)
	}
	const n = 1_000_000
	_, move, err := saddle.Replace(q, sample(2), n, saddle.Pair{}, saddle.Point{X: []float64{-0.5}, Y: []float64{0}}, sample(1), sample(4))
	if want := 3.0 / 2 / n; err != nil || math.Abs(move.Distance/want-1) > 1e-8 || math.Abs(move.Sharp/want-1) > 1e-8 {
		t.Errorf("got %+v (%v), want distance and bound %g", move, err, want)
	}
}

func TestBadQuadraticsAreRefused(t *testing.T) {
	q := saddle.Quadratic{X: saddle.Free(2), Y: saddle.Ball(2, 1)}
	random := rand.New(rand.NewPCG(1, 2))
	for name, sample := range map[string]saddle.QuadraticSample{
		"concave in x": randomQuadratic(random, 2, 2, 0, -1, 1), "wrong size": randomQuadratic(random, 3, 2, 0, 1, 1), "empty": {},
	} {
		if _, err := q.Statistics(sample); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	flat, _ := q.Statistics(randomQuadratic(random, 2, 2, 0, 0, 1))
	if _, err := q.Solve(flat, saddle.Pair{}, nil); err == nil {
		t.Error("a linear player on free space was solved")
	}
}
