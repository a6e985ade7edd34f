package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// changing is what differs between two runs of one command.
var changing = map[*regexp.Regexp]string{
	regexp.MustCompile(`base64,[\w+/=]+`):            "base64,…",
	regexp.MustCompile(`measured 2\d\d\d-\d\d-\d\d`): "measured DATE",
	regexp.MustCompile(`\b\d+(\.\d+)? s\b`):          "N s",
	regexp.MustCompile(`(\.\d{4})\d+`):               "$1",
	regexp.MustCompile(` \(about \w+ left\)`):        "",
	regexp.MustCompile(`VERSION:\n.*`):               "VERSION:",
	regexp.MustCompile(`(?m)^tuning: \d+ of.*\n`):    "",
}

func (m machine) assertGolden(name, text string) {
	text = strings.NewReplacer(m.dir, "DIR", root, "ROOT").Replace(text)
	for pattern, standIn := range changing {
		text = pattern.ReplaceAllString(text, standIn)
	}
	path := filepath.Join("testdata", "golden", name+".txt")
	if os.Getenv("SWEEP_GOLDEN") != "" {
		require.NoError(m.t, os.WriteFile(path, []byte(text), 0o666))
	}
	want, err := os.ReadFile(path)
	require.NoError(m.t, err)
	assert.Equal(m.t, string(want), text, "if users are to see this change, run the test with SWEEP_GOLDEN=1")
}

// transcript is each command with its output and its exit code.
func (m machine) transcript(commands ...string) string {
	var text strings.Builder
	for _, command := range commands {
		o := m.do(command)
		fmt.Fprintf(&text, "$ sweep %s\n%s--- stderr\n%s--- exit %d\n\n", command, o.stdout, o.stderr, o.code)
	}
	return text.String()
}

func inFormats(command, formats string) (commands []string) {
	for _, format := range list(formats) {
		commands = append(commands, command+" --format "+format)
	}
	return commands
}

func TestGoldenReports(t *testing.T) {
	const everyFormat = "text markdown html csv junit benchstat github-benchmark"
	for name, commands := range map[string][]string{
		"run":       inFormats("report examples/integrate-small-blocks", everyFormat),
		"counted":   inFormats("report counted/moveout", "text markdown"),
		"shapes":    inFormats("report examples/stencil", "text csv"),
		"grid":      inFormats("report examples/latency-grid", "text csv benchstat"),
		"occupancy": inFormats("report examples/polynomial-occupancy", "text csv junit github-benchmark"),
		"registers": inFormats("report examples/polynomial-registers", "text markdown csv"),
		"tuned":     inFormats("report tuned/blur", "text markdown html"),
		"suite":     inFormats("report night", everyFormat),
		"profile":   append(inFormats("report profile", "text markdown html csv"), "report profile-sizes"),
		"proved":    inFormats("report proved", "text csv"),
		"compare":   append(inFormats("compare examples/hoard-before examples/hoard-after", "text markdown html csv junit"), "compare baseline night", "compare night night --format csv"),
		"history":   inFormats("history night", "text markdown html csv"),
		"choose":    append(inFormats("choose examples/softmax examples/softmax-short-rows --out choice", "text markdown html json header"), "choose night --out other"),
		"commands":  {"--help", "profile --help", "kernels", "occupancy --gpu sm_90 --registers 40 --blocks 32..1024", "run suite.yaml --list", "accept night baseline"},
	} {
		t.Run(name, func(t *testing.T) {
			m := format1(t)
			require.NoError(t, os.CopyFS(m.path("examples"), os.DirFS(filepath.Join(root, "results", "examples"))))
			require.NoError(t, os.CopyFS(m.path("proved"), os.DirFS(filepath.Join("testdata", "proved")))) // made on the stand-in
			m.assertGolden("report-"+name, m.transcript(commands...))
		})
	}
}

