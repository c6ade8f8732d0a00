package esp

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"ballast/analyze"
	"ballast/datasets"
	"ballast/train/saddle"
)

func TestAverageBoundsMatchTheReference(t *testing.T) {
	var file struct {
		Bounds struct {
			Case struct {
				Inputs, Expect map[string]float64
			} `json:"proposition2_theorem4"`
		}
	}
	data, err := os.ReadFile("../../train/internal/reference/testdata/saddle.json")
	if err != nil {
		t.Fatal(err)
	}
	if err = json.Unmarshal(data, &file); err != nil {
		t.Fatal(err)
	}
	in, want := file.Bounds.Case.Inputs, file.Bounds.Case.Expect
	var transitions [][][]float64
	var rewards [][]float64
	for range int(in["S"]) {
		even := []float64{0.25, 0.25, 0.25, 0.25}
		transitions, rewards = append(transitions, [][]float64{even, even}), append(rewards, []float64{0, 1})
	}
	problem, _, err := saddle.NewAverageReward(transitions, rewards, in["tau"], in["t"])
	if err != nil {
		t.Fatal(err)
	}
	n := int(in["n"])
	p, weights := process{in["S"], in["S"] * in["A"], problem.Tau, problem.Box, 1}, problem.Weights(n)
	for name, got := range map[string]float64{
		"alpha_x": weights.X, "alpha_y": weights.Y, "R": p.penalty(weights), "wgm": p.wgm(n, weights), "wgm_sharp": p.sharpWGM(n, weights),
	} {
		if !(math.Abs(got/want[name]-1) <= 1e-10) {
			t.Errorf("%s = %v, want %v", name, got, want[name])
		}
	}
}

func studyAverage(t *testing.T, name string, weight float64, steps int) (*saddle.Result, *Results) {
	t.Helper()
	model, err := datasets.LoadModel(name)
	if err != nil {
		t.Fatal(err)
	}
	table, o, neighbours := datasets.Simulate(model, 20, steps/20, 1), saddle.DefaultOptions("average-reward"), datasets.DefaultNeighbourOptions()
	o.Weight, neighbours.Count = weight, 3
	samples, err := saddle.BuildSamples(table, o, neighbours)
	if err != nil {
		t.Fatal(err)
	}
	training, err := saddle.Fit(t.Context(), table, samples, o)
	if err != nil {
		t.Fatal(err)
	}
	options := analyze.DefaultOptions()
	options.Truth, options.Datasets = name, 20
	results, err := Evaluate(t.Context(), Input{Table: table, Training: training}, options)
	if err != nil {
		t.Fatal(err)
	}
	return training, results
}

func TestAverageBoundsHoldAtAnyWeight(t *testing.T) {
	for _, name := range []string{"machine", "noisy", "forest"} {
		for _, weight := range []float64{0.01, 1, 10} {
			_, r := studyAverage(t, name, weight, 6000)
			for i, point := range r.Study {
				loss := r.AverageReward.Losses[i]
				if *point.WGM.Value > *point.WGMBound || *point.SGM.Value > *point.SGMBound || (loss.Bound == nil) != (name == "forest") ||
					loss.Bound != nil && *loss.Regularised.Value > *loss.Bound {
					t.Errorf("%s, weight %v, n = %d: a bound fails", name, weight, point.N)
				}
			}
			if sharp := r.Quantities["policy_loss_bound_sharp"].Value; sharp != nil && *sharp < *r.Quantities["true_policy_loss"].Value {
				t.Errorf("%s, weight %v: the sharp bound fails", name, weight)
			}
		}
	}
}

// The rate shows once the weights are small beside the rewards.
func TestAverageSGMFallsAsTheRootOfN(t *testing.T) {
	for _, name := range []string{"machine", "random", "noisy"} {
		training, _ := studyAverage(t, name, 1, 20000)
		model, _ := datasets.LoadModel(name)
		truth, err := training.Problem.Population(model)
		if err != nil {
			t.Fatal(err)
		}
		sizes := []int{1e4, 1e5, 1e6, 1e7}
		var sgm []analyze.Quantity
		for _, n := range sizes {
			m, err := Measure(t.Context(), training.Problem, truth, n, training.Problem.Weights(n), 40, 1)
			if err != nil {
				t.Fatal(err)
			}
			sgm = append(sgm, m.SGM)
		}
		slope := *sizeSlope(sizes, sgm).Value
		if t.Log(name, slope); math.Abs(slope+0.5) > 0.1 {
			t.Errorf("%s: slope %v", name, slope)
		}
	}
}
