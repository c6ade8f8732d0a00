package average

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"ballast/train/internal/kernel"
)

// system is a Newton step's equations with y eliminated state by state. A change
// v in the scores changes y by Kv, which moves mass among a state's actions and
// among states:
//
//	v′Kv = Σ within·(v − v̄)² + Σ between·(v̄ − c)²,
//
// where v̄ is a state's mean of v by within, and c the mean of those by between.
// What is left is (diagonal + B′KB)·dx = b.
type system struct {
	Process
	within, between []float64

	stride       int
	means        []float64 // B̄, a row for each state
	gram, factor []float64
	pending      []float64 // rows that have yet to be added to gram
	count        int
}

// A batch of rows stays in the cache, and bands of the upper triangle skip the lower.
const batchRows, bandRows = 64, 24

func newSystem(p Process) *system {
	states, stride := p.States(), kernel.Pad(p.States())
	return &system{
		Process: p, within: make([]float64, len(p.R)), between: make([]float64, states), stride: stride,
		means: make([]float64, states*stride), gram: make([]float64, states*stride), factor: make([]float64, states*stride),
		pending: make([]float64, batchRows*stride),
	}
}

// mean returns the mean of v by weights, or 0 if they are all nothing.
func mean(v, weights []float64) float64 {
	if total := sum(weights); total > negligible {
		return floats.Dot(v, weights) / total
	}
	return 0
}

// apply returns Kv, and its sum in each state without the rounding of adding it up.
func (e *system) apply(v []float64) (out, shares []float64) {
	out, shares = make([]float64, len(v)), make([]float64, e.States())
	means := make([]float64, e.States())
	for s := range means {
		means[s] = mean(e.of(s, v), e.of(s, e.within))
	}
	centre := mean(means, e.between)
	for s, m := range means {
		shares[s] = e.between[s] * (m - centre)
		shift := shares[s] / sum(e.of(s, e.within))
		for pair := e.First[s]; pair < e.First[s+1]; pair++ {
			out[pair] = e.within[pair] * (v[pair] - m + shift)
		}
	}
	return out, shares
}

// factorise prepares solve for a diagonal of least or more, and reports whether it could.
func (e *system) factorise(diagonal []float64, least float64) bool {
	states := e.States()
	clear(e.gram)
	clear(e.means)
	faint := 1e-18 * least // a row of less weight is lost in rounding
	centre, allBetween := make([]float64, states), sum(e.between)
	for s := range states {
		own, total := e.means[s*e.stride:][:states], sum(e.of(s, e.within))
		if total <= faint {
			continue
		}
		for pair := e.First[s]; pair < e.First[s+1]; pair++ {
			if e.within[pair] > negligible {
				floats.AddScaled(own, e.within[pair]/total, e.row(pair))
			}
		}
		for pair := e.First[s]; pair < e.First[s+1]; pair++ {
			if e.within[pair] > faint {
				e.add(e.within[pair], e.row(pair), own)
			}
		}
		if own[s]--; e.between[s] > faint {
			floats.AddScaled(centre, e.between[s]/allBetween, own)
		}
	}
	for s, weight := range e.between {
		if weight > faint {
			e.add(weight, e.means[s*e.stride:][:states], centre)
		}
	}
	e.flush()
	// B1 = 0, so under a faint diagonal rounding can make the matrix indefinite.
	for ridge := 0.0; ridge < 1; ridge = max(1e-15, 100*ridge) {
		copy(e.factor, e.gram)
		for s, d := range diagonal {
			e.factor[s*e.stride+s] += d + ridge*e.gram[s*e.stride+s]
		}
		if _, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: states, Stride: e.stride, Data: e.factor}); ok {
			return true
		}
	}
	return false
}

// add adds weight·(a − b)(a − b)′ to gram.
func (e *system) add(weight float64, a, b []float64) {
	row := e.pending[e.count*e.stride:][:len(a)]
	floats.Scale(math.Sqrt(weight), floats.SubTo(row, a, b))
	if e.count++; e.count == batchRows {
		e.flush()
	}
}

func (e *system) flush() {
	gram, rows := kernel.Matrix{Data: e.gram, Stride: e.stride}, kernel.Matrix{Data: e.pending, Stride: e.stride}
	for i := 0; i < e.States() && e.count > 0; i += bandRows {
		band, right := gram.From(i, i), rows.From(0, i)
		kernel.Best().Product(band, band, right.Transposed(), right, min(bandRows, e.States()-i), e.stride-i, e.count)
	}
	e.count = 0
}

// solve replaces b by dx.
func (e *system) solve(b []float64) {
	upper := blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: len(b), Stride: e.stride, Data: e.factor}
	v := blas64.Vector{N: len(b), Inc: 1, Data: b}
	blas64.Trsv(blas.Trans, upper, v)
	blas64.Trsv(blas.NoTrans, upper, v)
}
