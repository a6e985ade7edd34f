package main

import (
	"bytes"
	"fmt"
	"image/png"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/report"
)

// assertWhole opens every file under a folder, and holds each CSV against the record beside it.
func (m machine) assertWhole(dir string) {
	m.t.Helper()
	require.NoError(m.t, filepath.WalkDir(m.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || store.TempFilePattern.MatchString(entry.Name()) {
			return err
		}
		data, err := os.ReadFile(path)
		require.NoError(m.t, err)
		switch name := entry.Name(); {
		case name == results.FileName, name == results.SuiteFileName:
			_, err = results.LoadSuite(path)
		case name == csvName:
			suite, err := results.LoadSuite(filepath.Dir(path))
			require.NoError(m.t, err)
			var want bytes.Buffer
			require.NoError(m.t, report.CSV(&want, suite))
			assert.Equal(m.t, want.String(), string(data), path)
		case strings.HasSuffix(name, ".png"):
			_, err = png.Decode(bytes.NewReader(data))
		default:
			assert.Regexp(m.t, `(^|</html>|</testsuites>|[\]\n]|ns/op)\n?$`, string(data[max(0, len(data)-20):]), path)
		}
		return err
	}))
}

func (m machine) finished(dir string) (ids []string) {
	if !store.SuiteKind.ExistsIn(m.path(dir)) {
		return nil
	}
	for _, s := range m.suite(dir).Sweeps {
		if s.State == results.Finished {
			ids = append(ids, s.ID+" "+s.Run.Started.String())
		}
	}
	return ids
}

// killAtRandom runs a step once to learn how long it takes, and then kills it at so many moments. step prepares, and returns the command.
func (m machine) killAtRandom(times int, step func(i int) string, check func(i int)) {
	random, killed := rand.New(rand.NewPCG(uint64(times), 9)), 0
	command, began := step(0), time.Now()
	m.do(command).exits(0)
	took := time.Since(began)
	for i := 1; killed < times; i++ {
		o := m.start(list(step(i))...)
		timer := time.AfterFunc(time.Duration(random.Int64N(int64(took))), func() { _ = o.cmd.Process.Kill() }) // the parent alone
		began = time.Now()
		if o = o.wait(); o.code == -1 {
			killed++
		} else {
			o.exits(0)
			took = time.Since(began)
		}
		timer.Stop()
		require.Eventually(m.t, func() bool { return m.workersAlive() == 0 }, 15*time.Second, 5*time.Millisecond)
		check(i)
		require.False(m.t, m.t.Failed())
	}
}

func TestAHundredKills(t *testing.T) {
	t.Parallel()
	t.Run("of a sweep that replaces another", func(t *testing.T) {
		m := newMachine(t)
		step := func(i int) string {
			return strings.Join(saxpy(fmt.Sprint("--force --repeats 30 --blocks 256,", i+1)), " ")
		}
		m.killAtRandom(40, step, func(int) {
			assert.False(t, m.record().Partial)
			m.assertWhole("out")
		})
		m.do(step(0)).exits(0)
		assert.Equal(t, list("chart.png report.html result.csv result.json"), m.files("out"))
	})
	t.Run("of a suite that resumes", func(t *testing.T) {
		m := suiteMachine(t)
		var before []string
		m.killAtRandom(30, func(int) string {
			if before = m.finished("out"); len(before) == 3 {
				before = nil
				require.NoError(t, os.RemoveAll(m.path("out")))
			}
			return "run suite.yaml --out out --resume"
		}, func(int) {
			if after := m.finished("out"); assert.Subset(t, after, before) && store.SuiteKind.ExistsIn(m.path("out")) {
				m.assertWhole("out")
				if len(after) < 3 {
					m.do("compare out out --out compared").exits(2, "stopped early")
				}
			}
		})
	})
	t.Run("of a baseline's replacement", func(t *testing.T) {
		m := suiteMachine(t)
		for _, night := range list("0 1") {
			m.do("run suite.yaml --out " + night).exits(0)
		}
		m.killAtRandom(30, func(i int) string { return fmt.Sprint("accept ", i%2, " baseline") }, func(int) {
			assert.Contains(t, [][]string{m.finished("0"), m.finished("1")}, m.finished("baseline"))
			m.assertWhole("baseline")
		})
	})
}

// limited runs sweep under a shell's ulimit.
func (m machine) limited(limits string, args ...string) outcome {
	m.t.Helper()
	return m.with("STANDIN_LOG=/dev/null").exec("bash", append([]string{"-c", "ulimit " + limits + `; exec "$0" "$@"`, binary}, args...)...)
}

