package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/testkit/standin"
	"github.com/blocksweep/blocksweep/results"
)

var buildProgram = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("gcc", "-g", "-O2", "-pthread", "-I", filepath.Join(root, "cgo", "cuda"), "-o", filepath.Join(standinDir, "program"),
		filepath.Join(root, "bench", "testdata", "program.c"), "-ldl").CombinedOutput()
})

// withProgram has bench/testdata/program.c as ./app, on a GPU where a block of 64 takes half the time of 256.
func withProgram(t *testing.T, env ...string) machine {
	m := newMachine(t, append([]string{"STANDIN_TIME=64:50", "TMPDIR=" + shortTempDir(t)}, env...)...).sharing("runs")
	output, err := buildProgram()
	require.NoError(t, err, "%s", output)
	m.write("app", fmt.Sprintf("#!/bin/sh\nexec %s/program %s/bench/testdata/captured.ptx \"$@\"\n", standinDir, root))
	require.NoError(t, os.Chmod(m.path("app"), 0o700))
	return m
}

// shortTempDir fits a socket's address, and must be left empty.
func shortTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp(standinDir, "") //nolint:usetesting // t.TempDir is too long
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.Remove(dir)) })
	return dir
}

func (m machine) profile(flags, words string) outcome {
	return m.do("profile --out out " + flags + " -- ./app " + words)
}

// profileScript profiles a line of sh, in which $run is the number of the run.
func (m machine) profileScript(script string) outcome {
	return m.run("profile", "--force", "--out", "out", "--", "sh", "-c", countsRuns+script)
}

const countsRuns = `echo >>runs; run=$(wc -l <runs); `

// sharing makes a file in which every run's writes stay.
func (m machine) sharing(name string) machine {
	require.NoError(m.t, os.Symlink(standin.SharedFile(m.t), m.path(name)))
	return m
}

// kernels reads out/profile.csv, by the kernels' names and then by column.
func (m machine) kernels() map[string]map[string]string {
	records, err := csv.NewReader(strings.NewReader(string(m.read("out", "profile.csv")))).ReadAll()
	require.NoError(m.t, err)
	rows := map[string]map[string]string{}
	for _, record := range records[1:] {
		rows[record[0]] = map[string]string{}
		for i, column := range records[0] {
			rows[record[0]][column] = record[i]
		}
	}
	return rows
}

// profiled is a kernel's record in out/profile.json.
func (m machine) profiled(kernel string) results.ProgramKernel {
	p, err := results.LoadProfile(m.path("out"))
	require.NoError(m.t, err)
	i := slices.IndexFunc(p.Kernels, func(k results.ProgramKernel) bool { return k.Name == kernel })
	require.GreaterOrEqual(m.t, i, 0, kernel)
	return p.Kernels[i]
}

func (m machine) cells(kernel, columns string) string {
	row := m.kernels()[kernel]
	require.NotNil(m.t, row, kernel)
	var cells []string
	for _, column := range list(columns) {
		require.Contains(m.t, row, column)
		cells = append(cells, row[column])
	}
	return strings.Join(cells, " ")
}

// distinctSums are the results that the program printed, without repeats.
func distinctSums(o outcome) []string {
	return slices.Compact(slices.DeleteFunc(strings.Split(o.stdout, "\n"), func(line string) bool { return !strings.HasPrefix(line, "sum ") }))
}

// programLine is the FILE:LINE of program.c that has this text.
func programLine(t *testing.T, text string) string {
	path := filepath.Join(root, "bench", "testdata", "program.c")
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	return fmt.Sprintf("%s:%d", path, 1+slices.IndexFunc(strings.Split(string(source), "\n"), func(line string) bool { return strings.Contains(line, text) }))
}

