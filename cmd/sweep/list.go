package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/internal/kernel/spec"
	"github.com/blocksweep/blocksweep/kernels"
)

func kernelsCommand() *cli.Command {
	return &cli.Command{Name: "kernels", Usage: "list the built-in kernels and their parameters",
		Description: "Each parameter is shown as the flag that sets it.\n\n  sweep kernels\n  sweep --kernel moveout --set fold=32",
		Action:      refusingArguments(runListKernels)}
}

func devicesCommand() *cli.Command {
	return &cli.Command{Name: "devices", Usage: "list the GPUs",
		Description: "--device takes an index, or the start of a UUID.\n\n  sweep devices\n  sweep --kernel saxpy --device 0",
		Action:      refusingArguments(runListDevices)}
}

// printColumns prints lines whose tabs separate columns.
func printColumns(lines []string) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintln(w, strings.Join(lines, "\n")); err != nil {
		return blameMachine(err)
	}
	return blameMachine(w.Flush())
}

func runListKernels(*cli.Context) error {
	var lines []string
	for _, name := range kernels.Builtins() {
		spec, err := kernels.Builtin(name)
		if err != nil {
			return blameMachine(err)
		}
		lines = append(lines, spec.Name()+": "+spec.About())
		for _, p := range spec.Parameters() {
			lines = append(lines, fmt.Sprintf("  --set %s=%s\t%s", p.Name, p.Default, p.About))
		}
	}
	return printColumns(lines)
}

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name: "schema", Usage: "print the JSON Schema of a spec, for editors",
		Description: "Start a spec with `# yaml-language-server: $schema=sweep.schema.json`.\n\n  sweep schema >sweep.schema.json",
		Action:      refusingArguments(func(*cli.Context) error { return printText(spec.Schema) }),
	}
}
