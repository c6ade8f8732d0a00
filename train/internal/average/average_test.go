package average

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"ballast/train/internal/reference"
)

func near(t *testing.T, name string, tolerance float64, got []float64, want ...float64) {
	t.Helper()
	if len(got) != len(want) || floats.HasNaN(got) || floats.Distance(got, want, math.Inf(1)) > tolerance {
		t.Errorf("%s = %v, want %v", name, got, want)
	}
}

func fromArrays(p [][][]float64, r [][]float64) Process {
	process := Process{First: []int{0}, R: slices.Concat(r...), P: slices.Concat(slices.Concat(p...)...)}
	for s := range r {
		process.First = append(process.First, process.First[s]+len(r[s]))
	}
	return process
}

func TestReference(t *testing.T) {
	var file struct {
		MDP struct {
			P      [][][]float64
			R      [][]float64
			Expect struct {
				Gain      float64 `json:"optimal_gain"`
				Occupancy [][]float64
				Bias      []float64 `json:"bias_mean_zero"`
				Tau       float64
				Mixing    float64 `json:"t_mix_upper_bound_all_policies"`
				Uniform   float64 `json:"uniform_policy_gain"`
			}
			Cases []struct {
				Name     string
				AlphaX   float64 `json:"alpha_x"`
				AlphaY   float64 `json:"alpha_y"`
				Box, Tau float64
				Expect   struct {
					X         []float64
					Y, Policy [][]float64
					Value     float64
					Gain      float64 `json:"policy_gain"`
				}
			}
			Projection struct {
				L      [][]float64
				Tau    float64
				Expect struct{ Y [][]float64 }
			} `json:"kl_projection"`
		}
	}
	if reference.Load(t, &file); len(file.MDP.Cases) == 0 {
		t.Fatal("there are no reference cases")
	}
	m := file.MDP
	p := fromArrays(m.P, m.R)
	exact, err := p.Exact()
	if err != nil {
		t.Fatal(err)
	}
	floats.AddConst(-sum(exact.X)/4, exact.X)
	tau, _ := p.Ergodicity()
	uniform, _ := p.Evaluate(filled(8, 0.5))
	near(t, "gain, τ, t_mix and uniform gain", 1e-10, []float64{exact.Value, tau, p.MixingTime(), uniform[0]}, m.Expect.Gain, m.Expect.Tau, m.Expect.Mixing, m.Expect.Uniform)
	near(t, "bias", 1e-10, exact.X, m.Expect.Bias...)
	near(t, "occupancy", 1e-10, exact.Y, slices.Concat(m.Expect.Occupancy...)...)
	y, _ := p.respond(Sets{Tau: m.Projection.Tau}, slices.Concat(m.Projection.L...), 1)
	near(t, "projection", 1e-10, y, slices.Concat(m.Projection.Expect.Y...)...)
	for _, c := range m.Cases {
		r := Regularised{p, Sets{c.Box, c.Tau}, c.AlphaX, c.AlphaY}
		got, err := r.Solve(nil)
		if err != nil {
			t.Fatal(err)
		}
		policy := p.Policy(got.X, c.AlphaY)
		gain, _ := p.Evaluate(policy)
		near(t, c.Name+" x", 1e-5, got.X, c.Expect.X...)
		near(t, c.Name+" x by interior point alone", 1e-5, r.interior(newSystem(p)), c.Expect.X...)
		near(t, c.Name+" y", 1e-5, got.Y, slices.Concat(c.Expect.Y...)...)
		near(t, c.Name+" policy", 1e-5, policy, slices.Concat(c.Expect.Policy...)...)
		near(t, c.Name+" value", 1e-8, []float64{got.Value}, c.Expect.Value)
		near(t, c.Name+" gain", 1e-5, gain[:1], c.Expect.Gain)
	}
}