// goldenSweep is a command that measures on the stand-in.
type goldenSweep struct {
	setUp    func(*testing.T) machine // with own.ptx, if nil
	env      string
	spec     string // written as k.yaml
	commands []string
}

func goldenSweeps() map[string]goldenSweep {
	const saxpy, own = "--kernel saxpy --threads 40960 --repeats 4 --out out ", "--kernel k.yaml --repeats 4 --out out "
	const tune, profile = "--kernel tiled.yaml --compiler nvrtc --repeats 4 --out out ", "profile --budget 10m --keep-captures --out out "
	program := func(t *testing.T) machine { return withProgram(t) }
	return map[string]goldenSweep{
		"block":      {commands: []string{saxpy + "--from 32 --to 1024 --step 64"}},
		"shapes":     {commands: []string{"--kernel stencil --set width=64 --set height=64 --blocks 8x8,16x16,32x4,64x32 --current 16x16 --repeats 4 --out out"}},
		"grid":       {commands: []string{"--kernel integrate --vary grid --blocks 256 --blocks-per-sm 10 --repeats 4 --out out"}},
		"occupancy":  {commands: []string{saxpy + "--vary occupancy --blocks 256"}},
		"registers":  {env: "STANDIN_SET=registers:64", commands: []string{saxpy + "--vary registers --blocks 256"}},
		"failures":   {env: "STANDIN_WRONG=64:7 STANDIN_FAULT=128:1 STANDIN_LEAVE=512:3", commands: []string{saxpy + "--blocks 32,64,128,256,512,2048"}},
		"no-copies":  {env: "STANDIN_SET=counting_error:218,probe_error:218,bounds_error:218", spec: twiceSpec, commands: []string{own + "--blocks 64,256"}},
		"spec":       {env: "STANDIN_WRONG=64:7 STANDIN_OVERREAD=96:5", spec: twiceSpec + "reference: {block: 32}", commands: []string{own + "--blocks 64,96,128,256,512 --current 128"}},
		"restored":   {spec: ownSpec("from_a_queue", "use: out"), commands: []string{own + "--blocks 64,256 --timing batch"}},
		"counters":   {setUp: func(t *testing.T) machine { return newMachine(t).withNCU(workingNCU) }, commands: []string{saxpy + "--blocks 256,1024 --counters"}},
		"tuning":     {setUp: withTiled, commands: []string{tune + "--blocks 64,256 --current 256 --tune TILE=1,3,8"}},
		"suite":      {spec: "repeats: 4\nkernels: [{kernel: saxpy, sizes: [5000, 40960], blocks: [64, 256]}]", commands: []string{"run k.yaml --out out", "run k.yaml --out out --resume"}},
		"candidates": {setUp: program, commands: []string{profile + "--confirm=false -- ./app fitted scale:9:4096:1024 scale_unchecked:3 scale_for_256:3", "--kernel out/captures/scale --blocks 64,96,256 --repeats 4 --out again"}},
	}
}

func (g goldenSweep) machine(t *testing.T) machine {
	if g.setUp == nil {
		g.setUp = func(t *testing.T) machine { return newMachine(t).withPTX() }
	}
	return g.setUp(t).with(list(g.env)...).write("k.yaml", cmp.Or(g.spec, "\n"))
}

func TestGoldenSweeps(t *testing.T) {
	for name, g := range goldenSweeps() {
		t.Run(name, func(t *testing.T) {
			m := g.machine(t)
			text := m.transcript(g.commands...)
			tables, err := filepath.Glob(m.path("out", "*.csv"))
			require.NoError(t, err)
			for _, path := range tables {
				rows := slices.Collect(strings.Lines(string(m.read("out", filepath.Base(path)))))
				slices.Sort(rows[1:]) // a tuning's come as its compilers finish
				text += "$ sort " + path + "\n" + strings.Join(rows, "")
			}
			m.assertGolden("sweep-"+name, text)
		})
	}
}
