package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/kernels"
)

func kernelsCommand() *cli.Command {
	return &cli.Command{Name: "kernels", Usage: "list the built-in kernels and their parameters", Action: listing(kernelLines)}
}

func devicesCommand() *cli.Command {
	return &cli.Command{Name: "devices", Usage: "list the GPUs", Action: listing(deviceLines)}
}

// listing prints lines whose tabs separate columns.
func listing(lines func(*cli.Context) ([]string, error)) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := refuseArguments(c); err != nil {
			return err
		}
		text, err := lines(c)
		if err != nil {
			return environment(err)
		}
		w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		if _, err := fmt.Fprintln(w, strings.Join(text, "\n")); err != nil {
			return environment(err)
		}
		return environment(w.Flush())
	}
}

func kernelLines(*cli.Context) ([]string, error) {
	specs, err := kernels.Builtins()
	var lines []string
	for _, spec := range specs {
		lines = append(lines, spec.Name()+": "+spec.About())
		for _, p := range spec.Parameters() {
			lines = append(lines, fmt.Sprintf("  --set %s=%s\t%s", p.Name, p.Default, p.About))
		}
	}
	return lines, err
}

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
