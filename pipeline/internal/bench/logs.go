//go:build unix

package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strconv"

	"ballast/datasets/store"
)

const actions = 4

// writeLog writes episodes of 200 steps with independent states, uniform over
// so many labels or else standard normal in so many features.
func (s *sitting) writeLog(rows, states, features int) (path string) {
	path = filepath.Join(s.dir, "log.csv")
	random := rand.New(rand.NewPCG(1, 1))
	check(store.WriteFile(path, func(w io.Writer) error {
		line := []byte("episode,step,action,reward")
		if states > 0 {
			line = append(line, ",state"...)
		}
		for j := range features {
			line = fmt.Appendf(line, ",obs_%d", j)
		}
		// An episode's last row only gives the final state.
		for i := range rows + rows/200 + 1 {
			if _, err := w.Write(append(line, '\n')); err != nil {
				return err
			}
			line = fmt.Appendf(line[:0], "%d,%d,%d,", i/201, i%201, random.IntN(actions))
			line = strconv.AppendFloat(line, random.Float64(), 'f', 6, 64)
			if states > 0 {
				line = strconv.AppendInt(append(line, ','), int64(random.IntN(states)), 10)
			}
			for range features {
				line = strconv.AppendFloat(append(line, ','), random.NormFloat64(), 'f', 6, 64)
			}
		}
		return nil
	}))
	return path
}
