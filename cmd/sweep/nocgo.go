//go:build !cgo

package main

import (
	"errors"

	"github.com/urfave/cli/v2"
)

var errNoGPU = errors.New("this sweep was built with CGO_ENABLED=0, so it reaches no GPU and no compiler; to measure, build it on Linux with gcc")

func runSweep(*cli.Context) error       { return blameMachine(errNoGPU) }
func runSuite(*cli.Context) error       { return blameMachine(errNoGPU) }
func runProfile(*cli.Context) error     { return blameMachine(errNoGPU) }
func runInit(*cli.Context) error        { return blameMachine(errNoGPU) }
func runListDevices(*cli.Context) error { return blameMachine(errNoGPU) }
