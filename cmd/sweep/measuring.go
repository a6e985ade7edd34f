package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/results"
)

// The flags of the commands that need cgo stand apart from their actions, so that every build has the same help.

func sweepFlags() []cli.Flag {
	return slices.Concat(
		[]cli.Flag{valueFlag("kernel", "a built-in's `NAME` (see sweep kernels), a .cu, .ptx, .cubin, .fatbin, .yaml or T1 .json file, or a capture's folder", "")},
		sourceFlags(),
		blockFlags(),
		[]cli.Flag{
			valueFlag("current", "the block `SIZE` in use: it is measured and marked, and the gain over it is the headline", "none; a capture's own"),
			valueFlag("source", "with a capture: compile this `FILE` in the place of its code", ""),
			listFlag("tune", "also try these values of a parameter, a define, a template argument, registers or entry: `NAME=1,2,4`"),
			valueFlag("budget", "with tuning: at most `N` configurations, or a time such as 90s; a larger space is searched", "60s"),
			valueFlag("compile-timeout", "with tuning: the longest `DURATION` of one compilation", "60s"),
			boolFlag("resume", "with tuning: go on from what --out already holds"),
			boolFlag("exact", "skip sizes that do not divide the threads"),
			boolFlag("no-guards", "leave out the guard zones around buffers, for compute-sanitizer"),
			&cli.StringFlag{Name: "vary", Value: string(results.VaryBlock), Usage: "the `AXIS`: block, or at one block size grid, occupancy or registers"},
			valueFlag("blocks-per-sm", "with --vary grid: up to `N` blocks an SM", "just over three waves"),
			valueFlag("registers", "with --vary registers: a `LIST` of caps", "24, 32, … below the kernel's own"),
			valueFlag("threads", "`N` threads in all", "the kernel's own"),
			listFlag("set", "set a kernel's parameter: `NAME=VALUE`"),
			&cli.StringFlag{Name: "cache", Value: string(results.Cold), Usage: "L2's `STATE` before each sample: cold or warm"},
			valueFlag("timing", "the `MODE`: single launches, or for a short kernel batch, back to back in a graph", "single"),
			boolFlag("energy", "also measure the joules of a launch and the watts, in a sustained run of each size"),
			boolFlag("counters", "add Nsight Compute's hardware counters for the best size and a few slower ones"),
			valueFlag("repeats", "exactly `N` samples of each size", "adaptive"),
			valueFlag("seed", "seed `N` for the inputs and the order of sizes", "1"),
			valueFlag("timeout", "the longest `DURATION` of one launch", "10s"),
			valueFlag("device", "the `GPU`, by index or UUID; see sweep devices", "0"),
			valueFlag("out", "write the results into `DIR`", "results/runs/<time>-<kernel>"),
			boolFlag("force", "replace a run that the folder already holds"),
			boolFlag("json", "print result.json instead of the table"),
			chartFlag(), baselineFlag(),
		},
		comparisonFlags())
}

func sourceFlags() []cli.Flag {
	return []cli.Flag{
		valueFlag("entry", "the `FUNCTION` in the file, such as add or 'ns::softmax<float>'", "the only one"),
		&cli.StringSliceFlag{Name: "include", Aliases: []string{"I"}, Usage: "look for headers in `DIR`", KeepSpace: true},
		&cli.StringSliceFlag{Name: "define", Aliases: []string{"D"}, Usage: "define a macro: `NAME=VALUE`; NAME=block compiles once for each size"},
		listFlag("compiler-option", "pass `OPTION` on, as in --compiler-option=--use_fast_math"),
		compilerFlag(),
	}
}

func compilerFlag() cli.Flag {
	return valueFlag("compiler", "the `PATH` of an nvcc, or nvrtc", "nvcc if there is one")
}

func baselineFlag() cli.Flag {
	return valueFlag("baseline", "compare with the results in `DIR`; a regression exits 4", "")
}

const defaultProblemSizes, defaultMaxCaptureBytes = 4, 8 << 30

func profileCommand() *cli.Command {
	return &cli.Command{
		Name: "profile", Usage: "rank an unmodified program's kernels, and find the launches worth changing", ArgsUsage: "-- PROGRAM [ARGUMENTS...]",
		Description: `Runs the program once to time its kernels, and again to save a launch of each that matters.
Those are replayed at other block sizes and grids. A faster launch becomes advice once more runs have proved
that the program gives the same results with it, and is faster.

  sweep profile -- ./app input.dat
  sweep profile --duration 30s -- python3 train.py`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "confirm", Value: true, Usage: "prove the faster launches in the program; --confirm=false lists them as not proved"},
			valueFlag("budget", "bound the whole profile to `DURATION`, give or take a run; the largest kernels go first", "30s and 20 runs of the program"),
			valueFlag("top", "sweep at most `N` kernels", "as many as it takes"),
			valueFlag("sizes", "replay a kernel at up to `N` of its problem sizes", "4"),
			valueFlag("match", "sweep the kernels whose names match `REGEX`, whatever their share or owner", "95% of the time in the program's own"),
			valueFlag("duration", "stop each run of the program after `DURATION`", "it runs to its end"),
			valueFlag("max-bytes", "save at most `N` bytes of GPU memory for a launch", "2^33"),
			valueFlag("out", "write the results into `DIR`", "results/runs/<time>-<program>"),
			valueFlag("label", "name this run `TEXT` in the report; no file holds the program's arguments", "the program's name"),
			boolFlag("keep-captures", "keep the saved launches, with the program's data, in the folder; --kernel takes them"),
			boolFlag("force", "replace a profile that the folder already holds"),
			chartFlag(),
		},
		Action: runProfile,
	}
}

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "write a commented spec from a kernel's signature (no GPU needed)",
		ArgsUsage: "FILE", Description: "FILE is a .cu, .ptx, .cubin or .fatbin, or a T1 .json to convert.\n\n  sweep init model.cu --entry 'softmax<float>'",
		Flags: append(sourceFlags(),
			valueFlag("out", "write the spec to `FILE`, or with - print it", "<kernel>.yaml"),
			boolFlag("force", "replace a file that exists")),
		Action: runInit,
	}
}

func runSuiteCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "sweep every kernel, problem size and range of a suite", ArgsUsage: "SUITE.yaml",
		Description: `A sweep that fails does not stop the rest. The least that a suite holds is
  kernels: [saxpy, softmax.yaml]

  sweep run nightly/suite.yaml --device all --out tonight --baseline baseline
  sweep run nightly/suite.yaml --shard 2/4 --out tonight/shard-2 --resume`,
		Flags: append([]cli.Flag{
			valueFlag("device", "the `GPU`, by index or UUID, or all to spread the sweeps over them", "0"),
			valueFlag("shard", "run part `I/N` of the sweeps, counted from 1", ""),
			valueFlag("out", "write the results into `DIR`", "results/runs/<time>-<suite>"),
			boolFlag("resume", "keep the sweeps that --out already holds, and run the rest"),
			boolFlag("force", "replace a suite that the folder already holds"),
			boolFlag("list", "check the suite and list its sweeps, with no GPU"),
			boolFlag("json", "print suite.json instead of the table"),
			compilerFlag(), chartFlag(), baselineFlag(),
		}, comparisonFlags()...),
		Action: runSuite,
	}
}
