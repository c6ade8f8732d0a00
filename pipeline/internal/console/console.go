// Package console is what a command says to the person or scheduler running it:
// results on standard output, and everything else on standard error.
package console

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"ballast/datasets"
)

// Console writes to the two streams. Its methods may be called concurrently.
type Console struct {
	// Out is standard output.
	Out io.Writer
	// Summary is filled in by the command's own goroutine.
	Summary Summary

	options  Options
	logger   *slog.Logger
	err      io.Writer
	terminal bool
	mutex    sync.Mutex
	barWidth int // of the bar now on the terminal's last line
	// parent and label are those of [Console.Within].
	parent *Console
	label  string
}

// New returns a console that draws progress as a bar if stderr is a terminal.
func New(stdout, stderr io.Writer) *Console {
	file, isFile := stderr.(*os.File)
	return &Console{Out: stdout, Summary: newSummary(), err: stderr, terminal: isFile && term.IsTerminal(int(file.Fd()))}
}

// Within returns a console for one of many runs. It has its own summary, prints
// no result, and passes on only progress, trouble and notes about the folder.
func (c *Console) Within(label string) *Console {
	return &Console{Out: io.Discard, Summary: newSummary(), parent: c, label: label}
}

// Print writes lines of the result, unless the command is quiet or prints JSON.
func (c *Console) Print(lines ...string) error {
	if c.options.JSON || c.options.Quiet {
		return nil
	}
	_, err := io.WriteString(c.Out, strings.Join(lines, "\n")+"\n")
	return err
}

// write erases the bar, and writes a line and then a new bar. A failure to
// write progress is no reason to stop the work.
func (c *Console) write(bar, line string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	erase := ""
	if c.barWidth > 0 {
		erase = "\r" + strings.Repeat(" ", c.barWidth) + "\r"
	}
	c.barWidth = len(bar)
	_, _ = io.WriteString(c.err, erase+line+bar)
}

// Progress returns a callback for a piece of work, whose calls must not overlap.
// Quick work shows nothing. The next note takes the bar away.
func (c *Console) Progress(label string) func(done, total int64) {
	if c.parent != nil {
		label, _, _ = strings.Cut(c.label, " (") // a bar must fit on its line
		return c.parent.Progress(label)
	}
	started := time.Now()
	shownAt, shownShare := started, 0.0
	return func(done, total int64) {
		if total <= 0 || c.options.Quiet {
			return
		}
		share, now := min(max(float64(done)/float64(total), 0), 1), time.Now()
		if share < shownShare { // another pass has begun
			started, shownShare = now, 0
		}
		due := now.Sub(shownAt) >= 100*time.Millisecond
		if c.logger != nil { // a program can take more lines, and likes to see the end
			due = now.Sub(shownAt) >= 5*time.Second || share >= shownShare+0.2 || share == 1 && shownShare < 1
		} else if !c.terminal {
			due = now.Sub(shownAt) >= 5*time.Second && share >= shownShare+0.2 && share < 1
		}
		if !due {
			return
		}
		shownAt, shownShare = now, share
		status := fmt.Sprintf("%d%%", int(100*share))
		if share >= 0.02 && share < 1 {
			left := time.Duration(float64(now.Sub(started)) * (1 - share) / share)
			status += fmt.Sprintf(", about %v left", max(left.Round(time.Second), time.Second))
		}
		if c.terminal {
			const cells = 24
			c.write(fmt.Sprintf("%s [%-*s] %s", label, cells, strings.Repeat("=", int(cells*share)), status), "")
		} else {
			c.Event(label, "progress", status, "done", done, "total", total)
		}
	}
}

// WarningLines returns one line for each warning.
func WarningLines(warnings []datasets.Warning) []string {
	lines := make([]string, len(warnings))
	for i, warning := range warnings {
		lines[i] = fmt.Sprintf("warning (%s): %s", warning.Code, warning.Message)
	}
	return lines
}
