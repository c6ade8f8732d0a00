package saddle

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"ballast/train/internal/quadratic"
)

// Set is a feasible set centred at 0. The zero value is of no use: take one from
// [Free], [Ball] or [Box].
type Set struct {
	size   int
	shape  quadratic.Shape
	radius float64
}

// Free returns the whole space of the given dimension.
func Free(size int) Set { return Set{size: size} }

// Ball returns the points within radius of 0.
func Ball(size int, radius float64) Set { return Set{size, quadratic.Ball, radius} }

// Box returns the points with no coordinate beyond ±radius.
func Box(size int, radius float64) Set { return Set{size, quadratic.Box, radius} }

// Reach returns the largest Euclidean norm of a point in the set.
func (s Set) Reach() float64 {
	return map[quadratic.Shape]float64{
		quadratic.Free: math.Inf(1), quadratic.Ball: s.radius, quadratic.Box: s.radius * math.Sqrt(float64(s.size)),
	}[s.shape]
}

// Quadratic is the [Problem]
//
//	Φ_ξ = x′Px/2 + x′By − y′Qy/2 + p′x − q′y,  Ψ = αx‖x‖²/2 − αy‖y‖²/2,
//
// in Euclidean norms. A player on free space must be strongly convex or concave.
type Quadratic struct{ X, Y Set }

// QuadraticSample is one ξ. P and Q are positive semidefinite.
type QuadraticSample struct {
	P, Q mat.Symmetric
	B    mat.Matrix
	// Linear holds p and q.
	Linear Point
}

// Statistics returns a sample's vector of statistics.
func (q Quadratic) Statistics(s QuadraticSample) ([]float64, error) {
	for _, set := range []Set{q.X, q.Y} {
		if set.size < 1 || set.shape != quadratic.Free && !(set.radius > 0 && set.radius < math.Inf(1)) {
			return nil, errors.New("a set needs a dimension of 1 or more, and a positive, finite radius")
		}
	}
	nx, ny := q.X.size, q.Y.size
	if s.P == nil || s.Q == nil || s.B == nil {
		return nil, errors.New("a sample needs P, Q and B, even if they are zero")
	}
	if rows, columns := s.B.Dims(); rows != nx || columns != ny || s.P.SymmetricDim() != nx || s.Q.SymmetricDim() != ny ||
		len(s.Linear.X) != nx || len(s.Linear.Y) != ny {
		return nil, fmt.Errorf("the sample does not fit x of dimension %d and y of dimension %d", nx, ny)
	}
	// The statistics are M and c of (∇x, −∇y) = Mz + c.
	statistics := slices.Concat(make([]float64, (nx+ny)*(nx+ny)), s.Linear.X, s.Linear.Y)
	m := mat.NewDense(nx+ny, nx+ny, statistics[:(nx+ny)*(nx+ny)])
	part(m, 0, nx, 0, nx).Copy(s.P)
	part(m, 0, nx, nx, nx+ny).Copy(s.B)
	part(m, nx, nx+ny, 0, nx).Scale(-1, s.B.T())
	part(m, nx, nx+ny, nx, nx+ny).Copy(s.Q)
	if slices.ContainsFunc(statistics, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }) {
		return nil, errors.New("the sample holds a number that is not finite")
	}
	if min(leastEigenvalue(m, 0, nx), leastEigenvalue(m, nx, nx+ny)) < 0 {
		return nil, errors.New("the sample is not convex in x and concave in y: P and Q must be positive semidefinite")
	}
	return statistics, nil
}

func part(m *mat.Dense, top, bottom, left, right int) *mat.Dense {
	return m.Slice(top, bottom, left, right).(*mat.Dense)
}

// leastEigenvalue is that of a diagonal block, or 0 where rounding hides it.
func leastEigenvalue(m *mat.Dense, from, to int) float64 {
	block := mat.DenseCopyOf(part(m, from, to, from, to))
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(to-from, block.RawMatrix().Data), false) {
		return math.NaN()
	}
	if values := eigen.Values(nil); math.Abs(values[0]) > 1e-13*values[len(values)-1] {
		return values[0]
	}
	return 0
}

func (q Quadratic) system(statistics []float64, weights Pair) quadratic.System {
	nx, size := q.X.size, q.X.size+q.Y.size
	own := slices.Clone(statistics)
	s := quadratic.System{M: mat.NewDense(size, size, own[:size*size]), C: own[size*size:]}
	for i := range size {
		if i < nx {
			own[i*size+i] += weights.X
		} else {
			own[i*size+i] += weights.Y
		}
	}
	s.Blocks = []quadratic.Block{
		{To: nx, Shape: q.X.shape, Radius: q.X.radius, Modulus: leastEigenvalue(s.M, 0, nx)},
		{From: nx, To: size, Shape: q.Y.shape, Radius: q.Y.radius, Modulus: leastEigenvalue(s.M, nx, size)},
	}
	return s
}

