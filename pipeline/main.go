// Package pipeline is the ballast command: it reads the configuration, runs the
// stages and records how each result was made. Programs that want the stages
// themselves import ingest, datasets, train, analyze and report.
package pipeline

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"ballast/datasets"
	"ballast/pipeline/internal/commands"
	"ballast/pipeline/internal/console"
)

const (
	exitDone     = 0
	exitFailed   = 1
	exitBadInput = 2
)

// Main runs the command line args, given without the program's name, and
// returns the exit status: 0 done, 1 the work failed, 2 bad input or usage.
//
// It acts for the whole process: it handles SIGINT and SIGTERM while it runs,
// reads [os.Stdin] for the log "-", and tunes the garbage collector for large
// logs. Calls must not overlap.
func Main(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	terminal := console.New(stdout, stderr)
	return exitStatus(terminal, func() error { return commands.Run(ctx, args, terminal) })
}

// exitStatus does the work and tells the user of any failure, a panic included.
func exitStatus(terminal *console.Console, work func() error) (status int) {
	defer func() {
		if cause := recover(); cause != nil {
			terminal.Notef("ballast: internal error: %v; this is a bug in Ballast, and GOTRACEBACK=all shows where", cause)
			if os.Getenv("GOTRACEBACK") == "all" {
				terminal.Notef("%s", debug.Stack())
			}
			status = exitFailed
		}
	}()
	err := work()
	switch _, badInput := errors.AsType[*datasets.InputError](err); {
	case err == nil:
		return exitDone
	case errors.Is(err, context.Canceled):
		terminal.Notef("ballast: interrupted; earlier results are as they were")
		return exitFailed
	case badInput:
		terminal.Notef("ballast: %v", err)
		return exitBadInput
	}
	terminal.Notef("ballast: %v", err)
	return exitFailed
}
