package train

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"ballast/datasets"
	"ballast/train/internal/brm"
	"ballast/train/internal/class"
	"ballast/train/internal/kernel"
	"ballast/train/internal/sgda"
)

const (
	// A team shares the work of loading a minibatch among at most this many blocks.
	maxTeamBlocks = 4
	// A team looks up, to report progress or stop, after about this much work.
	sliceWork = 20e6
)

// squad is a team, with the outcomes that it fills in.
type squad struct {
	sgda.Team
	outcomes []Outcome
	step     int64
	// lead is the squad that holds this cohort's base run, as its first.
	lead  *squad
	base  brm.Point
	probe *brm.Risk
}

// descend runs all cohorts from checkpoint to checkpoint.
func (r *Result) descend(ctx context.Context, objective *brm.Objective, n *datasets.Neighbours, cohorts []cohort, progress *meter) error {
	kernels := kernel.Best()
	r.Kernel, r.Checkpoints = kernels.Name, checkpoints(r.Options.Steps)
	squads := r.formSquads(objective, n, cohorts, kernels)
	progress.total = r.Options.Steps * int64(len(r.Runs))
	slice := max(1, int64(sliceWork/(float64(r.Options.Batch)*rowCost(objective, n.Training))))
	limit := r.valueLimit(objective.Table)

	for _, checkpoint := range r.Checkpoints {
		if err := advance(ctx, squads, checkpoint, slice, progress); err != nil {
			return err
		}
		if err := InParallel(ctx, len(squads), func(i int) error { return r.recordBase(squads[i], limit) }); err != nil {
			return err
		}
		if err := InParallel(ctx, len(squads), func(i int) error { return r.recordDistances(squads[i], limit) }); err != nil {
			return err
		}
		r.Path = append(r.Path, Point(squads[0].base))
	}
	for _, s := range squads {
		for i, hits := range s.Hits() {
			s.outcomes[i].Hits, s.outcomes[i].Final = hits, Point(s.Point(i))
		}
		s.Team = nil // its parameters may be most of the memory in use
	}
	return nil
}

// advance brings every squad to a step. The cores take slices of the squads in
// turn, so all finish together even when the cores differ in speed.
func advance(ctx context.Context, squads []*squad, target, slice int64, progress *meter) error {
	waiting := make(chan *squad, len(squads))
	for _, s := range squads {
		waiting <- s
	}
	return InParallel(ctx, runtime.GOMAXPROCS(0), func(int) error {
		for ctx.Err() == nil {
			select {
			case s := <-waiting:
				to := min(target, s.step+slice)
				s.Advance(s.step, to)
				progress.add((to - s.step) * int64(len(s.outcomes)))
				if s.step = to; to < target {
					waiting <- s
				}
			default:
				return nil // the other cores hold what is left
			}
		}
		return nil
	})
}

func (r *Result) recordBase(s *squad, limit float64) error {
	if s.lead != s {
		return nil
	}
	if s.base = s.Point(0); !(math.Sqrt(s.probe.MeanSquaredValue(s.base)) <= limit) {
		return r.diverged(s.step)
	}
	return nil
}

func (r *Result) recordDistances(s *squad, limit float64) error {
	base := s.lead.base
	size := math.Sqrt(class.Dot(base.W, base.W) + class.Dot(base.V, base.V))
	for i, distance := range s.Distances(base) {
		if !(distance.W+distance.V <= 1e3*(size+limit)) {
			return r.diverged(s.step)
		}
		outcome := &s.outcomes[i]
		outcome.DistanceW, outcome.DistanceV = append(outcome.DistanceW, distance.W), append(outcome.DistanceV, distance.V)
	}
	return nil
}

func (r *Result) formSquads(full *brm.Objective, n *datasets.Neighbours, cohorts []cohort, kernels *kernel.Set) []*squad {
	outcomes, teamSize := r.Runs, teamSize(cohorts, sgda.BlockSize(full), runtime.GOMAXPROCS(0))
	var squads []*squad
	for _, c := range cohorts {
		job := r.job(full, n, c.size, c.repeat)
		runs := []sgda.Run{{}}
		for _, neighbour := range c.neighbours {
			runs = append(runs, sgda.Run(neighbour))
		}
		first := len(squads)
		for members := range slices.Chunk(runs, teamSize) {
			s := &squad{Team: sgda.NewTeam(job, members, kernels), outcomes: outcomes[:len(members)]}
			squads, outcomes = append(squads, s), outcomes[len(members):]
			s.lead = squads[first]
		}
		squads[first].probe = job.Objective.On(brm.Spread(job.Rows, 200), nil)
	}
	return squads
}

// job returns what the runs of one size and repeat have in common.
func (r *Result) job(full *brm.Objective, n *datasets.Neighbours, size, repeat int) *sgda.Job {
	o, rows := r.Options, n.Training[:size]
	objective, scored := r.atSize(full, rows), 0
	for _, row := range rows {
		if objective.Scored(row) {
			scored++
		}
	}
	return &sgda.Job{
		Objective: objective, Rows: rows, Start: r.start(full, n.Training, repeat),
		Batch: o.Batch, Schedule: o.schedule(), DualRatio: o.DualRatio, RowWeight: float64(size) / float64(scored),
		NewStream: func() sgda.Stream { return sgda.NewStream(o.Sampling, size, o.Seed, repeat) },
	}
}

// teamSize returns the number of runs in a team. Large teams share more of their
// work, but only with more teams than cores can a fast core relieve a slow one.
func teamSize(cohorts []cohort, blockSize, cores int) int {
	if blockSize == 1 {
		return 1
	}
	blocks := 0
	for _, c := range cohorts {
		blocks += c.blocks(blockSize)
	}
	return blockSize * min(maxTeamBlocks, (blocks+cores)/(cores+1))
}

// valueLimit is ten times the largest Q that any policy could have. A run whose
// typical Q passes it has diverged.
func (r *Result) valueLimit(t *datasets.Table) float64 {
	o := r.Options
	reward := max(slices.Max(t.Reward), -slices.Min(t.Reward))
	return 10 * ((reward+o.Temperature*math.Log(float64(len(t.Actions)+1)))/(1-o.Discount) + math.Abs(*o.UnseenValue))
}

func (r *Result) diverged(step int64) error {
	o := r.Options
	remedy := fmt.Sprintf("take smaller steps (the first, train.c1/train.c2, was %.3g: lower train.c1, or leave both auto), "+
		"or raise train.dual_ratio above %.3g", o.C1/o.C2, o.DualRatio)
	if o.DualRatio < 4 {
		remedy = fmt.Sprintf("set train.dual_ratio to auto or to at least 4 (it was %.3g, and SGDA diverges when ζ lags behind Q); "+
			"if that is not enough, lower train.c1", o.DualRatio)
	}
	return fmt.Errorf("training diverged within %d of %d steps; %s", step, o.Steps, remedy)
}