func TestAProfileLeadsToAFasterLaunch(t *testing.T) {
	m := withProgram(t)
	o := m.profile("", "scale:300 scale_for_256:100 scale_a_tile:2").exits(0, "takes 2 more runs", "sweep: run 4, with block 64 for scale, in turns")
	assert.NotContains(t, o.stderr, "run 6")
	assert.Equal(t, "300 swept threads 256 100 64 50 50 16 64", m.cells("scale", "launches status rule current_block current_us best_block best_us gain_pct current_grid best_grid"))
	assert.Regexp(t, `^74\.6\d* 3[4-7]\.`, m.cells("scale", "share_pct program_gain_pct"))
	assert.Equal(t, "fixed 256 0", m.cells("scale_for_256", "status best_block gain_pct"))
	assert.Equal(t, "2 minor  ", m.cells("scale_a_tile", "launches status best_block gain_pct"))
	assert.Equal(t, strings.Repeat(m.exec("./app", list("scale scale_for_256 scale_a_tile")...).stdout, 2), o.stdout[:strings.Index(o.stdout, "\n\n")+1])

	assert.Regexp(t, `program: a new block size for 1 kernel saves 3\d% of its GPU time \(100% examined\)`, o.stdout)
	for _, text := range []string{
		"Change <<<16, 256>>> to <<<64, 64>>> at " + programLine(t, "// the first caller") + " ", "at 99% confidence, from launches that took 29 turns with it and 29 without",
		"the same bits and stayed in bounds at", "what was compared: its one transfer from the GPU, and its one line of output.",
		"block 256's 100% loss", "Timed with a cold L2", "never reads blockDim",
	} {
		assert.Contains(t, o.prose(), text)
	}
	assert.Equal(t, list("profile.csv profile.json profile.png report.html scale scale_for_256"), m.files("out"))
	assert.Equal(t, list("chart.png report.html result.csv result.json"), m.files("out", "scale"))

	require.NoError(t, os.Remove(m.path("out", "profile.png")))
	again := m.without("libcuda.so.1").do("report out").exits(0)
	heading, report, _ := strings.Cut(again.stdout, "\n")
	assert.Contains(t, heading, "A recording")
	assert.Equal(t, o.stdout[strings.Index(o.stdout, "\n\n")+2:], report)
	assert.FileExists(t, m.path("out", "profile.png"))
	m.do("report out --format junit").exits(2, "is a profile")
}

func TestAProfileFindsTheLaunchRule(t *testing.T) {
	for kernel, want := range map[string]string{
		"scale_in_strides": "swept threads 64", "scale_a_row_a_block": "swept grid 64", "scale_a_tile": "swept threads 32x2", "scale_unchecked": "swept threads 64",
		"reverse_in_shared": "swept threads+shared 64", "through_pointers": "swept threads 64", "with_variables": "swept threads 64", "sum_of_all": "swept threads 64",
		"traps_above_256": "swept threads 64",
		// At 64, all but the first have an error in a value that is far smaller than the sums around it.
		"sums_that_cancel": "swept threads 64", "sums_and_a_small_one": "swept threads 256", "sums_and_a_hidden_small_one": "swept threads 256",
		// The output of these is right before the launch, in all or in part.
		"fill_with_ones": "swept threads 64", "fill_for_256": "fixed  256", "add_for_256": "fixed  256", "does_nothing": "fixed  256",
		// With the grid fixed, these would give the same result from a part of their work.
		"finds_in_last_block": "swept threads 64", "finds_in_a_2d_grid": "swept threads 64",
	} {
		t.Run(kernel, func(t *testing.T) {
			m := withProgram(t)
			o := m.profile("", kernel+":3").exits(0)
			assert.Equal(t, want, m.cells(kernel, "status rule best_block"), o.stdout)
			assert.Len(t, distinctSums(o), 1, "every run has the same result")
			assert.LessOrEqual(t, len(m.logLines("reserve")), 3, "workers")
			if kernel == "scale_unchecked" {
				run, err := results.Load(m.path("out", kernel))
				require.NoError(t, err)
				for _, p := range run.Points {
					assert.Equal(t, 4096%p.Block == 0, p.Status == results.OK, "block %d writes past the end unless it divides the threads", p.Block)
				}
			}
		})
	}
}