// Solve implements [Problem].
func (q Quadratic) Solve(statistics []float64, weights Pair, warm *Point) (Solution, error) {
	s := q.system(statistics, weights)
	if slices.ContainsFunc(s.Blocks, func(b quadratic.Block) bool { return b.Shape == quadratic.Free && !(b.Modulus > 0) }) {
		return Solution{}, errors.New("a player on free space is not strongly convex or concave; give it a weight or a bounded set")
	}
	var start []float64
	if warm != nil {
		start = slices.Concat(warm.X, warm.Y)
	}
	z, gap := s.Solve(start)
	at := Point{z[:q.X.size:q.X.size], z[q.X.size:]}
	value := q.value(statistics, at)
	value += weights.X*math.Pow(Euclidean.Dual(at.X), 2)/2 - weights.Y*math.Pow(Euclidean.Dual(at.Y), 2)/2
	return Solution{Point: at, Value: value, Gap: gap}, nil
}

// Gradient implements [Problem].
func (q Quadratic) Gradient(statistics []float64, at Point) Point {
	z := slices.Concat(at.X, at.Y)
	g := slices.Clone(statistics[len(z)*len(z):])
	for i := range g {
		for j := range z {
			g[i] += statistics[i*len(z)+j] * z[j]
		}
		if i >= len(at.X) {
			g[i] = -g[i]
		}
	}
	return Point{g[:len(at.X):len(at.X)], g[len(at.X):]}
}

// value uses Φ(z) = z·(∇Φ(0) + ∇Φ(z))/2, which holds for a quadratic with Φ(0) = 0.
func (q Quadratic) value(statistics []float64, at Point) (value float64) {
	g, linear := q.Gradient(statistics, at), statistics[len(statistics)-len(at.X)-len(at.Y):]
	for i, x := range at.X {
		value += x * (g.X[i] + linear[i]) / 2
	}
	for i, y := range at.Y {
		value += y * (g.Y[i] - linear[len(at.X)+i]) / 2
	}
	return value
}

// Moduli implements [Problem].
func (q Quadratic) Moduli(statistics []float64, weights Pair) Pair {
	blocks := q.system(statistics, weights).Blocks
	return Pair{blocks[0].Modulus, blocks[1].Modulus}
}

// Norms implements [Problem].
func (Quadratic) Norms() (x, y Norm) { return Euclidean, Euclidean }

// Gap implements [Problem].
func (q Quadratic) Gap(statistics []float64, points ...Point) float64 {
	// The players meet only in x′By, so the best reply to many points is that to their mean.
	var all [][]float64
	for _, p := range points {
		all = append(all, slices.Concat(p.X, p.Y))
	}
	s, mean, nx := q.system(statistics, Pair{}), Uniform(all).Mean, q.X.size
	slopes := q.Gradient(statistics, Point{mean[:nx], mean[nx:]})
	reply := func(b quadratic.Block, downhill float64, slope []float64) []float64 {
		own := quadratic.System{M: mat.DenseCopyOf(part(s.M, b.From, b.To, b.From, b.To)), C: make([]float64, len(slope))}
		for i := range own.C {
			own.C[i] = downhill*slope[i] - mat.Dot(own.M.RowView(i), mat.NewVecDense(len(slope), mean[b.From:b.To]))
		}
		b.From, b.To = 0, len(slope)
		own.Blocks = []quadratic.Block{b}
		z, gap := own.Solve(nil)
		if math.IsInf(gap, 1) {
			return nil
		}
		return z
	}
	x, y := reply(s.Blocks[0], 1, slopes.X), reply(s.Blocks[1], -1, slopes.Y)
	if x == nil || y == nil {
		return math.Inf(1)
	}
	gap := 0.0
	for _, p := range points {
		gap += (q.value(statistics, Point{p.X, y}) - q.value(statistics, Point{x, p.Y})) / float64(len(points))
	}
	return gap
}

// Uniform returns the population in which each of the samples, given by its
// statistics, is equally likely. There must be at least one.
func Uniform(samples [][]float64) Population {
	average := func(n int, pick func(k int) int) []float64 {
		counts, mean := make([]int, len(samples)), make([]float64, len(samples[0]))
		for k := range n {
			counts[pick(k)]++
		}
		for k, sample := range samples {
			for i, x := range sample {
				mean[i] += x * float64(counts[k]) / float64(n)
			}
		}
		return mean
	}
	return Population{
		Mean: average(len(samples), func(k int) int { return k }),
		Draw: func(n int, random *rand.Rand) []float64 {
			return average(n, func(int) int { return random.IntN(len(samples)) })
		},
	}
}
