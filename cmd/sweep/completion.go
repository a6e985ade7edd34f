package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/cmdline"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print a script that completes commands, flags and kernels", ArgsUsage: "bash|zsh|fish",
		Description: "Add the line for your shell to its start-up file.\n\n  source <(sweep completion bash)\n  sweep completion fish | source",
		Action:      runCompletion,
	}
}

func runCompletion(c *cli.Context) error {
	shell := strings.ToLower(c.Args().First())
	if c.NArg() != 1 || !slices.Contains(cmdline.Shells, shell) {
		return usageError(c, "name one shell: bash, zsh or fish")
	}
	return printText(cmdline.CompletionScript(c.App, shell, completionWords(c.App)))
}

func completionWords(app *cli.App) (list []cmdline.CompletionWords) {
	add := func(command, after string, words ...string) {
		list = append(list, cmdline.CompletionWords{Command: command, AfterWord: after, Words: words})
	}
	add("", "--kernel", kernels.Builtins()...)
	add("", "--vary", lists.Map(results.Axes(), func(axis results.Axis) string { return string(axis) })...)
	add("", "--cache", "cold", "warm")
	add("", "--timing", "single", "batch")
	add("choose", "--format", choiceFormats...)
	add("run", "--device", "all")
	add("completion", "completion", cmdline.Shells...)
	add("report", "--format", suiteFormats...)
	add("compare", "--format", comparisonFormats...)
	add("history", "--format", historyFormats...)
	for _, command := range append([]*cli.Command{{Flags: app.Flags}}, app.Commands...) {
		if slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool { return flag.Names()[0] == "chart" }) {
			add(command.Name, "--chart", "svg", "pdf", "svg,pdf")
		}
	}
	return list
}
