package stages

import (
	"os"
	"path/filepath"
	"runtime/debug"

	"ballast/datasets"
	"ballast/train"
	"ballast/train/saddle"
)

// loaded holds what is read at most once a process and shared by the stages.
type loaded struct {
	table      *datasets.Table
	neighbours *datasets.Neighbours
	training   *train.Result
	truth      *datasets.Model
	// samples and solutions stand for neighbours and training in a saddle point problem.
	samples   *datasets.Samples
	solutions *saddle.Result
}

func (r *Run) loadTable() (_ *datasets.Table, err error) {
	if r.table == nil {
		path := filepath.Join(r.outputs[Ingest].Dir, datasets.TransitionsFile)
		if paceCollector(path) {
			debug.FreeOSMemory() // what ingest held would otherwise stand beside the table
		}
		if r.table, err = datasets.ReadTable(path); err == nil {
			r.table.Reading, err = r.reading()
		}
	}
	return r.table, err
}

func (r *Run) loadNeighbours() (_ *datasets.Neighbours, err error) {
	if r.neighbours == nil {
		r.neighbours, err = datasets.ReadNeighbours(r.outputs[Neighbours].Dir)
	}
	return r.neighbours, err
}

func (r *Run) loadTraining() (_ *train.Result, err error) {
	if r.training == nil {
		r.training, err = train.Read(r.outputs[Train].Dir)
	}
	return r.training, err
}

func (r *Run) loadTruth() (_ *datasets.Model, err error) {
	if r.truth == nil {
		r.truth, err = datasets.LoadModel(r.Config.Analyze.Truth)
	}
	return r.truth, err
}

// paceCollector keeps garbage from growing as large as the data in the given
// files, as it would by default, and reports whether they are large enough for
// that to matter. The data hold few pointers, so collecting more often is cheap.
func paceCollector(paths ...string) bool {
	const garbage = 200 << 20
	var size int64
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	if size > garbage && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(int(max(100*garbage/size, 10)))
	}
	return size > garbage
}