// A limit on a file's size fails a write part-way, as a full disk does.
func TestAFullDisk(t *testing.T) {
	m := suiteMachine(t)
	m.sweep("--blocks 64").exits(0)
	earlier := m.read("out", results.FileName)
	m.limited("-f 0", saxpy("--blocks 32 --force")...).exits(3, "cannot write results")
	assert.Contains(t, m.limited("-f 1", saxpy("--blocks 32 --force")...).exits(3, "cannot write out/result.json").stdout, "Use block 32")
	assert.Equal(t, earlier, m.read("out", results.FileName))
	assert.Equal(t, list("chart.png report.html result.csv result.json"), m.files("out"))

	m.limited("-f 16", saxpy("--blocks 32 --force")...).exits(3, "cannot write out/")
	assert.Equal(t, list("32"), m.column("block"))
	assert.NoFileExists(t, m.path("out", chartName), "it would be the earlier run's")
	m.assertWhole("out")

	m.limited("-f 16", list("run suite.yaml --out night")...).exits(3, "cannot write night/")
	m.assertWhole("night")
	m.do("run suite.yaml --out night --resume").exits(0)
	m.do("accept night baseline").exits(0)
	pinned := m.finished("baseline")
	m.do("run suite.yaml --out night --force").exits(0)
	m.limited("-f 4", list("accept night baseline")...).exits(3, "cannot write baseline/")
	assert.Equal(t, pinned, m.finished("baseline"))

	m.do("report night --out copy").exits(0)
	m.limited("-f 4", list("report baseline --out copy --force")...).exits(3, "cannot write copy/")
	m.assertWhole("copy")

	m.do("compare baseline night --out verdict").exits(0)
	m.with("STANDIN_TIME=256:150").do("run suite.yaml --out slow").exits(0)
	m.limited("-f 8", list("compare baseline slow --out verdict")...).exits(4, "cannot write verdict/")
	assert.NoFileExists(t, m.path("verdict", pageName), "it would say that there is no regression")

	m.exec("sh", "-c", `"$0" report out --format csv >/dev/full`, binary).exits(3, "no space left")
}

func TestOfManySweepsIntoOneFolderOneWins(t *testing.T) {
	m := newMachine(t)
	var started []outcome
	for block := range 8 {
		started = append(started, m.start(saxpy(fmt.Sprint("--blocks ", block+1))...))
	}
	var winners []string
	for block, o := range started {
		if o = o.wait(); o.code == 0 {
			winners = append(winners, fmt.Sprint(block+1))
		} else {
			o.exits(2, "choose another --out")
		}
	}
	assert.Equal(t, winners, m.column("block"))
	m.assertWhole("out")
}

func TestAPartialRunIsNoBaseline(t *testing.T) {
	m := newMachine(t)
	m.sweep("--blocks 64,256 --out whole").exits(0)
	o := m.start(saxpy("--blocks 64,256 --repeats 1000000")...)
	m.awaitLaunches(len(m.logLines("launch saxpy")) + 3000)
	o.signal(syscall.SIGTERM)
	o.wait().exits(130)
	m.do("compare out whole").exits(2, "the baseline out stopped early")
	m.sweep("--out next --baseline out").exits(2, "the baseline out stopped early")
	m.do("compare whole out").exits(1)
	assert.Contains(t, m.do("accept out baseline").exits(1).stdout, "stopped early")
	assert.Equal(t, compare.Failed, compare.Suites(m.suite("out"), m.suite("whole"), compare.Options{}).Verdict)
}

func TestADamagedBaselineCanBeReplaced(t *testing.T) {
	m := suiteMachine(t)
	m.do("run suite.yaml --out night").exits(0)
	m.do("accept night baseline").exits(0)
	m.write(filepath.Join("baseline", m.suite("baseline").Sweeps[0].Folder, results.FileName), "{")
	m.do("compare baseline night").exits(2, "`sweep accept --force` replaces it")
	m.do("accept night baseline --force --kernel saxpy").exits(0, "is damaged")
	assert.Contains(t, m.do("compare baseline night").exits(0).stdout, "3 same")
}

func TestAnIndexAloneIsDrawnButPassesNoComparison(t *testing.T) {
	night := filepath.Join(root, "testdata", "format-1", "night")
	index, err := results.LoadIndex(filepath.Join(night, results.SuiteFileName))
	require.NoError(t, err)
	whole, err := results.LoadSuite(night)
	require.NoError(t, err)
	assert.NoError(t, report.Suite(index).HTML(io.Discard))
	assert.Equal(t, compare.Failed, compare.Suites(index, whole, compare.Options{}).Verdict)
	assert.Equal(t, compare.Failed, compare.Suites(whole, index, compare.Options{}).Verdict)
	assert.Len(t, compare.Accept(nil, index, nil, nil, false).Refused, 5)
	assert.Len(t, compare.Accept(nil, whole, nil, nil, false).Pinned, 5)
}

func TestAnInterruptedSuiteKeepsWhatItMeasured(t *testing.T) {
	m := newMachine(t).write("suite.yaml", "blocks: 64\nkernels: [{kernel: saxpy, sizes: 1, repeats: 1}, {kernel: saxpy, sizes: 2, repeats: 1000000}, {kernel: saxpy, sizes: 3}]")
	o := m.start(list("run suite.yaml --out out")...)
	require.Eventually(t, func() bool { return len(m.logLines("unload")) > 0 }, time.Minute, 5*time.Millisecond)
	m.awaitLaunches(len(m.logLines("launch saxpy")) + 3000)
	o.signal(syscall.SIGTERM)
	o.wait().exits(130, "--resume")
	assert.Equal(t, list("ok partial not-run"), m.states("out"))
	m.assertWhole("out")
	assert.Zero(t, m.workersAlive())
}

func TestOtherPeoplesChartsAreNotReplaced(t *testing.T) {
	m := newMachine(t).write("out/report.html", "mine").write("run/result.json", string(example(t, "saxpy")))
	m.sweep("").exits(2, "has a report.html that belongs to no run")
	m.do("report run --out out").exits(2, "has a report.html that belongs to no run")
	assert.Equal(t, "mine", string(m.read("out", pageName)))
}