// randomProcess gives each pair up to support successors, so that a small support
// makes periodic, transient and separate classes. Some have duplicated actions or
// constant rewards.
func randomProcess(random *rand.Rand, states, actions, support int) Process {
	p := Process{First: []int{0}}
	constant, duplicated := random.IntN(8) == 0, random.IntN(5) == 0
	for range states {
		for a := range 1 + random.IntN(actions) {
			row, reward := make([]float64, states), random.Float64()
			for range support {
				row[random.IntN(states)] += 0.05 + random.ExpFloat64()
			}
			floats.Scale(1/sum(row), row)
			if duplicated && a == 1 {
				row, reward = p.P[len(p.P)-states:], p.R[len(p.R)-1]
			}
			if constant {
				reward = 0.5
			}
			p.P, p.R = append(p.P, row...), append(p.R, reward)
		}
		p.First = append(p.First, len(p.R))
	}
	return p
}

// checkedGap bounds the gap by weak duality, with none of the solver's code: for
// any prices w of the states, max over Y is at most α·logsumexp((q + w)/α) less
// the least that Σ w·share can be.
func checkedGap(t *testing.T, r Regularised, s Solution) float64 {
	states := r.States()
	low, high := 1/math.Sqrt(r.Tau)/float64(states), min(1, math.Sqrt(r.Tau)/float64(states))
	scores, flow, levels := slices.Clone(r.R), make([]float64, states), make([]float64, states)
	upper, lower := 0.0, 0.0
	for state, x := range s.X {
		for pair := r.First[state]; pair < r.First[state+1]; pair++ {
			y := s.Y[pair]
			for next, chance := range r.row(pair) {
				scores[pair] += chance * s.X[next]
				flow[next] += y * chance
			}
			scores[pair], flow[state] = (scores[pair]-x)/r.AlphaY, flow[state]-y
			lower += y * (r.R[pair] - r.AlphaY*math.Log(max(y, 1e-300)))
		}
		levels[state] = floats.LogSumExp(r.of(state, scores))
		if share := sum(r.of(state, s.Y)); share < low-1e-12 || share > high+1e-12 || math.Abs(x) > r.Box || math.Abs(sum(s.Y)-1) > 1e-10 {
			t.Errorf("infeasible: share %v, x %v, total %v", share, x, sum(s.Y))
		}
		upper += r.AlphaX * x * x / 2
	}
	for _, g := range flow {
		x := clip(-g/r.AlphaX, -r.Box, r.Box)
		lower += x*g + r.AlphaX*x*x/2
	}
	// Any price c of the total gives a bound; bisect for the best.
	dual := func(c float64) (value, total float64) {
		for _, level := range levels {
			share := clip(math.Exp(level-c-1), low, high)
			value, total = value+share*(level-c-math.Log(max(share, 1e-300))), total+share
		}
		return value + c, total
	}
	left, right := slices.Min(levels)-50, slices.Max(levels)+50
	for range 100 {
		if _, total := dual((left + right) / 2); total > 1 {
			left = (left + right) / 2
		} else {
			right = (left + right) / 2
		}
	}
	value, _ := dual(right)
	return upper + r.AlphaY*value - lower
}

func TestRandomRegularised(t *testing.T) {
	largest := 0.0
	for seed := range uint64(instances) {
		random := rand.New(rand.NewPCG(seed, 1))
		states := 1 + random.IntN(20)
		p := randomProcess(random, states, 4, []int{1, 2, 3 * states}[seed%3])
		weight := func() float64 { return math.Pow(10, 1-6*random.Float64()) }
		r := Regularised{p, Sets{[]float64{0.1, 2, 40}[random.IntN(3)], []float64{1, 1.2, 4, 1e4, math.Inf(1)}[random.IntN(5)]}, weight(), weight()}
		var warm []float64
		for range 2 {
			s, err := r.Solve(warm)
			if err != nil {
				t.Errorf("seed %d, %+v: %v", seed, r.Sets, err)
				break
			}
			gap := checkedGap(t, r, s)
			if largest = max(largest, gap); !(math.Abs(gap) <= 1e-10) || gap > s.Gap+1e-12 {
				t.Errorf("seed %d: gap %g, certified %g", seed, gap, s.Gap)
			}
			warm = s.X
			r.R[random.IntN(len(r.R))] += 0.01
		}
	}
	t.Log("largest gap", largest)
}

