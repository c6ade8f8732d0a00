package figures

import (
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"ballast/analyze/esp"
	"ballast/report"
	"ballast/train/saddle"
)

// measured is WGM, SGM and d² at each size.
type measured struct{ wgm, sgm, distance series }

// measureSaddle solves so many datasets of each size, drawn from the truth.
func measureSaddle(l *lab, name string, p saddle.Problem, truth saddle.Population, weights func(n int) saddle.Pair, sizes []int, datasets int) (m measured, err error) {
	for _, n := range sizes {
		at, err := repeat(l, fmt.Sprint(name, "-", n), []any{truth.Mean, weights(n), datasets}, 1, func(seed uint64) (esp.Measures, error) {
			return esp.Measure(l.ctx, p, truth, n, weights(n), datasets, seed)
		})
		if err != nil {
			return m, err
		}
		m.wgm.add(float64(n), at[0].WGM)
		m.sgm.add(float64(n), at[0].SGM)
		m.distance.add(float64(n), at[0].SquaredDistance)
	}
	return measured{m.wgm.fit(), m.sgm.fit(), m.distance.fit()}, nil
}

// quadraticSamples are 20 equally likely objectives, with two variables a player.
func quadraticSamples() []saddle.QuadraticSample {
	random := rand.New(rand.NewPCG(1, 0))
	curvature := func() mat.Symmetric {
		return mat.NewDiagDense(2, []float64{5 + random.Float64(), 5 + random.Float64()})
	}
	around := func(a, b float64) []float64 { return []float64{a + random.NormFloat64(), b + random.NormFloat64()} }
	samples := make([]saddle.QuadraticSample, 20)
	for i := range samples {
		samples[i] = saddle.QuadraticSample{
			P: curvature(), Q: curvature(), B: mat.NewDense(2, 2, append(around(8, -4), around(4, 8)...)),
			Linear: saddle.Point{X: around(8, 0), Y: around(0, -4)},
		}
	}
	return samples
}

var samplesAxis = report.Axis{Label: "Samples $n$"}

// saddleMeasures is figure 9.
func saddleMeasures(l *lab, d *drawing) error {
	sizes := by(l, []int{100, 1000}, []int{30, 100, 300, 1000, 3000, 10_000}, []int{30, 100, 300, 1000, 3000, 10_000, 30_000})
	datasets := by(l, 100, 400, 4000)
	d.Caption = fmt.Sprintf("The weak and strong generalization measures (WGM, SGM) and the squared distance $d$^{2} of the empirical saddle point, "+
		"for a strongly convex-concave quadratic with two variables a player; %s datasets a point.", whole(datasets))
	for i, problem := range []struct {
		name, title string
		set         saddle.Set
		theorems    [3]int
	}{
		{"balls", "On balls of radius 0.5", saddle.Ball(2, 0.5), [3]int{1, 2, 1}},
		{"free", "Unconstrained", saddle.Free(2), [3]int{3, 3, 3}},
	} {
		bed, err := esp.NewTestBed(saddle.Quadratic{X: problem.set, Y: problem.set}, quadraticSamples())
		if err != nil {
			return err
		}
		m, err := measureSaddle(l, "quadratic-"+problem.name, bed.Quadratic, bed.Population, func(int) saddle.Pair { return saddle.Pair{} }, sizes, datasets)
		if err != nil {
			return err
		}
		bounds := column(sizes, func(n int) esp.Bounds { _, b := bed.Bounds(n); return b })
		panel := report.Panel{Title: problem.title, X: samplesAxis, Y: report.Axis{Label: "Mean over datasets"}}
		d.Caption += fmt.Sprintf(" (%c) %s.", 'a'+i, problem.title)
		var ceilings []report.Curve
		for group, measure := range []struct {
			label, name string
			series
			bounds []float64
		}{
			{"WGM", "WGM", m.wgm, column(bounds, func(b esp.Bounds) float64 { return b.WGM })},
			{"SGM", "SGM", m.sgm, column(bounds, func(b esp.Bounds) float64 { return b.SGM })},
			{"$d$^{2}", "squared distance", m.distance, column(bounds, func(b esp.Bounds) float64 { return b.SquaredDistance })},
		} {
			theorem := fmt.Sprint("Theorem ", problem.theorems[group])
			d.Caption += fmt.Sprintf(" %s has slope %s, and %s is %s times it.", measure.label,
				d.show(&panel, measure.label, group, measure.series, problem.name+", "+measure.name, -1), theorem, ratios(measure.bounds, measure.series))
			if group > 0 || problem.theorems[0] != problem.theorems[1] { // else WGM has the bound of SGM
				ceilings = append(ceilings, line(theorem+", "+measure.label, report.Bound, group, measure.x, measure.bounds))
			}
		}
		panel.Curves = append(panel.Curves, ceilings...)
		d.Panels = append(d.Panels, panel)
	}
	d.Caption += " In (b) the bound on SGM also bounds WGM. Theorem 1's bound on $d$^{2} has the factor 2 that the paper omits." + howToReadBounds
	return nil
}
