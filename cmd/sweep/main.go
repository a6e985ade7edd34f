// Command sweep finds the fastest block size for a CUDA kernel on this GPU.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/cmdline"
	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/scratch"
	"github.com/blocksweep/blocksweep/internal/version"
)

func main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	scratch.RemoveAbandoned()
	app := newApp()
	args, err := cmdline.NormalizeArgs(app, os.Args)
	if err == nil {
		err = app.RunContext(ctx, args)
	}
	if err != nil {
		printNote("sweep: " + errorMessage(err))
		os.Exit(exitCodes[blame.CauseOf(err)])
	}
}

func newApp() *cli.App {
	app := &cli.App{
		Name:      "sweep",
		Usage:     "find the fastest block size for a CUDA kernel, and why",
		UsageText: "sweep --kernel NAME|FILE [options]\nsweep COMMAND [options]",
		Description: `Checks and times a kernel at many block sizes, with the total thread count fixed,
and runs experiments that show why the slower sizes are slower.
Counts may be written as 25600000, 25_600_000, 5000*5120, 2^26 or 1<<26.

  sweep profile -- ./app input.dat
  sweep --kernel saxpy --from 32 --to 1024 --step 64
  sweep --kernel add.cu
  sweep init model.cu --entry 'softmax<float>'
  sweep --kernel softmax.yaml --set rows=8192
  sweep --kernel blur.yaml --tune TILE=1,2,4 --tune registers=32,none --budget 30s
  sweep --kernel stencil --blocks 16x16,32x8
  sweep --kernel moveout --set jobs=8000 --set width=8192 --blocks 128,256,512
  sweep --kernel latency --vary grid --blocks 256
  sweep run nightly/suite.yaml --baseline baseline
  sweep choose --format header tonight >launch.h
  sweep occupancy --gpu "Quadro M5000" --registers 40`,
		Version: version.String(),
		Flags:   sweepFlags(),
		Action:  refusingArguments(runSweep),
		Commands: []*cli.Command{
			profileCommand(), initCommand(), runSuiteCommand(), reportCommand(), chooseCommand(), compareCommand(), acceptCommand(), historyCommand(), occupancyCommand(),
			kernelsCommand(), devicesCommand(), schemaCommand(), completionCommand(),
		},

		DisableSliceFlagSeparator: true,
		OnUsageError:              func(c *cli.Context, err error, _ bool) error { return usageError(c, err.Error()) },
		ExitErrHandler:            func(*cli.Context, error) {}, // main chooses the exit code
	}
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand, command.Before = app.OnUsageError, true, refuseFlagsBeforeCommand
	}
	return app
}
