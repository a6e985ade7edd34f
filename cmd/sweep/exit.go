package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/internal/blame"
)

const (
	exitKernelFailed = 1
	exitBadInput     = 2
	exitEnvironment  = 3
	exitRegression   = 4
	exitInterrupted  = 130
)

// regressionError is the error for results that are slower than their baseline.
type regressionError struct{ error }

func blameMachine(err error) error { return blame.On(blame.Machine, err) }
func blameKernel(err error) error  { return blame.On(blame.Kernel, err) }

func usageError(c *cli.Context, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, c.Command.HelpName)
}

const withoutGPU = `

These work without a GPU:
  sweep occupancy --gpu sm_90 --registers 40   calculate occupancy
  sweep report RUN                             redraw a saved run, such as results/examples/saxpy
  sweep choose RESULTS                         choose what to launch over many problems
  sweep compare OLD NEW                        find regressions between saved runs
  sweep history DIR                            draw trends over many of them
  sweep init FILE                              write a spec for a kernel of your own (not in a build without cgo)
  sweep kernels                                list the built-in kernels`

func exitCodeAndMessage(err error) (code int, message string) {
	party, message := blame.PartyOf(err), err.Error()
	switch _, slower := errors.AsType[regressionError](err); {
	case party == blame.Interrupt:
		return exitInterrupted, "interrupted"
	case slower:
		return exitRegression, message
	case errors.Is(err, errNoGPU) && !errors.Is(err, blame.ErrInput):
		message += withoutGPU
	}
	return map[blame.Party]int{blame.Input: exitBadInput, blame.Machine: exitEnvironment, blame.Kernel: exitKernelFailed}[party], message
}
