package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/launchfile"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
)

var choiceFormats = []string{"text", "header", "json", "markdown", "html"}

func chooseCommand() *cli.Command {
	return &cli.Command{
		Name: "choose", Usage: "choose what to launch over many problems and GPUs, and write it as a header (no GPU needed)", ArgsUsage: "RESULTS...",
		Description: `RESULTS are runs, suites, shards or profiles, or folders that hold them. For each kernel it gives the configuration
whose worst loss is least, and if that is too much, a table by GPU and problem. Two kernels are compared best against best.

  sweep choose tonight
  sweep choose --format header tonight >launch.h`,
		Flags: []cli.Flag{
			valueFlag("within", "make a table if one configuration loses more than this `PERCENT` somewhere", "3%"),
			listFlag("kernel", "choose only for the kernel of this `NAME`; may be repeated"),
			valueFlag("current", "state the gain against this `BLOCK`, such as 256 or 16x16", "each run's own"),
			valueFlag("out", "write the charts, the header and the reports into `DIR`", "the last RESULTS/"+store.ChoiceFolder),
			formatFlag(choiceFormats), chartFlag(),
		},
		Action: runChoose,
	}
}

func runChoose(c *cli.Context) error {
	if c.NArg() == 0 {
		return usageError(c, "name some results, as in `sweep choose tonight`")
	}
	flags := flagReader{c: c}
	format, formats := flags.outputFormat(choiceFormats), flags.chartFormats()
	options := choose.Options{Kernels: c.StringSlice("kernel"), MaxLossPct: flags.percent("within"), CurrentBlock: flags.blockShape("current")}
	if flags.err != nil {
		return flags.err
	}
	a, err := choose.Load(options, c.Args().Slice()...)
	if err == nil {
		err = checkHasChoices(a, options)
	}
	if err != nil {
		return err
	}
	file := launchfile.New(a)
	views := store.ChoiceViews(a, file.WriteHeader, file.WriteJSON)
	printErr := store.PrintView(os.Stdout, views, format)
	if format == "header" || format == "json" { // which nobody reads as they read the text
		for _, warning := range slices.Concat(a.LeftOutNotes, kernelWarnings(a), file.Warnings()) {
			printNote("warning: " + warning)
		}
	}
	var saveErr error
	// An export to stdout leaves the folder alone.
	if dir := choiceFolder(c); dir != "" && (!c.IsSet("format") || c.IsSet("out") || c.IsSet("chart")) {
		if saveErr = store.SaveChoice(dir, a, views, formats); saveErr == nil {
			printNote("Saved launch.h, choice.json, report.html and the charts in " + dir)
		} else if !c.IsSet("out") && !c.IsSet("chart") { // as in a read-only archive
			printNote("warning: no chart is saved: " + saveErr.Error())
			saveErr = nil
		}
	}
	return cmp.Or(saveErr, printErr, checkAnswerComplete(a))
}

func checkHasChoices(a *choose.Answer, options choose.Options) error {
	if len(a.Kernels) == 0 {
		return fmt.Errorf("there is no sweep of block sizes to choose from; measure some, or name other results. %s", strings.Join(a.LeftOutNotes, " "))
	}
	hasCurrent := func(k *choose.Kernel) bool {
		return slices.ContainsFunc(k.Problems, func(p *choose.Problem) bool { return p.Current != nil })
	}
	if options.CurrentBlock != (results.Dim{}) && !slices.ContainsFunc(a.Kernels, hasCurrent) {
		return fmt.Errorf("--current: no sweep has block %s; name one that was measured", options.CurrentBlock)
	}
	return nil
}

func kernelWarnings(a *choose.Answer) (warnings []string) {
	for _, k := range a.Kernels {
		for _, warning := range k.Warnings {
			warnings = append(warnings, k.Name+": "+warning)
		}
	}
	return warnings
}

// choiceFolder is empty if the last results are a file, and no other folder is named.
func choiceFolder(c *cli.Context) string {
	last := c.Args().Get(c.NArg() - 1)
	if info, err := os.Stat(last); c.String("out") != "" || err != nil || !info.IsDir() {
		return c.String("out")
	}
	return filepath.Join(last, store.ChoiceFolder)
}

func checkAnswerComplete(a *choose.Answer) error {
	if a.LacksShard {
		return blameKernel(errors.New("a shard is missing, so the answer covers only the rest; run what is missing, or name its folder too"))
	}
	for _, k := range a.Kernels {
		if len(k.UntimedProblems) > 0 {
			return blameKernel(fmt.Errorf("nothing can be chosen for %s on %s, where no configuration has a time; see that sweep's report", k.Name, k.UntimedProblems[0]))
		}
	}
	return nil
}
