package sgda

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"ballast/train/internal/brm/brmtest"
	"ballast/train/internal/kernel"
)

func adamJob(p brmtest.Problem, random *rand.Rand) *Job {
	job := testJob(p, random)
	job.Adam = &Adam{Beta1: 0.9, Beta2: 0.99, EpsilonW: 1e-4, EpsilonV: 3e-4}
	return job
}

func TestTeamsMatchPlainAdam(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, p brmtest.Problem, kernels *kernel.Set, random *rand.Rand) {
		job, runs := adamJob(p, random), testRuns(random)
		team := NewTeam(job, runs, kernels)
		team.Advance(0, testSteps)
		if distance := team.Distances(team.Point(0))[1]; distance != (Distance{}) {
			t.Errorf("a row replaced by itself gives distance %v", distance)
		}
		for _, i := range []int{0, 2, 9} {
			if off := Between(team.Point(i), PlainAdam(job, runs[i], testSteps)); !(off.W+off.V <= 1e-10) {
				t.Fatalf("run %d is %v from plain Adam", i, off)
			}
		}
	})
}

func TestAdamGoesOnInAnotherTeam(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, p brmtest.Problem, kernels *kernel.Set, random *rand.Rand) {
		job, runs := adamJob(p, random), testRuns(random)
		together, alone := NewTeam(job, runs, kernels), NewTeam(job, runs[9:10], kernels)
		together.Advance(0, 4)
		alone.Restore(0, together.Point(9), together.Hits()[9])
		alone.RestoreMoments(0, together.Moments(9))
		together.Advance(4, 8)
		alone.Advance(4, 8)
		if !reflect.DeepEqual(alone.Point(0), together.Point(9)) {
			t.Error("the run differs after it was moved")
		}
	})
}

// With the corrections for its start, Adam's first step is size·g/(|g| + ε).
func TestAdamsFirstStepFollowsTheSignOfTheGradient(t *testing.T) {
	for _, p := range brmtest.Problems(4, testRows) {
		job := &Job{
			Objective: p.Objective, Rows: p.Rows, Start: p.Point, Batch: len(p.Rows), DualRatio: 3, Schedule: Schedule{C1: 0.1, C2: 1},
			Adam:      &Adam{Beta1: 0.9, Beta2: 0.999, EpsilonW: 0.01, EpsilonV: 0.01},
			NewStream: func() Stream { return NewStream("reshuffle", len(p.Rows), 1, 0) },
		}
		risk := p.On(p.Rows, nil)
		job.RowWeight = float64(len(p.Rows)) / float64(risk.Count)
		gradient, got := risk.Gradient(p.Point), PlainAdam(job, Run{}, 1)
		before, after := slices.Concat(p.Point.W, p.Point.V), slices.Concat(got.W, got.V)
		for i, g := range slices.Concat(gradient.W, gradient.V) {
			size := 0.3
			if i < len(gradient.W) {
				size = -0.1
			}
			if want := size * g / (math.Abs(g) + 0.01); !(math.Abs(after[i]-before[i]-want) <= 1e-10) {
				t.Fatalf("%s: parameter %d moved by %g, want %g", p.Name, i, after[i]-before[i], want)
			}
		}
	}
}
