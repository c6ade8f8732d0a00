// Package esp says how well an empirical saddle point generalizes, after
// "Generalization Bounds for Stochastic Saddle Point Problems".
//
// The theorems bound three means over datasets. The weak generalization measure
// (WGM) is the true duality gap with that mean taken inside the maximum, the
// strong one (SGM) is the mean true duality gap, and d² is the mean squared
// distance from the true saddle point. [Measure] measures all three.
package esp

import (
	"math"

	"ballast/train/saddle"
)

// Bounds are ceilings on the three measures. One that a theorem does not give
// is +Inf.
type Bounds struct{ WGM, SGM, SquaredDistance float64 }

// unbounded returns bounds that say nothing.
func unbounded() Bounds { return Bounds{math.Inf(1), math.Inf(1), math.Inf(1)} }

// quotient is a/b, or 0 where a is: a player on whom no sample acts adds nothing.
func quotient(a, b float64) float64 {
	if a == 0 {
		return 0
	}
	return a / b
}

// sensitivity is K = ℓx²/mx + ℓy²/my.
func sensitivity(moduli, lipschitz saddle.Pair) float64 {
	return quotient(lipschitz.X*lipschitz.X, moduli.X) + quotient(lipschitz.Y*lipschitz.Y, moduli.Y)
}

// Theorem1 bounds WGM by 2√2·K/n, with K = ℓx²/μx + ℓy²/μy and the weak
// Lipschitz constants, and d² by 2·WGM/min μ. The paper omits that factor 2.
func Theorem1(n int, mu, lipschitz saddle.Pair) Bounds {
	wgm := 2 * math.Sqrt2 * sensitivity(mu, lipschitz) / float64(n)
	return Bounds{WGM: wgm, SGM: math.Inf(1), SquaredDistance: quotient(2*wgm, min(mu.X, mu.Y))}
}

// Theorem2 bounds SGM by (2√2/n)·√(1 + Lxy²/(μx·μy))·K, with the strong
// Lipschitz constants and the coupling Lxy.
func Theorem2(n int, mu, lipschitz saddle.Pair, coupling float64) float64 {
	return 2 * math.Sqrt2 / float64(n) * math.Sqrt(1+quotient(coupling*coupling, mu.X*mu.Y)) * sensitivity(mu, lipschitz)
}

// Smooth holds the constants of an unconstrained problem, in Euclidean norms.
type Smooth struct {
	// Mu holds the moduli, and Smoothness holds Lx and Ly.
	Mu, Smoothness saddle.Pair
	// Coupling is Lxy.
	Coupling float64
	// Noise holds Cx and Cy, the mean squared norms of one sample's gradients at
	// the true saddle point.
	Noise saddle.Pair
}

// envelopes returns Lf and Lg, the smoothness of max over y and of min over x.
func (s Smooth) envelopes() (lf, lg float64) {
	return s.Smoothness.X + s.Coupling*s.Coupling/s.Mu.Y, s.Smoothness.Y + s.Coupling*s.Coupling/s.Mu.X
}

// Theorem3 bounds an unconstrained problem, with the constants of its proof.
func Theorem3(n int, s Smooth) Bounds {
	distance := func(mu, otherMu, noise, otherNoise float64) float64 {
		return (32*s.Coupling*s.Coupling*otherNoise/(otherMu*otherMu) + 8*noise) / (float64(n) * mu * mu)
	}
	dx, dy := distance(s.Mu.X, s.Mu.Y, s.Noise.X, s.Noise.Y), distance(s.Mu.Y, s.Mu.X, s.Noise.Y, s.Noise.X)
	lf, lg := s.envelopes()
	sgm := (lf*dx + lg*dy) / 2
	return Bounds{WGM: sgm, SGM: sgm, SquaredDistance: dx + dy}
}

// Theorem3Sharp is not in the paper. Strong monotonicity alone gives
// E[μx‖Δx‖² + μy‖Δy‖²] ≤ (Cx/μx + Cy/μy)/n, whatever the coupling.
func Theorem3Sharp(n int, s Smooth) Bounds {
	weighted := (s.Noise.X/s.Mu.X + s.Noise.Y/s.Mu.Y) / float64(n)
	lf, lg := s.envelopes()
	sgm := max(lf/s.Mu.X, lg/s.Mu.Y) * weighted / 2
	return Bounds{WGM: sgm, SGM: sgm, SquaredDistance: weighted / min(s.Mu.X, s.Mu.Y)}
}

// Lemma3 bounds the WGM of a regularised solution, in the problem without its
// regulariser, by 2K/n + 2R. The moduli are μ + ν, and |Ψ| ≤ R = largest.
func Lemma3(n int, moduli, lipschitz saddle.Pair, largest float64) float64 {
	return 2*sensitivity(moduli, lipschitz)/float64(n) + 2*largest
}

// Corollary1 returns the weights α = ℓ/(√n·D) of a squared distance from a
// feasible point, for a problem that is merely convex and concave on sets of
// diameter D, and the bound on WGM that they give: 3(ℓx·Dx + ℓy·Dy)/√n.
func Corollary1(n int, lipschitz, diameter saddle.Pair) (weights saddle.Pair, wgm float64) {
	root := math.Sqrt(float64(n))
	weights = saddle.Pair{X: lipschitz.X / (root * diameter.X), Y: lipschitz.Y / (root * diameter.Y)}
	return weights, 3 * (lipschitz.X*diameter.X + lipschitz.Y*diameter.Y) / root
}
