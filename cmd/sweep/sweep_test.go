package main

import (
	"bytes"
	"image/png"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

func TestTheMainCommand(t *testing.T) {
	m := newMachine(t, "STANDIN_TIME=224:90")
	o := m.sweep("--from 32 --to 1024 --step 64").exits(0)

	assert.Equal(t, "note: 1024 is not on a step of 64 from 32, so the last size is 992\n"+
		"Saved result.json, result.csv, chart.png and report.html in out\n", o.stderr)
	assert.Regexp(t, `(?m)^BEST +224 +90\.00 `, o.stdout)
	assert.Contains(t, o.stdout, "The driver suggests 1024: 196.0 µs")
	assert.Equal(t, list("32 96 160 224 288 352 416 480 544 608 672 736 800 864 928 992"), m.column("block"))
	assert.Equal(t, list("157 53 32 23"), m.column("grid")[:4])
	assert.Equal(t, list("128 120 112 90"), m.column("mean_us")[:4])
	assert.Equal(t, list("blocks warps"), m.column("limiter")[:2])
	assert.Equal(t, list("chart.png report.html result.csv result.json"), m.files("out"))
	_, err := png.Decode(bytes.NewReader(m.read("out", chartName)))
	require.NoError(t, err)

	run := m.record()
	assert.Equal(t, "Stand-in GPU 0", run.Device.Name)
	assert.Equal(t, "550.0", *run.Device.DriverVersion)
	assert.Len(t, run.Kernel.SHA256, 64)
	assert.Contains(t, m.run("--version").exits(0).stdout, run.ToolVersion)
	assert.Len(t, m.logLines("release"), 1)
	assert.Zero(t, m.workersAlive())
}

func TestEveryBuiltinIsRightAtAwkwardSizes(t *testing.T) {
	for _, kernel := range []string{
		"saxpy --set n=1", "saxpy --set n=300007 --set a=-0.5", "saxpy-vec4 --set n=3", "saxpy-vec4 --set n=1030",
		"moveout --set jobs=7 --set width=101 --set fold=13", "integrate --set n=101 --set steps=16", "latency --set n=101 --set ratio=0",
		"latency --set n=101", "polynomial --set n=101", "polynomial-shared --set n=101", "reduce --set n=1031",
	} {
		t.Run(kernel, func(t *testing.T) {
			m := newMachine(t)
			m.run(list("--out out --blocks 1,33,96,1024 --repeats 1 --kernel " + kernel)...).exits(0)
			assert.Equal(t, list("ok ok ok ok"), m.column("status"))
			assert.Equal(t, []string{"", "", "", ""}, m.column("ci95_us"))
		})
	}
}

func TestTheSuggestedSizeIsAMarkAndNeverWins(t *testing.T) {
	m := newMachine(t, "STANDIN_TIME=1024:50")
	o := m.sweep("--blocks 64,256").exits(0)
	assert.Contains(t, o.stdout, "Use block 256")
	assert.Contains(t, o.stdout, "The driver suggests 1024: 50.00 µs, 50% faster")
	assert.Equal(t, list("64 256"), m.column("block"))

	m.with("STANDIN_WRONG=1024:0").sweep("--blocks 64,256 --force").exits(0, "suggested size, 1024, has the status wrong")
}

func TestSizesThatCannotLaunchAreSkipped(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=largest_block:512")
	m.sweep("--blocks 100,96,625,2000 --exact").exits(0)
	assert.Equal(t, list("ok skipped skipped skipped"), m.column("status"))
	assert.Equal(t, []string{"", "does not divide 5,000 threads", "the kernel's launch bounds allow at most 512 threads a block",
		"this GPU allows at most 1024 threads a block"}, m.column("reason"))
	assert.Equal(t, []string{"119.5", "", "", ""}, m.column("mean_us"))

	m.with("STANDIN_SET=largest_block:512,registers:128").sweep("--blocks 1024 --force").
		exits(1, "every size was skipped", "128 registers a thread allow at most 512")
}

func TestTheDriversOccupancyWins(t *testing.T) {
	m := newMachine(t, "STANDIN_BLOCKS_PER_SM=256:4")
	m.sweep("--blocks 128,256").exits(0, "disagree at 1 size (block 256: 4 blocks an SM, not 8)")
	assert.Equal(t, list("100 50"), m.column("occupancy_pct"))
	assert.Equal(t, []string{"warps", ""}, m.column("limiter"))
}

func TestJSONOnStdoutIsTheRecord(t *testing.T) {
	m := newMachine(t)
	o := m.sweep("--blocks 64 --json --seed 9 --cache WARM").exits(0)
	assert.Equal(t, string(m.read("out", results.FileName)), o.stdout)
	assert.Equal(t, results.Settings{Vary: results.VaryBlock, Cache: results.Warm, Seed: 9, TimeoutSeconds: 10}, m.record().Settings)
}

func TestProgressIsDrawnOnATerminal(t *testing.T) {
	m := newMachine(t)
	screen, terminal, err := pty.Open()
	require.NoError(t, err)
	cmd := m.command(binary, saxpy("--blocks 64,256 --repeats 3000")...)
	cmd.Stderr = terminal
	require.NoError(t, cmd.Start())
	require.NoError(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // ends with EIO once the terminal is closed
	require.NoError(t, cmd.Wait())
	assert.Regexp(t, `timing +\d+% \|`, string(shown))
	assert.True(t, strings.HasSuffix(string(shown), "\rSaved result.json, result.csv, chart.png and report.html in out\r\n"), "%q", shown)
}
