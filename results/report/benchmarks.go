package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/printable"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/indented"
)

// Benchstat writes every sample in Go's benchmark format.
func Benchstat(w io.Writer, suite *results.Suite) error {
	out, gpu := bufio.NewWriter(w), ""
	for _, s := range suite.Sweeps {
		if s.Run == nil {
			continue
		}
		// Nothing else goes here, because benchstat compares only results whose configurations are equal.
		if gpu != s.Digest.GPU {
			gpu = s.Digest.GPU
			_, _ = fmt.Fprintf(out, "gpu: %s\n", printable.Text(strings.Join(strings.Fields(gpu), " "))) // Flush reports it
		}
		name := "BenchmarkSweep/kernel=" + benchmarkNamePart(s.Kernel)
		for _, setting := range strings.Fields(s.ProblemSize) {
			name += "/" + benchmarkNamePart(setting)
		}
		if s.BlockRangeName != "" {
			name += "/range=" + benchmarkNamePart(s.BlockRangeName)
		}
		for _, p := range s.Run.Points {
			for i := 0; p.Status == results.OK && !p.BrieflyTimed && i < len(p.Samples.TimeUS); i++ {
				_, _ = fmt.Fprintf(out, "%s/%s 1 %.1f ns/op\n", name, benchmarkPointKey(s.Run.Axis(), &p), 1000*p.Samples.TimeUS[i])
			}
		}
	}
	return out.Flush()
}

func benchmarkNamePart(text string) string {
	return printable.Text(strings.Join(strings.Fields(strings.ReplaceAll(text, "/", " ")), "_"))
}

func benchmarkPointKey(axis results.AxisInfo, p *results.Point) string {
	key, values := axis.BenchmarkKey(p), p.Tuned.Map()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		key += "/" + benchmarkNamePart(name+"="+values[name])
	}
	return key
}

type gitHubBenchmarkEntry struct {
	Name  string  `json:"name"`
	Unit  string  `json:"unit"`
	Value float64 `json:"value"`
	Range string  `json:"range,omitempty"`
	Extra string  `json:"extra"`
}

// GitHubBenchmark writes the fastest time of each finished sweep, for github-action-benchmark's customSmallerIsBetter.
func GitHubBenchmark(w io.Writer, suite *results.Suite) error {
	entries := []gitHubBenchmarkEntry{}
	for _, s := range suite.Sweeps {
		if d := s.Digest; s.State == results.Finished {
			entry := gitHubBenchmarkEntry{
				Name: s.Label() + " on " + d.GPU, Unit: "us", Value: *d.FastestUS,
				Extra: fmt.Sprintf("best at %s\n%s\ndriver %s", d.BestName, count.Of(d.Registers, "register"), d.Driver),
			}
			if d.CI95US != nil {
				entry.Range = fmt.Sprintf("± %.3f", *d.CI95US)
			}
			entries = append(entries, entry)
		}
	}
	return indented.Write(w, entries)
}
