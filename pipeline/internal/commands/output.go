package commands

import (
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"ballast/pipeline/internal/console"
)

func outputFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "json", Usage: "print the outcome as one JSON object, on failure too", DisableDefaultText: true},
		&cli.BoolFlag{Name: "quiet", Aliases: []string{"q"}, Usage: "say nothing but errors and failed gates", DisableDefaultText: true},
		&cli.StringFlag{Name: "log-format", Value: "text", Usage: "`FORMAT` of standard error: text or json"},
	}
}

// configureOutput reads the output flags ahead of the parser, so that they also
// govern how a mistake in the rest of the line is told.
func configureOutput(app *cli.App, args []string, terminal *console.Console) (err error) {
	var options console.Options
	var words []string
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if len(args[i]) < 2 || args[i][0] != '-' {
			words = append(words, args[i])
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if !hasValue && takesValue(app, name) && i+1 < len(args) && (name == sbatchFlag || !strings.HasPrefix(args[i+1], "--")) {
			i++
			value = args[i]
		}
		on, _ := strconv.ParseBool(value) // the parser refuses a bad one
		switch name {
		case "json":
			options.JSON = on || !hasValue
		case "quiet", "q":
			options.Quiet = on || !hasValue
		case "log-format":
			if options.LogJSON = value == "json"; !slices.Contains([]string{"text", "json"}, value) {
				err = usageError(nil, "--log-format cannot be %q: write text or json", value)
			}
		}
	}
	if len(words) > 0 && app.Command(words[0]) != nil {
		terminal.Summary.Command = app.Command(words[0]).Name
	}
	terminal.Configure(options)
	return err
}