func TestAProfileSeesEveryWayToLaunch(t *testing.T) {
	for words, launches := range map[string]string{
		"ex scale:40": "40", "ptsz scale:40": "40", "threads scale:20": "40", "gpu1 scale:40": "40", "graph fill_with_ones scale": "100",
		"edited fill_with_ones scale": "100", "async scale:40": "40",
	} {
		t.Run(words, func(t *testing.T) {
			m := withProgram(t)
			o := m.profile("", words).exits(0)
			assert.Equal(t, launches+" swept 64", m.cells("scale", "launches status best_block"))
			assert.Equal(t, launches, fmt.Sprint(m.profiled("scale").Confirmed.ReplacedLaunches))
			assert.Equal(t, 2, strings.Count(o.stdout, m.exec("./app", list(words)...).stdout))
			assert.Equal(t, strings.Contains(words, "gpu1"), strings.Contains(o.stdout, "Stand-in GPU 1"))
		})
	}
	t.Run("child processes", func(t *testing.T) {
		m := withProgram(t)
		m.run("profile", "--out", "out", "sh", "-c", "./app scale:10 & ./app scale:10 fill_with_ones:5; wait").exits(0)
		assert.Equal(t, "20 swept 5 swept", m.cells("scale", "launches status")+" "+m.cells("fill_with_ones", "launches status"))
	})
	t.Run("few of many launches are timed", func(t *testing.T) {
		m := withProgram(t)
		m.profile("--match none", "scale:5000 graph fill_with_ones does_nothing").exits(0)
		assert.Equal(t, "5000", m.cells("scale", "launches"))
		assert.Regexp(t, `^50000\d`, m.cells("scale", "total_us"))
		assert.Less(t, len(m.logLines("gate")), 250)
		assert.Greater(t, len(m.logLines("graph")), 70)
	})
}

func TestWhatCannotBeReplayedSaysWhy(t *testing.T) {
	for name, c := range map[string]struct{ env, flags, words, status, reason string }{
		"managed":   {"", "", "managed scale", "not-replayed", "argument 2 points to managed memory; give the kernel memory from cudaMalloc"},
		"too large": {"", "--max-bytes 20000", "scale", "not-replayed", "reaches at least 32 KiB, and the limit is 19.5 KiB; raise --max-bytes"},
		"no room":   {"STANDIN_SET=free_bytes:1000000", "", "scale", "not-replayed", "Profile a smaller problem"},
		"addresses": {"STANDIN_SET=taken:1", "", "scale", "not-replayed", "does not give the program's addresses"},
		"varies":    {"", "", "by_the_clock", "not-replayed", "it varies by itself"},
	} {
		t.Run(name, func(t *testing.T) {
			m := withProgram(t, c.env)
			kernel := c.words[strings.LastIndex(c.words, " ")+1:]
			assert.Contains(t, m.profile(c.flags+" --keep-captures", c.words).exits(0).prose(), c.reason)
			assert.Equal(t, c.status, m.cells(kernel, "status"))
			assert.NotContains(t, m.files("out", "captures"), kernel, "no data is left that is of no use")
		})
	}
	t.Run("the rest goes on", func(t *testing.T) {
		m := withProgram(t)
		o := m.profile("", "scale:9 by_the_clock opaque scale_a_tile does_nothing").exits(3, "not of the whole program")
		assert.Equal(t, "swept", m.cells("scale", "status"))
		assert.Contains(t, o.prose(), "the kernels of 100 graph runs are left out")
	})
}

func TestTopAndMatchChooseTheKernels(t *testing.T) {
	m, words := withProgram(t), "scale:200 fill_with_ones:50 scale_a_tile"
	statuses := func() string {
		return m.cells("scale", "status") + " " + m.cells("fill_with_ones", "status") + " " + m.cells("scale_a_tile", "status")
	}
	m.profile("--top 1", words).exits(0)
	assert.Equal(t, "swept minor minor", statuses())
	m.profile("--match tile", words).exits(2, "already holds a profile", "--force")
	m.profile("--match tile --force --keep-captures", words).exits(0)
	assert.Equal(t, "minor minor swept", statuses())
	assert.Equal(t, list(".gitignore scale_a_tile"), m.files("out", "captures"))
	assert.NoDirExists(t, m.path("out", "scale"))
	assert.Contains(t, m.profile("--match none --force", words).exits(0).stdout, "no kernel's name matches")
}

