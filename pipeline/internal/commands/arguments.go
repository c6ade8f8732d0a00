package commands

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ballast/datasets"
	"ballast/pipeline/internal/config"
)

// usageError is a mistake in the use of a command, or with nil of the program.
func usageError(command *cli.Command, format string, args ...any) *datasets.InputError {
	help := "ballast --help"
	if command != nil && command.Name != "ballast" {
		help = "ballast " + command.Name + " --help"
	}
	return &datasets.InputError{Problem: fmt.Sprintf(format, args...), Remedy: "see `" + help + "`"}
}

// arrange puts the command first, then its flags, then its arguments, because
// cli reads everything after an argument as another one.
func arrange(app *cli.App, args []string) ([]string, error) {
	var flags, flagNames, words []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			words = append(words, args[i+1:]...)
			break
		}
		if len(arg) < 2 || arg[0] != '-' {
			words = append(words, arg)
			continue
		}
		name, _, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		flags, flagNames = append(flags, arg), append(flagNames, name)
		if !hasValue && takesValue(app, name) {
			if i++; i == len(args) || strings.HasPrefix(args[i], "--") && name != sbatchFlag {
				return nil, usageError(nil, "%s needs a value", arg)
			}
			flags = append(flags, args[i])
		}
	}
	wantsHelp := slices.Contains(flagNames, "help") || slices.Contains(flagNames, "h")
	if len(words) > 0 && (words[0] == "help" || words[0] == "h") {
		wantsHelp, words = true, words[1:]
	}
	switch {
	case slices.Contains(flagNames, "version") || slices.Contains(flagNames, "v") && len(words) == 0:
		return []string{"--version"}, nil
	case len(words) == 0 && (wantsHelp || len(flags) == 0):
		return []string{"--help"}, nil
	case len(words) == 0:
		return nil, usageError(nil, "no command is given")
	}
	command, err := findCommand(app, words[0])
	if err != nil {
		return nil, err
	}
	if wantsHelp {
		return []string{command.Name, "--help"}, nil
	}
	return slices.Concat([]string{command.Name}, flags, []string{"--"}, words[1:]), checkFlags(command, flagNames)
}

func takesValue(app *cli.App, name string) bool {
	for _, command := range app.Commands {
		for _, flag := range command.Flags {
			if _, isSwitch := flag.(*cli.BoolFlag); !isSwitch && slices.Contains(flag.Names(), name) {
				return true
			}
		}
	}
	return false
}

func findCommand(app *cli.App, name string) (*cli.Command, error) {
	if command := app.Command(name); command != nil {
		return command, nil
	}
	var names []string
	for _, command := range app.Commands {
		names = append(names, command.Name)
	}
	fault := usageError(nil, "unknown command %q", name)
	if nearest := config.Nearest(name, names); nearest != "" {
		fault.Remedy = "did you mean " + nearest + "?"
	}
	return nil, fault
}

func checkFlags(command *cli.Command, given []string) error {
	var known []string
	for _, flag := range command.Flags {
		known = append(known, flag.Names()...)
	}
	for _, name := range given {
		if slices.Contains(known, name) {
			continue
		}
		fault := usageError(command, "%s has no flag --%s", command.Name, name)
		if nearest := config.Nearest(name, known); nearest != "" {
			fault.Remedy = "did you mean --" + nearest + "?"
		}
		return fault
	}
	return nil
}
