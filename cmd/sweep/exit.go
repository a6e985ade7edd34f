package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/internal/blame"
)

var exitCodes = map[blame.Cause]int{blame.Kernel: 1, blame.Input: 2, blame.Machine: 3, blame.Regression: 4, blame.Interrupt: 130}

func blameMachine(err error) error { return blame.On(blame.Machine, err) }
func blameKernel(err error) error  { return blame.On(blame.Kernel, err) }

func usageError(c *cli.Context, message string) error {
	return fmt.Errorf("%s; see `%s --help`", message, c.Command.HelpName)
}

const noGPUHint = `

These work without a GPU:
  sweep occupancy --gpu sm_90 --registers 40   calculate occupancy
  sweep report RUN                             redraw a saved run, such as results/examples/saxpy
  sweep choose RESULTS                         choose what to launch over many problems
  sweep compare OLD NEW                        find regressions between saved runs
  sweep history DIR                            draw trends over many of them
  sweep init FILE                              write a spec for a kernel of your own (not in a build without cgo)
  sweep kernels                                list the built-in kernels`

func errorMessage(err error) string {
	switch {
	case blame.CauseOf(err) == blame.Interrupt:
		return "interrupted"
	case errors.Is(err, errNoGPU) && !errors.Is(err, blame.ErrInput):
		return err.Error() + noGPUHint
	}
	return err.Error()
}