func TestAProfileRefusesBadInputBeforeItRunsAnything(t *testing.T) {
	m := withProgram(t)
	for command, message := range map[string]string{
		"profile": "name a program after --", "profile -- app": "write ./NAME", "profile -- ./missing": "cannot run ./missing", "profile --match ( -- ./app": "--match",
		"profile --top 0 -- ./app": "--top", "profile --duration soon -- ./app": "--duration", "profile --blocks 32 -- ./app": "is a flag of",
	} {
		assert.Empty(t, m.do(command).exits(2, message).stdout)
	}
	assert.Empty(t, m.without("libcuda.so.1").profile("", "scale").exits(3, "no GPU found").stdout)
	m.with("TMPDIR="+m.write("a b/file", "").path("a b")).profile("", "scale").exits(3, "set TMPDIR")
	m.profile("", "").exits(2, "launched no kernel")
	m.profile("", "exit:7").exits(1, "failed (exit status 7) before it launched a kernel")
	assert.NoDirExists(t, m.path("out"))
}

func TestAProgramThatFailsKeepsItsProfile(t *testing.T) {
	for words, how := range map[string]string{"scale:5 exit:3": "exit status 3", "scale:5 abort": "signal: aborted"} {
		t.Run(words, func(t *testing.T) {
			m := withProgram(t)
			assert.Contains(t, m.profile("", words).exits(1, "the program failed ("+how).stdout, "Warning: the program failed")
			assert.Equal(t, "5 swept", m.cells("scale", "launches status"))
		})
	}
}

func TestEveryRunGetsTheSameInput(t *testing.T) {
	text := strings.Repeat("a line of input\n", 20_000)
	for name, open := range map[string]func(m machine) io.Reader{
		"a pipe": func(machine) io.Reader { return strings.NewReader(text) },
		"a file": func(m machine) io.Reader {
			file, err := os.Open(m.write("input", text).path("input"))
			require.NoError(m.t, err)
			return file
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := withProgram(t)
			cmd := m.command(binary, list("profile --confirm --out out -- ./app echo scale")...)
			cmd.Stdin = open(m)
			require.NoError(t, cmd.Start())
			assert.Equal(t, 2, strings.Count(outcome{machine: m, cmd: cmd}.wait().exits(0).stdout, text+"sum "))
			assert.EqualValues(t, 20_001, m.profiled("scale").Candidates[0].Checks.ComparedOutputLines, "the proof's runs have it too")
		})
	}
}

func TestAProgramThatNeverEndsCanBeStopped(t *testing.T) {
	t.Run("by --duration", func(t *testing.T) {
		m := withProgram(t)
		o := m.run("profile", "--duration", "5s", "--out", "out", "--", "sh", "-c", "./app scale:5 forever; true").exits(0, "stopped after 5s")
		assert.Contains(t, o.stdout, "stopped after 5.")
		assert.Equal(t, "5 swept", m.cells("scale", "launches status"))
		assert.Zero(t, m.workersAlive())
	})
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			m := withProgram(t)
			o := m.start(list("profile --out out -- ./app scale:5 forever")...)
			require.Eventually(t, func() bool { return len(m.logLines("launch scale")) == 5 }, time.Minute, 5*time.Millisecond)
			require.NoError(t, o.cmd.Process.Signal(signal)) // to sweep alone, which passes it on
			o.wait().exits(130)
			assert.Equal(t, "5 not-replayed", m.cells("scale", "launches status"))
			assert.Zero(t, m.workersAlive())
		})
	}
	t.Run("and an earlier profile stays", func(t *testing.T) {
		m := withProgram(t)
		m.profile("--keep-captures", "fill_with_ones").exits(0)
		o := m.start(list("profile --force --out out -- ./app scale:5 forever")...)
		require.Eventually(t, func() bool { return len(m.logLines("launch scale")) == 5 }, time.Minute, 5*time.Millisecond)
		require.NoError(t, o.cmd.Process.Signal(syscall.SIGINT))
		o.wait().exits(130, "the earlier profile in out stays")
		assert.Equal(t, "swept", m.cells("fill_with_ones", "status"))
		assert.DirExists(t, m.path("out", "captures", "fill_with_ones"))
	})
}