const instances = 300

// limit returns a policy's limiting matrix, by squaring its lazy chain.
func limit(p Process, policy []float64) *mat.Dense {
	n := p.States()
	m := mat.NewDense(n, n, nil)
	for s := range n {
		m.Set(s, s, 1)
		for pair := p.First[s]; pair < p.First[s+1]; pair++ {
			floats.AddScaled(m.RawRowView(s), policy[pair], p.row(pair))
		}
	}
	for range 40 {
		m.Mul(m, m)
		for s := range n {
			floats.Scale(1/sum(m.RawRowView(s)), m.RawRowView(s))
		}
	}
	return m
}

func limitGains(p Process, policy []float64) []float64 {
	m, gains := limit(p, policy), make([]float64, p.States())
	for s := range gains {
		for next, share := range m.RawRowView(s) {
			gains[s] += share * floats.Dot(p.of(next, policy), p.of(next, p.R))
		}
	}
	return gains
}

func TestExactAndTauAgainstEveryPolicy(t *testing.T) {
	for seed := range uint64(instances) {
		random := rand.New(rand.NewPCG(seed, 2))
		states := 1 + random.IntN(5)
		p := randomProcess(random, states, 3, []int{1, 2, 8}[seed%3])
		best, root, policy := make([]float64, states), 1.0, make([]float64, len(p.R))
		var try func(s int)
		try = func(s int) {
			if s == states {
				raise(best, limitGains(p, policy))
				shares := limit(p, policy).RawMatrix().Data
				root = max(root, float64(states)*slices.Max(shares), 1/(float64(states)*slices.Min(shares)))
				return
			}
			for pair := p.First[s]; pair < p.First[s+1]; pair++ {
				policy[pair] = 1
				try(s + 1)
				policy[pair] = 0
			}
		}
		try(0)
		exact, err := p.Exact()
		if err != nil {
			t.Fatal(seed, err)
		}
		near(t, "gains", 1e-10, limitGains(p, p.Policy(exact.X, 0)), best...)
		near(t, "value", 1e-10, []float64{exact.Value}, slices.Max(best))
		tau, _ := p.Ergodicity()
		near(t, "1/√τ", 1e-8, []float64{1 / math.Sqrt(tau)}, 1/root)
	}
}

func TestRandomExact(t *testing.T) {
	largest := 0.0
	for seed := range uint64(instances) {
		random := rand.New(rand.NewPCG(seed, 3))
		states := 1 + random.IntN(30)
		p := randomProcess(random, states, 4, []int{1, 2, 3 * states}[seed%3])
		s, err := p.Exact()
		if err != nil {
			t.Fatal(seed, err)
		}
		gap := p.Gap(Sets{Box: 1 + slices.Max(s.X), Tau: math.Inf(1)}, s.X, s.Y)
		if largest = max(largest, s.Gap); !(max(math.Abs(gap), s.Gap) <= 1e-10) {
			t.Errorf("seed %d: gap %g, certified %g", seed, gap, s.Gap)
		}
		near(t, "value", 1e-10, []float64{s.Value}, slices.Max(limitGains(p, p.Policy(s.X, 0))))
	}
	t.Log("largest gap", largest)
}

// A queue that drifts to one end has a geometric law, and its far end is rarer
// than floating point can hold.
func TestLongDrift(t *testing.T) {
	const states = 400
	p := Process{First: []int{0}, P: make([]float64, states*states), R: make([]float64, states)}
	for s := range states {
		p.First = append(p.First, s+1)
		p.P[s*states+max(s-1, 0)] += 0.9
		p.P[s*states+min(s+1, states-1)] += 0.1
	}
	p.R[0] = 1
	s, err := p.Exact()
	if err != nil {
		t.Fatal(err)
	}
	near(t, "gain and gap", 1e-10, []float64{s.Value, s.Gap}, 8.0/9, 0)
}
