package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/testkit/standin"
	"github.com/blocksweep/blocksweep/results"
)

// These tests drive the real binary and the real bridge against the stand-in driver.
var root, binary, standinDir string

const (
	csvName, chartName, pageName, summaryName, junitName = "result.csv", "chart.png", "report.html", "summary.md", "junit.xml"
	benchstatName, actionName, comparisonFolder          = "benchstat.txt", "github-benchmark.json", "comparison"
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "sweep-test")
	if err == nil {
		err = prepare(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func prepare(dir string) (err error) {
	if root, err = filepath.Abs("../.."); err != nil {
		return err
	}
	if standinDir, binary = dir, os.Getenv("SWEEP"); binary == "" {
		binary = filepath.Join(dir, "sweep")
		if output, err := exec.Command("go", "build", "-ldflags=-extldflags=-Wl,-z,lazy", "-o", binary, ".").CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
	}
	return standin.Build(root, dir)
}

// machine is an empty folder and an environment to run sweep in.
type machine struct {
	t   *testing.T
	dir string
	env []string
}

func newMachine(t *testing.T, env ...string) machine {
	t.Parallel()
	dir := t.TempDir()
	return machine{t, dir, slices.Concat([]string{
		"PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + standinDir, "STANDIN_LOG=" + filepath.Join(t.TempDir(), "log"),
	}, env)}
}

func (m machine) with(env ...string) machine {
	m.env = slices.Concat(m.env, env)
	return m
}

// without hides a library behind an unloadable file, so that a real one on this machine is not found either.
func (m machine) without(library string) machine {
	dir := m.t.TempDir()
	require.NoError(m.t, os.WriteFile(filepath.Join(dir, library), nil, 0o600))
	return m.with("LD_LIBRARY_PATH=" + dir + ":" + standinDir)
}

func (m machine) path(names ...string) string {
	return filepath.Join(append([]string{m.dir}, names...)...)
}

// driverLog returns what the stand-in has been asked to do.
func (m machine) driverLog() []string {
	text, _ := os.ReadFile(strings.TrimPrefix(m.env[2], "STANDIN_LOG="))
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

type outcome struct {
	machine
	cmd            *exec.Cmd
	code           int
	stdout, stderr string
}

func (m machine) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(m.t.Context(), 10*time.Minute) // a deadlock fails instead of hanging
	m.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = m.dir, m.env, new(bytes.Buffer), new(bytes.Buffer)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// signal reaches the worker too, as a terminal's does.
func (o outcome) signal(signal syscall.Signal) {
	require.NoError(o.t, syscall.Kill(-o.cmd.Process.Pid, signal))
}

func (m machine) start(args ...string) outcome {
	cmd := m.command(binary, args...)
	require.NoError(m.t, cmd.Start())
	return outcome{machine: m, cmd: cmd}
}

func (o outcome) wait() outcome {
	_ = o.cmd.Wait()
	o.code, o.stdout, o.stderr = o.cmd.ProcessState.ExitCode(), fmt.Sprint(o.cmd.Stdout), fmt.Sprint(o.cmd.Stderr)
	return o
}

func (m machine) run(args ...string) outcome { return m.start(args...).wait() }

// saxpy is a small sweep into the folder "out". Later flags override earlier ones.
func saxpy(flags string) []string {
	if !strings.Contains(flags, "--kernel") {
		flags = "--kernel saxpy " + flags
	}
	return strings.Fields("--threads 5000 --out out " + flags)
}

func (m machine) sweep(flags string) outcome { return m.run(saxpy(flags)...) }

func (o outcome) exits(code int, inStderr ...string) outcome {
	o.t.Helper()
	require.Equal(o.t, code, o.code, "%v\n%s%s", o.cmd.Args, o.stdout, o.stderr)
	for _, text := range inStderr {
		assert.Contains(o.t, o.stderr, text)
	}
	return o
}

func (m machine) record() *results.Run {
	run, err := results.Load(m.path("out"))
	require.NoError(m.t, err)
	return run
}

func (m machine) read(names ...string) []byte {
	data, err := os.ReadFile(m.path(names...))
	require.NoError(m.t, err)
	return data
}

// column reads one column of out/result.csv.
func (m machine) column(name string) []string {
	records, err := csv.NewReader(bytes.NewReader(m.read("out", csvName))).ReadAll()
	require.NoError(m.t, err)
	index := slices.Index(records[0], name)
	require.GreaterOrEqual(m.t, index, 0, name)
	var cells []string
	for _, record := range records[1:] {
		cells = append(cells, record[index])
	}
	return cells
}

func (m machine) warnings() []results.WarningCode {
	codes := []results.WarningCode{}
	for _, warning := range m.record().Warnings {
		codes = append(codes, warning.Code)
	}
	return codes
}

func (m machine) files(names ...string) []string {
	entries, err := os.ReadDir(m.path(names...))
	require.NoError(m.t, err)
	var found []string
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return found
}

func (m machine) logLines(prefix string) []string {
	return slices.DeleteFunc(m.driverLog(), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

func (m machine) awaitLaunches(n int) {
	require.Eventually(m.t, func() bool { return len(m.logLines("launch saxpy")) >= n }, time.Minute, 5*time.Millisecond)
}

// workersAlive counts the processes that have opened a context and not ended. A zombie has no executable.
func (m machine) workersAlive() int {
	alive := 0
	for _, line := range m.logLines("context") {
		if _, err := os.Readlink("/proc/" + strings.Fields(line)[2] + "/exe"); err == nil {
			alive++
		}
	}
	return alive
}

// prose is the output with its paragraphs unwrapped.
func (o outcome) prose() string { return strings.Join(strings.Fields(o.stdout), " ") }

func list(words string) []string { return strings.Fields(words) }
