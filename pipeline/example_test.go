package pipeline_test

import (
	"fmt"
	"os"
	"strings"

	"ballast/pipeline"
)

// Any command can run inside a program, which gets its output and exit status.
func ExampleMain() {
	var log strings.Builder
	status := pipeline.Main([]string{"simulate", "inventory", "--episodes", "2", "--horizon", "3"}, &log, os.Stderr)
	header, rows, _ := strings.Cut(log.String(), "\n")
	fmt.Println(header)
	fmt.Println(strings.Count(rows, "\n"), "rows; exit status", status)
	// Output:
	// episode,step,state,action,reward,next_state,terminal,truncated,propensity
	// 6 rows; exit status 0
}