func TestOnlyTheCapturedCodeIsReplaced(t *testing.T) {
	m := withProgram(t)
	ptx, err := os.ReadFile(filepath.Join(root, "bench", "testdata", "captured.ptx"))
	require.NoError(t, err)
	m.write("other.ptx", strings.Replace(string(ptx), "add.f32", "sub.f32", 1))
	o := m.profileScript("./app scale:30; " + standinDir + "/program other.ptx scale:10").exits(0)
	o.stdoutHas("no line launches this kernel alone")
	m.profileScript("./app scale:30; cp " + standinDir + "/program other; strip other; ./other other.ptx scale:10").exits(0)
	assert.EqualValues(t, 30, m.profiled("scale").Confirmed.ReplacedLaunches, "the other has the same name and size")
}

func TestASizeMustSuitTheArgumentsOfOtherLaunches(t *testing.T) {
	for words, want := range map[string]struct{ result, says string }{
		"first_of_row:9:32:32":                         {"swept 64", "follows the block. Timed"},
		"first_of_row:9:32:128":                        {"swept 128", "also checked with 1 other set of arguments"},
		"graph first_of_row:1:32 first_of_row:1:128":   {"swept 128", "also checked with 1 other set of arguments"},
		"first_of_row:9:32:128 first_of_row:2:8:64":    {"swept 128", "also checked with 2 other sets of arguments"},
		"first_of_row:9:32:128 first_of_row:1:500:500": {"fixed 256", "but not another of the program's, whose arguments differ"},
	} {
		t.Run(words, func(t *testing.T) {
			m := withProgram(t, "STANDIN_TIME=64:50,128:70")
			o := m.profile("", words).exits(0)
			assert.Equal(t, want.result, m.cells("first_of_row", "status best_block"))
			assert.Contains(t, o.prose(), want.says)
			assert.Len(t, distinctSums(o), 1, "every run has the same result")
		})
	}
	t.Run("of another process, and in a later sweep", func(t *testing.T) {
		m := withProgram(t, "STANDIN_TIME=64:50,128:70")
		m.run("profile", "--keep-captures", "--out", "out", "--", "sh", "-c", "./app first_of_row:9:32; ./app first_of_row:9:128").exits(0)
		assert.Equal(t, "128", m.cells("first_of_row", "best_block"))
		o := m.do("--kernel out/captures/first_of_row --blocks 64,128 --out again").exits(1)
		assert.Contains(t, o.prose(), "with the arguments of another launch it changes")
	})
	t.Run("that cannot be tried", func(t *testing.T) {
		o := withProgram(t).profile("", "scale:9:4096:0").exits(0)
		assert.Contains(t, o.prose(), "1 other set of the program's arguments could not be tried")
	})
}

func TestASharedGPUIsNamedUnderTheHeadline(t *testing.T) {
	for nvml, shared := range map[string]bool{"shared": true, "idle": false} {
		t.Run(nvml, func(t *testing.T) {
			o := withProgram(t, "STANDIN_NVML="+nvml).profile("", "scale:3").exits(0)
			assert.Equal(t, shared, strings.Contains(o.prose(), "in 1 kernel, another process was using the GPU"), o.stdout)
		})
	}
}

func TestTheOnlyBlockLoopsOrHasThreadsToSpare(t *testing.T) {
	m := withProgram(t)
	m.profile("", "small scale:3 scale_in_one_block:3").exits(0)
	assert.Equal(t, "threads 64 4", m.cells("scale", "rule best_block best_grid"))
	assert.Equal(t, "grid 64 1", m.cells("scale_in_one_block", "rule best_block best_grid"))
}
