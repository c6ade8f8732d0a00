//go:build unix

package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"ballast/datasets/store"
)

// trajectoryRows make a log of 195 MB.
const trajectoryRows = 2_000_000

// ingesting times the whole ingest command, which also checks every cell and
// hashes the log and its outputs, beside peers that only convert the log.
func (s *sitting) ingesting() {
	log, out := filepath.Join(s.dir, "trajectories.csv"), filepath.Join(s.dir, "ingested")
	contenders := []string{"ballast"}
	if s.python != "" {
		contenders = append(contenders, "polars", "pyarrow")
		s.peer("wall", "ingest.py", "make", log, fmt.Sprint(trajectoryRows))
	} else {
		writeTrajectories(log, s.sized(trajectoryRows))
	}
	// Every contender writes a new file, and none pays to remove an old one.
	measure := func(name string) (used usage) {
		defer func() { check(os.RemoveAll(out)) }()
		if name == "ballast" {
			return s.stage(nil, "ingest", out, "logs="+log)
		}
		seconds, used := s.peer("wall", "ingest.py", name, log, out)
		used.seconds = seconds // without Python's start and imports
		return used
	}
	fastest, peak := map[string]float64{}, map[string]float64{}
	megabytes := settle(log)
	for range s.rounds {
		for _, name := range contenders {
			used := measure(name)
			fastest[name], peak[name] = max(fastest[name], megabytes/used.seconds), max(peak[name], used.megabytes)
		}
	}
	heading(fmt.Sprintf("A CSV log to an Arrow file of transitions, on %d cores", runtime.NumCPU()),
		"Tool", "Log, MB", "MB/s", "Over polars", "Peak memory, MB")
	report := func(name string, rate, peak float64, overPolars string) {
		row(name, fmt.Sprintf("%.0f", megabytes), fmt.Sprintf("%.0f", rate), overPolars, fmt.Sprintf("%.0f", peak))
	}
	for _, name := range contenders {
		report(name, fastest[name], peak[name], ratio("%.2fx", fastest[name], fastest["polars"]))
	}
	writeTrajectories(log, s.sized(10*trajectoryRows))
	megabytes = settle(log)
	used := measure("ballast")
	report("ballast", megabytes/used.seconds, used.megabytes, "–")
	check(os.Remove(log))
}

// settle waits until a file is on disk, so that writing it slows no contender,
// and returns its size in megabytes.
func settle(path string) float64 {
	file, err := os.Open(path)
	check(err)
	info, err := file.Stat()
	check(err)
	check(file.Sync())
	check(file.Close())
	return float64(info.Size()) / 1e6
}

// writeTrajectories writes a log like that of peers/ingest.py, in constant memory.
func writeTrajectories(path string, rows int) {
	random := rand.New(rand.NewPCG(1, 1))
	check(store.WriteFile(path, func(w io.Writer) error {
		line := []byte("episode,step,obs_0,obs_1,obs_2,obs_3,obs_4,obs_5,obs_6,obs_7,action,reward,done\n")
		_, err := w.Write(line)
		for i := 0; i < rows && err == nil; i++ {
			line = fmt.Appendf(line[:0], "%d,%d", i/200, i%200)
			for range 8 {
				line = appendMillionths(append(line, ','), random.NormFloat64())
			}
			line = appendMillionths(fmt.Appendf(line, ",%d,", random.IntN(actions)), random.Float64())
			_, err = w.Write(append(line, ',', byte('0'+i%200/199), '\n'))
		}
		return err
	}))
}

func appendMillionths(line []byte, x float64) []byte { return strconv.AppendFloat(line, x, 'f', 6, 64) }
