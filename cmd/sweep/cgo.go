//go:build cgo

package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

var errNoGPU = bench.ErrNoGPU

func deviceLines(c *cli.Context) ([]string, error) {
	devices, err := bench.Devices(c.Context)
	lines := []string{"index\tname\tarch\tSMs\tmemory\tL2\tpeak GB/s\tdriver\tCUDA\tUUID"}
	for _, d := range devices {
		peak, driver := "-", "-"
		if d.PeakGBPerS != nil {
			peak = fmt.Sprintf("%.0f", *d.PeakGBPerS)
		}
		if d.DriverVersion != nil {
			driver = *d.DriverVersion
		}
		lines = append(lines, fmt.Sprintf("%d\t%s\t%s\t%d\t%s\t%s\t%s\t%s\t%s\t%s",
			d.Index, d.Name, d.Limits.Arch(), d.SMs, count.Bytes(d.MemoryBytes), count.Bytes(d.L2Bytes), peak, driver, d.CUDAVersion, d.UUID))
	}
	return lines, err
}
