package cmdline

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// The scripts are static. The library's own would run the command line to complete it, which after a -- starts a sweep.
const bashCompletion = `_sweep() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} command=${COMP_WORDS[1]} flags= words=
    case $command in
%s    *) command= flags='%s' ;;
    esac
    case $command:$previous in
%s    *) if [[ $word == -* ]]; then words=$flags; elif ((COMP_CWORD == 1)); then words='%s'; fi ;;
    esac
    COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _sweep sweep
`

// Shells are those that CompletionScript knows.
var Shells = []string{"bash", "zsh", "fish"}

// CompletionWords is the words that may follow a flag of a command, or the command itself.
type CompletionWords struct {
	Command, AfterWord string
	Words              []string
}

func flagNames(flags []cli.Flag) string {
	names := lists.Map(flags, func(flag cli.Flag) string { return "--" + flag.Names()[0] })
	return strings.Join(lists.SortedDistinct(append(names, "--help")), " ")
}

// CompletionScript completes the commands, their flags, and the choices.
func CompletionScript(app *cli.App, shell string, list []CompletionWords) string {
	if shell == "fish" {
		return fishScript(app, list)
	}
	var flags, values strings.Builder
	for _, command := range app.Commands {
		fmt.Fprintf(&flags, "    %s) flags='%s' ;;\n", command.Name, flagNames(command.Flags))
	}
	for _, c := range list {
		fmt.Fprintf(&values, "    %s:%s) words='%s' ;;\n", c.Command, c.AfterWord, strings.Join(c.Words, " "))
	}
	script := fmt.Sprintf(bashCompletion, &flags, flagNames(app.Flags), &values, strings.Join(CommandNames(app), " "))
	if shell == "zsh" {
		return "autoload -Uz compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n" + script
	}
	return script
}

func fishScript(app *cli.App, list []CompletionWords) string {
	script, _ := app.ToFishCompletion() // its template is well formed
	// The library offers no files after a flag, and most of sweep's take one.
	script = strings.ReplaceAll(script, "' -f -l ", "' -l ")
	for _, c := range list {
		condition, after := "__fish_seen_subcommand_from "+c.Command, "-f"
		if c.Command == "" {
			condition = "__fish_sweep_no_subcommand"
		}
		if flag, isFlag := strings.CutPrefix(c.AfterWord, "--"); isFlag {
			after = "-r -l " + flag
		}
		script += fmt.Sprintf("complete -c sweep -n '%s' %s -a '%s'\n", condition, after, strings.Join(c.Words, " "))
	}
	return script
}
