// Package cmdline adds what the flag parser lacks: forgiving arguments, static completion scripts and a progress bar.
package cmdline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

// NormalizeArgs does what the parser cannot. It moves a command's flags ahead of its arguments, splits -Ifolder and -DNAME
// as a compiler does, and refuses a mistyped flag or one that has lost its value.
func NormalizeArgs(app *cli.App, args []string) ([]string, error) {
	start, known, help := 1, append(slices.Clone(app.Flags), cli.VersionFlag), app.Name
	if len(args) > 1 && app.Command(args[1]) != nil {
		start, known, help = 2, app.Command(args[1]).Flags, help+" "+args[1]
	}
	known = append(slices.Clone(known), cli.HelpFlag)
	flags, rest := slices.Clone(args[:start]), []string{"--"}
	seen := map[cli.Flag]bool{}
	for i := start; i < len(args); i++ {
		arg := args[i]
		flag := flagNamed(known, arg)
		_, isSwitch := flag.(*cli.BoolFlag)
		switch {
		case arg == "--":
			return slices.Concat(flags, rest, args[i+1:]), nil
		case !isFlag(arg) && start == 1: // a mistyped command, whose flags are not these
			return append(flags, args[i:]...), nil
		case !isFlag(arg) && args[1] == "profile": // a program, whose flags are its own
			return slices.Concat(flags, rest, args[i:]), nil
		case !isFlag(arg):
			rest = append(rest, arg)
		case flag == nil && (arg[1] == 'I' || arg[1] == 'D') && flagNamed(known, arg[:2]) != nil:
			flags = append(flags, arg[:2], arg[2:])
		case flag == nil:
			return nil, fmt.Errorf("%s; see `%s --help`", unknownFlagMessage(app, known, arg), help)
		case flag == cli.HelpFlag: // the parser would take an argument beside it for a topic
			return append(flags[:start], arg), nil
		case isSwitch:
			flags = append(flags, arg)
		default:
			name, value, joined := strings.Cut(arg, "=")
			if !joined && i+1 < len(args) {
				value, i = args[i+1], i+1
			}
			if err := checkFlagValue(flag, value, seen[flag], known); err != nil {
				return nil, fmt.Errorf("%s %w; see `%s --help`", name, err, help)
			}
			flags, seen[flag] = append(flags, name, expandTilde(value)), true
		}
	}
	if len(rest) == 1 {
		return flags, nil
	}
	return append(flags, rest...), nil
}

func checkFlagValue(flag cli.Flag, value string, again bool, known []cli.Flag) error {
	_, repeats := flag.(*cli.StringSliceFlag)
	switch name := flag.Names()[0]; {
	case value == "": // most likely a variable that is not set
		return errors.New("needs a value")
	case strings.HasPrefix(value, "--") && flagNamed(known, value) != nil && name != "compiler-option":
		return fmt.Errorf("needs a value before %s", value)
	// Of other flags the last wins, but these look as if they would add up.
	case again && !repeats && slices.Contains([]string{"kernel", "blocks", "registers", "chart"}, name):
		return errors.New("is given twice; a list is written with commas, and several kernels in a suite")
	}
	return nil
}

// expandTilde expands the ~ of --out=~/runs, which a shell leaves alone.
func expandTilde(value string) string {
	home, err := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(value, "~/"); ok && err == nil {
		return filepath.Join(home, rest)
	}
	return value
}

// isFlag also knows the dashes that a word processor makes of --.
func isFlag(arg string) bool { return arg != "-" && strings.TrimLeft(arg, "-–—") != arg }

func flagNamed(flags []cli.Flag, arg string) cli.Flag {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "-"), "=")
	return lists.Find(flags, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
}

func unknownFlagMessage(app *cli.App, known []cli.Flag, arg string) string {
	typed, _, _ := strings.Cut(arg, "=")
	var owners []string
	for _, command := range append([]*cli.Command{{Name: "--kernel", Flags: app.Flags}}, app.Commands...) {
		if flagNamed(command.Flags, typed) != nil {
			owners = append(owners, "`sweep "+command.Name+"`")
		}
	}
	if owners != nil {
		return fmt.Sprintf("%s is a flag of %s, and not of this command", typed, strings.Join(owners, ", "))
	}
	names := lists.Map(known, func(flag cli.Flag) string { return flag.Names()[0] })
	if nearest := suggest.Nearest(strings.TrimLeft(typed, "-–—"), names); nearest != "" {
		return fmt.Sprintf("unknown flag %s (did you mean --%s?)", typed, nearest)
	}
	return "unknown flag " + typed
}

// CommandNames lists the subcommands.
func CommandNames(app *cli.App) []string {
	return lists.Map(app.Commands, func(command *cli.Command) string { return command.Name })
}
