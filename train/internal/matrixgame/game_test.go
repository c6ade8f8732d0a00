package matrixgame

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var kinds = []string{"uniform", "signs", "duplicates", "near duplicates", "one row", "one column", "constant", "low rank", "symmetric", "faint"}

func randomGame(random *rand.Rand, kind string, largest int) Game {
	g := Game{Rows: 2 + random.IntN(largest), Columns: 2 + random.IntN(largest)}
	switch kind {
	case "one row":
		g.Rows = 1
	case "one column":
		g.Columns = 1
	case "symmetric":
		g.Columns = g.Rows
	}
	draw := func(n int) []float64 {
		v := make([]float64, n)
		for i := range v {
			v[i] = 2*random.Float64() - 1
		}
		return v
	}
	base, left, right := draw(g.Rows*g.Columns), draw(2*g.Rows), draw(2*g.Columns)
	jitter := math.Pow(10, -6-8*random.Float64())
	for cell, a := range base {
		i, j := cell/g.Columns, cell%g.Columns
		switch kind {
		case "signs":
			a = math.Round(a)
		case "duplicates":
			a = base[i/2*g.Columns+j/2]
		case "near duplicates":
			a = 0.9*base[i/2*g.Columns+j/2] + jitter*a
		case "constant":
			a = base[0]
		case "low rank":
			a = (left[2*i]*right[2*j] + left[2*i+1]*right[2*j+1]) / 2
		case "symmetric":
			a = math.Round(a-base[j*g.Columns+i]) / 2
		case "faint":
			a = 0.5 + jitter*a
		}
		g.A = append(g.A, a)
	}
	return g
}

// plainGap is the duality gap from its definition: the best response to linear
// payoffs is worth α·log Σ exp(payoff/α), which at α = 0 is their maximum.
func plainGap(t *testing.T, g Game, alphaX, alphaY float64, s Solution) float64 {
	t.Helper()
	gains, savings := make([]float64, g.Columns), make([]float64, g.Rows)
	for cell, a := range g.A {
		i, j := cell/g.Columns, cell%g.Columns
		gains[j], savings[i] = gains[j]+s.X[i]*a, savings[i]-a*s.Y[j]
	}
	side := func(p, payoffs []float64, alpha float64) float64 {
		top, sum, mass, entropy := slices.Max(payoffs), 0.0, 0.0, 0.0
		for i := range p {
			sum, mass = sum+math.Exp((payoffs[i]-top)/max(alpha, 1e-300)), mass+p[i]
			if p[i] != 0 {
				entropy -= p[i] * math.Log(p[i])
			}
		}
		if !(math.Abs(mass-1) < 1e-13) || slices.Min(p) < 0 {
			t.Fatalf("%v is not a strategy", p)
		}
		return top + alpha*(math.Log(sum)-entropy)
	}
	return side(s.X, savings, alphaX) + side(s.Y, gains, alphaY)
}

func TestRandomGames(t *testing.T) {
	instances := 600
	if testing.Short() {
		instances = 50
	}
	worst := make(map[string]float64)
	for seed := range instances {
		random, kind := rand.New(rand.NewPCG(uint64(seed), 6)), kinds[seed%len(kinds)]
		g := randomGame(random, kind, []int{4, 12, 60}[seed%3])
		check := func(how string, alphaX, alphaY float64, s Solution, err error) {
			gap := plainGap(t, g, alphaX, alphaY, s)
			if worst[how] = max(worst[how], gap); err != nil || !(gap <= 1e-10) || !(math.Abs(gap-s.Gap) <= 1e-13) {
				t.Errorf("seed %d, %s, %d x %d, %s at %.1e: the gap is %g, certified as %g (%v)", seed, kind, g.Rows, g.Columns, how, alphaX, gap, s.Gap, err)
			}
		}
		s, err := g.Exact()
		check("exact", 0, 0, s, err)

		alphaX := math.Pow(10, -8*random.Float64())
		alphaY := alphaX * (0.3 + 3*random.Float64())
		s, err = g.Regularised(alphaX, alphaY, nil, nil)
		check("cold", alphaX, alphaY, s, err)

		change := math.Pow(10, -1-7*random.Float64())
		for cell := range g.A {
			g.A[cell] += change * (random.Float64() - 0.5)
		}
		s, err = g.Regularised(alphaX, alphaY, s.X, s.Y)
		check("warm", alphaX, alphaY, s, err)
	}
	t.Log("largest gaps:", worst)
}

func TestAWarmStartFollowsATinyChange(t *testing.T) {
	// At matching pennies with weights 1, adding ε to the first row moves x₁ by −ε/8.
	const epsilon = 1e-11
	g, half := Game{2, 2, []float64{1 + epsilon, -1 + epsilon, -1, 1}}, uniform(2)
	s, err := g.Regularised(1, 1, half, half)
	if moved := (s.X[0] - 0.5) / epsilon; err != nil || math.Abs(moved+1.0/8) > 1e-3 {
		t.Errorf("x moved by %v ε (%v)", moved, err)
	}
}

func BenchmarkGame(b *testing.B) {
	random, g := rand.New(rand.NewPCG(1, 1)), Game{Rows: 200, Columns: 200}
	for range g.Rows * g.Columns {
		g.A = append(g.A, 2*random.Float64()-1)
	}
	alpha := 1 / math.Sqrt(1000*math.Log(200))
	for name, solve := range map[string]func() (Solution, error){
		"exact":       g.Exact,
		"regularised": func() (Solution, error) { return g.Regularised(alpha, alpha, nil, nil) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := solve(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
