package train

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"ballast/datasets"
)

// Shard is share number Index, from 1, of Count.
type Shard struct{ Index, Count int }

// RunShard trains one share of the runs into o.Scratch, where [Run] or [Fit]
// with the same arguments finds it. The result is the same, byte for byte,
// however the work was shared. No two processes may train one share at once.
func RunShard(ctx context.Context, t *datasets.Table, n *datasets.Neighbours, o Options, shard Shard) error {
	if o.Scratch == "" || shard.Index < 1 || shard.Index > shard.Count {
		return errors.New("a shard needs a scratch folder, and an index from 1 to the number of shards")
	}
	_, err := fitShare(ctx, t, n, o, &shard)
	return err
}

// worker finishes a part. It may save it on the way.
type worker func(ctx context.Context, p *part, saved *scratch, progress *meter) error

// complete fills in the outcomes of a shard's runs, or with none of all runs,
// taking up whatever the scratch folder holds.
func (r *Result) complete(ctx context.Context, o Options, shard *Shard, work worker) error {
	owner, from, to := "all", 0, len(r.Runs)
	if shard != nil {
		owner = fmt.Sprintf("%d-of-%d", shard.Index, shard.Count)
		from, to = (shard.Index-1)*len(r.Runs)/shard.Count, shard.Index*len(r.Runs)/shard.Count
	}
	saved, err := r.newScratch(o.Scratch, owner)
	if err != nil {
		return err
	}
	wanted := make([]bool, len(r.Runs))
	for run := from; run < to; run++ {
		wanted[run] = true
	}
	var pending []part
	var files []string // that each pending part supersedes
	finished, resumed := 0, 0
	for _, name := range saved.names(shard != nil) {
		found, ok := saved.load(name)
		if !ok {
			continue
		}
		p, count := r.claim(found, wanted)
		if count > 0 && p.Step == r.Options.Steps {
			r.adopt(p)
			finished += count
		} else if count > 0 {
			pending, files, resumed = append(pending, p), append(files, filepath.Join(o.Scratch, name)), resumed+count
		}
	}
	if o.Planned != nil && finished+resumed > 0 {
		o.Planned(fmt.Sprintf("of %d runs, %d are already finished and %d go on from a checkpoint", to-from, finished, resumed), nil)
	}
	pending = append(pending, r.unstarted(wanted)...)

	progress := newMeter(o.Progress)
	for _, p := range pending {
		progress.total += max(r.Options.Steps-p.Step, 1) * int64(len(p.Runs))
	}
	for i := range pending {
		if saved.last = ""; i < len(files) && shard != nil {
			saved.last = files[i]
		}
		p := &pending[i]
		if err = work(ctx, p, saved, progress); err == nil && (shard != nil || i < len(pending)-1) {
			err = saved.save(*p)
		}
		if err != nil {
			return err
		}
		r.adopt(*p)
	}
	return nil
}

// base returns the place of the base run that a run is coupled to.
func (r *Result) base(run int) int { return run - r.Runs[run].Neighbour + Base }

// claim returns those runs of a part that are still wanted, with their bases,
// and their number. They are then wanted no more.
func (r *Result) claim(p part, wanted []bool) (claimed part, count int) {
	needed := make(map[int]bool)
	for _, run := range p.Runs {
		if wanted[run] {
			needed[run], needed[r.base(run)], wanted[run] = true, true, false
			count++
		}
	}
	claimed.Step = p.Step
	for i, run := range p.Runs {
		if !needed[run] {
			continue
		}
		if claimed.Runs = append(claimed.Runs, run); p.Outcomes != nil {
			claimed.Outcomes = append(claimed.Outcomes, p.Outcomes[i])
		}
		if p.Moments != nil {
			claimed.Moments = append(claimed.Moments, p.Moments[i])
		}
	}
	if needed[0] {
		claimed.Path = p.Path
	}
	return claimed, count
}

// unstarted returns the runs that are still wanted, as parts at their start.
// The exact solver has no steps to stop between, so it gets a part a cohort.
func (r *Result) unstarted(wanted []bool) []part {
	var all part
	for run := range r.Runs {
		all.Runs = append(all.Runs, run)
	}
	rest, count := r.claim(all, wanted)
	if count == 0 {
		return nil
	}
	if r.Options.Solver != "exact" {
		return []part{rest}
	}
	var parts []part
	for _, runs := range r.byCohort(rest.Runs) {
		parts = append(parts, part{Runs: runs})
	}
	return parts
}

// byCohort splits a part's runs at each base run.
func (r *Result) byCohort(runs []int) (cohorts [][]int) {
	for len(runs) > 0 {
		end := 1 + slices.IndexFunc(runs[1:], func(run int) bool { return r.Runs[run].Neighbour == Base })
		if end == 0 {
			end = len(runs)
		}
		cohorts, runs = append(cohorts, runs[:end]), runs[end:]
	}
	return cohorts
}

// blankOutcomes returns the outcomes of runs that have not started.
func (r *Result) blankOutcomes(runs []int) []Outcome {
	outcomes := make([]Outcome, len(runs))
	for i, run := range runs {
		outcomes[i] = Outcome{Size: r.Runs[run].Size, Repeat: r.Runs[run].Repeat, Neighbour: r.Runs[run].Neighbour}
	}
	return outcomes
}

func (r *Result) adopt(p part) {
	for i, run := range p.Runs {
		r.Runs[run] = p.Outcomes[i]
	}
	if p.Runs[0] == 0 {
		r.Path = p.Path
	}
}
