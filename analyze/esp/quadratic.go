package esp

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"ballast/train/saddle"
)

// TestBed is a quadratic problem with finitely many, equally likely samples, so
// that the constants of the theorems can be computed rather than estimated.
type TestBed struct {
	saddle.Quadratic
	saddle.Population
	// Smooth has the least moduli of any sample, and the population's other constants.
	Smooth Smooth
	// Lipschitz bounds the strong constants, and so the weak ones, by the root
	// mean square of ‖P‖·|X| + ‖B‖·|Y| + ‖p‖ and its like. It is +Inf unless
	// both sets are bounded.
	Lipschitz saddle.Pair
}

// NewTestBed computes the constants of a problem.
func NewTestBed(q saddle.Quadratic, samples []saddle.QuadraticSample) (*TestBed, error) {
	if len(samples) == 0 {
		return nil, errors.New("a test bed needs at least one sample")
	}
	t := &TestBed{Quadratic: q, Smooth: Smooth{Mu: saddle.Pair{X: math.Inf(1), Y: math.Inf(1)}}}
	count, reachX, reachY := float64(len(samples)), q.X.Reach(), q.Y.Reach()
	var all [][]float64
	var sumP, sumB, sumQ mat.Dense
	for _, s := range samples {
		statistics, err := q.Statistics(s)
		if err != nil {
			return nil, err
		}
		all = append(all, statistics)
		mu := q.Moduli(statistics, saddle.Pair{})
		t.Smooth.Mu = saddle.Pair{X: min(t.Smooth.Mu.X, mu.X), Y: min(t.Smooth.Mu.Y, mu.Y)}
		t.Lipschitz.X += math.Pow(spectralNorm(s.P)*reachX+spectralNorm(s.B)*reachY+saddle.Euclidean.Dual(s.Linear.X), 2) / count
		t.Lipschitz.Y += math.Pow(spectralNorm(s.Q)*reachY+spectralNorm(s.B)*reachX+saddle.Euclidean.Dual(s.Linear.Y), 2) / count
		accumulate(&sumP, s.P)
		accumulate(&sumB, s.B)
		accumulate(&sumQ, s.Q)
	}
	t.Lipschitz = saddle.Pair{X: math.Sqrt(t.Lipschitz.X), Y: math.Sqrt(t.Lipschitz.Y)}
	if math.IsInf(reachX+reachY, 1) {
		t.Lipschitz = saddle.Pair{X: math.Inf(1), Y: math.Inf(1)}
	}
	t.Population = saddle.Uniform(all)
	t.Smooth.Smoothness, t.Smooth.Coupling = saddle.Pair{X: spectralNorm(&sumP) / count, Y: spectralNorm(&sumQ) / count}, spectralNorm(&sumB)/count
	best, err := q.Solve(t.Mean, saddle.Pair{}, nil)
	if err != nil {
		return nil, err
	}
	for _, statistics := range all {
		g := q.Gradient(statistics, best.Point)
		t.Smooth.Noise.X += math.Pow(saddle.Euclidean.Dual(g.X), 2) / count
		t.Smooth.Noise.Y += math.Pow(saddle.Euclidean.Dual(g.Y), 2) / count
	}
	return t, nil
}

// Bounds returns the weights with which to solve n samples, and the paper's
// bounds on that solution: Theorems 1 and 2 on bounded sets, Theorem 3 on free
// space, and Corollary 1 where some sample is merely convex or concave.
func (t *TestBed) Bounds(n int) (weights saddle.Pair, b Bounds) {
	reachX, reachY := t.X.Reach(), t.Y.Reach()
	strong, bounded := t.Smooth.Mu.X > 0 && t.Smooth.Mu.Y > 0, !math.IsInf(reachX+reachY, 1)
	switch b = unbounded(); {
	case strong && bounded:
		b = Theorem1(n, t.Smooth.Mu, t.Lipschitz)
		b.SGM = Theorem2(n, t.Smooth.Mu, t.Lipschitz, t.Smooth.Coupling)
	case strong && math.IsInf(min(reachX, reachY), 1):
		b = Theorem3(n, t.Smooth)
	case bounded:
		weights, b.WGM = Corollary1(n, t.Lipschitz, saddle.Pair{X: 2 * reachX, Y: 2 * reachY})
	}
	return weights, b
}

func accumulate(sum *mat.Dense, m mat.Matrix) {
	if sum.IsEmpty() {
		sum.CloneFrom(m)
	} else {
		sum.Add(sum, m)
	}
}

// spectralNorm returns the largest singular value.
func spectralNorm(m mat.Matrix) float64 {
	var svd mat.SVD
	if !svd.Factorize(m, mat.SVDNone) {
		return math.Inf(1)
	}
	return svd.Values(nil)[0]
}
