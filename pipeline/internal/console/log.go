package console

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
)

// Options say how a command speaks. The zero value is text for a person.
type Options struct {
	// JSON puts a [Summary] on standard output, in place of the text.
	JSON bool
	// Quiet leaves out all but errors, failed gates and that summary.
	Quiet bool
	// LogJSON makes each line of standard error a JSON object.
	LogJSON bool
}

// Configure must be called before anything is written.
func (c *Console) Configure(o Options) {
	if c.options = o; o.LogJSON {
		c.logger, c.terminal = slog.New(slog.NewJSONHandler(c.err, nil)), false
	}
}

// WantsSummary reports whether [Console.Summary] will be printed.
func (c *Console) WantsSummary() bool { return c.options.JSON }

// Notef writes a line to standard error, in place of any bar.
func (c *Console) Notef(format string, args ...any) { c.Note("", fmt.Sprintf(format, args...)) }

// Note is [Console.Notef] for a stage. A line that starts with "warning" is
// logged as one.
func (c *Console) Note(stage, line string) {
	if strings.HasPrefix(line, "warning") {
		c.log(slog.LevelWarn, stage, "warning", line)
	} else {
		c.Event(stage, "note", line)
	}
}

// Event tells of a step that programs know by name. The fields are keys and
// values in turn, and appear only in a structured log.
func (c *Console) Event(stage, event, message string, fields ...any) {
	c.log(slog.LevelInfo, stage, event, message, fields...)
}

// Mark is an event that only a structured log shows.
func (c *Console) Mark(stage, event string, fields ...any) {
	if c.logger != nil {
		c.Event(stage, event, event, fields...)
	}
}

// Trouble is an event that even a quiet command tells of.
func (c *Console) Trouble(stage, event, message string, fields ...any) {
	c.log(slog.LevelError, stage, event, message, fields...)
}

func (c *Console) log(level slog.Level, stage, event, message string, fields ...any) {
	switch {
	case c.parent != nil:
		if stage == "" {
			c.parent.log(level, stage, event, message, fields...)
		}
	case c.options.Quiet && level < slog.LevelError:
	case c.logger != nil:
		c.logger.Log(context.Background(), level, message, append([]any{"stage", stage, "event", event}, fields...)...)
	case level == slog.LevelError:
		c.write("", "ballast: "+message+"\n")
	case stage != "":
		c.write("", stage+": "+message+"\n")
	default:
		c.write("", message+"\n")
	}
}
