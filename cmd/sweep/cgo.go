//go:build cgo

package main

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

var errNoGPU = bench.ErrNoGPU

func runListDevices(c *cli.Context) error {
	devices, err := bench.Devices(c.Context)
	if err != nil {
		return blameMachine(err)
	}
	lines := []string{"index\tname\tarch\tSMs\tmemory\tL2\tpeak GB/s\tdriver\tCUDA\tUUID"}
	for _, d := range devices {
		peak, driver := "-", *cmp.Or(d.DriverVersion, new("-"))
		if d.PeakGBPerS != nil {
			peak = fmt.Sprintf("%.0f", *d.PeakGBPerS)
		}
		lines = append(lines, fmt.Sprintf("%d\t%s\t%s\t%d\t%s\t%s\t%s\t%s\t%s\t%s",
			d.Index, d.Name, d.Limits.Arch(), d.SMs, count.Bytes(d.MemoryBytes), count.Bytes(d.L2Bytes), peak, driver, d.CUDAVersion, d.UUID))
	}
	return printColumns(lines)
}
