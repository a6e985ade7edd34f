package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

// mounted runs a script, in which $0 is sweep, where the folder "disk" is a file system with these options.
func (m machine) mounted(options, script string) outcome {
	if exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "none", m.dir).Run() != nil {
		m.t.Skip("this machine lets no test mount a file system")
	}
	disk := shortTempDir(m.t)
	return m.with("disk="+disk).exec("unshare", "-rm", "sh", "-c", "mount -t tmpfs -o "+options+" none $disk && "+script, binary)
}

func TestASmallTMPDIRLosesNoProcessInSilence(t *testing.T) {
	const many = `TMPDIR=$disk "$0" profile --force --out out --match none -- sh -c 'for i in $(seq 40); do ./app scale:2; ./app; done'`
	m := withProgram(t)
	m.mounted("size=4m", many).exits(0)
	assert.Equal(t, "80", m.cells("scale", "launches"))

	o := m.mounted("size=400k", many).exits(3, "TMPDIR had no room")
	assert.Contains(t, o.stdout, "(not all launches were seen;")
}

func TestATMPDIRThatRunsNoCodeIsNamed(t *testing.T) {
	withProgram(t).mounted("noexec", `TMPDIR=$disk "$0" profile --out out -- ./app scale`).exits(3, "noexec", "set TMPDIR")
}

func TestAFullDiskLeavesAWholeProfile(t *testing.T) {
	m := withProgram(t)
	m.profile("--confirm=false", "fill_with_ones").exits(0)
	failures := 0
	for _, free := range []int{4, 12, 24, 48, 96, 160} {
		script := fmt.Sprintf(`cp -r out $disk/out; head -c %dk /dev/zero >$disk/room; cat /dev/zero >$disk/rest; rm $disk/room
			"$0" profile --force --confirm=false --out $disk/out -- sh -c './app scale:3 scale_a_tile:3 scale_in_strides:3'
			code=$?; rm -rf left; cp -r $disk/out left; exit $code`, free)
		if o := m.mounted("size=2m", script); o.code != 0 {
			o.exits(3, "no space left")
			assert.NotContains(t, o.stderr, "Saved profile.json")
			failures++
		}
		_, err := results.LoadProfile(m.path("left"))
		assert.NoError(t, err, "with %d KiB free", free)
	}
	assert.GreaterOrEqual(t, failures, 4)
}

func TestAProcessWithoutTheLibraryIsNamed(t *testing.T) {
	m := withProgram(t)
	o := m.profileScript("./app scale:9; export OLD=$LD_PRELOAD; LD_PRELOAD= timeout 1 ./app scale forever; true").exits(3, "program used the driver without sweep's library")
	assert.Contains(t, o.stdout, "(not all launches were seen;")
	assert.Equal(t, results.CannotBeChecked, m.profiled("scale").Candidates[0].Verdict)
}

func TestAClientThatStartsProcessesElsewhereIsNamed(t *testing.T) {
	m := withProgram(t)
	m.exec("cp", "/bin/bash", "docker").exits(0)
	o := m.profileScript("./app scale:9; ./docker -c 'sleep 0.5; true'").exits(3, "what the program starts through docker is out of sweep's sight")
	assert.Contains(t, o.stdout, "(not all launches were seen;")
	assert.Equal(t, results.CannotBeChecked, m.profiled("scale").Candidates[0].Verdict)
}

func TestAProcessThatKeepsOnlyLDPreloadIsSeen(t *testing.T) {
	m := withProgram(t)
	m.profileScript("./app scale:9; env -i LD_PRELOAD=$LD_PRELOAD LD_LIBRARY_PATH=$LD_LIBRARY_PATH ./app scale:9").exits(0)
	assert.Equal(t, "18 64", m.cells("scale", "launches best_block"))
}

func TestWorkInTheBackgroundIsWaitedFor(t *testing.T) {
	for _, script := range []string{"(sleep 1.5; ./app scale:9) &", "setsid sh -c 'sleep 1.5; ./app scale:9' >/dev/null 2>&1 &"} {
		t.Run(script, func(t *testing.T) {
			m := withProgram(t)
			m.profileScript(script).exits(0, "which the program has left running")
			assert.Equal(t, "9 swept 64", m.cells("scale", "launches status best_block"))
		})
	}
	t.Run("but not a daemon", func(t *testing.T) {
		m := withProgram(t)
		m.profileScript("./app forever & echo $! >pid; ./app scale:9").exits(3, "program outlived the program")
		assert.Equal(t, "9 swept 64", m.cells("scale", "launches status best_block"))
		assert.False(t, isRunning(m.pids()[0]))
	})
}

func (m machine) pids() (pids []int) {
	text, _ := os.ReadFile(m.path("pid"))
	for _, word := range strings.Fields(string(text)) {
		pid, _ := strconv.Atoi(word)
		pids = append(pids, pid)
	}
	return pids
}

// isRunning is false for a zombie, which has no executable.
func isRunning(pid int) bool {
	_, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return err == nil
}

func (m machine) assertNothingIsLeft(temporary string) {
	require.EventuallyWithT(m.t, func(t *assert.CollectT) {
		for _, pid := range m.pids() {
			assert.False(t, isRunning(pid))
		}
		left, _ := filepath.Glob(temporary + "/*")
		assert.Empty(t, left)
		assert.Zero(t, m.workersAlive())
	}, 2*time.Minute, 20*time.Millisecond)
}

func TestHoweverAProfileEndsNothingIsLeft(t *testing.T) {
	const stubborn = `trap '' TERM HUP; setsid env -i sleep 600 & a=$!; (sleep 600 & echo $! >inner); echo $$ $a $(cat inner) >pid; ./app scale:5 forever`
	for name, end := range map[string]func(o outcome){
		"SIGTERM": func(o outcome) { _ = o.cmd.Process.Signal(syscall.SIGTERM) }, "SIGHUP": func(o outcome) { _ = o.cmd.Process.Signal(syscall.SIGHUP) },
		"SIGKILL": func(o outcome) { _ = o.cmd.Process.Kill() }, "SIGKILL to the group": func(o outcome) { o.signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			if name == "SIGHUP" && signal.Ignored(syscall.SIGHUP) {
				t.Skip("the tests run under nohup, which sweep respects")
			}
			temporary := shortTempDir(t)
			m := withProgram(t, "TMPDIR="+temporary)
			o := m.start("profile", "--out", "out", "--", "sh", "-c", stubborn)
			require.Eventually(t, func() bool { return len(m.logLines("launch scale")) == 5 }, time.Minute, 5*time.Millisecond)
			require.Len(t, m.pids(), 3)
			end(o)
			m.assertNothingIsLeft(temporary)
			o.wait()
		})
	}
	t.Run("a closed pipe", func(t *testing.T) {
		temporary := shortTempDir(t)
		m := withProgram(t, "TMPDIR="+temporary)
		m.exec("sh", "-c", `"$0" profile --out out -- ./app scale:5 2>&1 | head -1`, binary).exits(0)
		m.assertNothingIsLeft(temporary)
	})
	t.Run("in a trial that has changed its files", func(t *testing.T) {
		temporary := shortTempDir(t)
		m := withProgram(t, "TMPDIR="+temporary).write("precious", "data").sharing("changed")
		o := m.start("profile", "--out", "out", "--", "sh", "-c", countsRuns+"./app scale:5; [ $run -lt 3 ] || { rm precious; touch lock; echo >>changed; sleep 600; }")
		require.Eventually(t, func() bool { return len(m.read("changed")) > 0 }, time.Minute, 5*time.Millisecond)
		o.signal(syscall.SIGKILL)
		m.assertNothingIsLeft(temporary)
		o.wait()
		assert.NoFileExists(t, m.path("lock"))
		assert.Equal(t, "data", string(m.read("precious")))
	})
}

func TestACompilerDoesNotOutliveAKill(t *testing.T) {
	temporary := shortTempDir(t)
	m := withTiled(t).with("TMPDIR="+temporary, "NVCC="+os.Getenv("NVCC"))
	m.script("nvcc", `case "$*" in *--keep*) sleep 600 & echo $! >>pid; wait;; esac; exec $NVCC "$@"`)
	o := m.start(tiled("--compiler ./nvcc")...)
	require.Eventually(t, func() bool { return len(m.pids()) > 0 }, time.Minute, 5*time.Millisecond)
	require.NoError(t, o.cmd.Process.Kill())
	m.assertNothingIsLeft(temporary)
	o.wait()
}

func TestTheNextRunRemovesWhatNoSweepHolds(t *testing.T) {
	m := withProgram(t).write("tmp/sweep-1/in-use", "").write("tmp/sweep-1/captures/before.bin", "data").write("tmp/sweep-notes/mine", "")
	m.write("tmp/sweep-2/in-use", "")
	held, err := os.Open(m.path("tmp/sweep-2/in-use"))
	require.NoError(t, err)
	require.NoError(t, syscall.Flock(int(held.Fd()), syscall.LOCK_EX))
	m.with("TMPDIR=tmp").do("kernels").exits(0)
	assert.Equal(t, list("sweep-2 sweep-notes"), m.files("tmp"))
	assert.NoError(t, held.Close())
}

func TestWhatTheProgramDoesNotReadStaysInStdin(t *testing.T) {
	socket := func() (*os.File, *os.File, error) {
		ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		return os.NewFile(uintptr(ends[0]), ""), os.NewFile(uintptr(ends[1]), ""), err
	}
	for name, open := range map[string]func() (*os.File, *os.File, error){"a pipe": os.Pipe, "a socket": socket} {
		for script, left := range map[string]string{"./app scale": "one\ntwo\n", `read line; [ $line = one ] && ./app scale`: "two\n"} {
			t.Run(name+" "+script, func(t *testing.T) {
				m := withProgram(t)
				stdin, feed, err := open()
				require.NoError(t, err)
				_, err = feed.WriteString("one\ntwo\n")
				require.NoError(t, err)
				cmd := m.command(binary, "profile", "--out", "out", "--", "sh", "-c", script)
				cmd.Stdin = stdin
				require.NoError(t, cmd.Start())
				outcome{machine: m, cmd: cmd}.wait().exits(0)
				assert.Equal(t, "64", m.cells("scale", "best_block"))
				require.NoError(t, feed.Close())
				rest, err := io.ReadAll(stdin)
				require.NoError(t, err)
				assert.Equal(t, left, string(rest))
			})
		}
	}
}

func TestTheProgramKeepsItsOtherDescriptors(t *testing.T) {
	m := withProgram(t).write("three", "3\n").write("four", "4\n")
	o := m.exec("sh", "-c", `"$0" profile --match none --out out -- sh -c 'cat <&3; cat <&4; ./app scale' 3<three 4<four`, binary).exits(0)
	assert.True(t, strings.HasPrefix(o.stdout, "3\n4\n"), o.stdout)
}

func TestManySmallKernelsAreSaidToBeUntried(t *testing.T) {
	m := newMachine(t)
	p := results.Profile{Format: 1, Command: []string{"app"}, RankingRun: results.ProgramRun{KernelUS: new(200.0)}}
	for i := range 200 {
		p.Kernels = append(p.Kernels, results.ProgramKernel{Name: fmt.Sprint("k", i), TotalUS: 1, Status: results.MinorKernel, Reason: "it has less than 1% of the time"})
	}
	var text strings.Builder
	require.NoError(t, p.WriteJSON(&text))
	m.write("out/profile.json", text.String()).do("report out").exits(0).
		stdoutHas("no kernel was tried; the longest of 200 has 0.5% of its GPU time", "k0 was not tried, since it has less than 1%")
}
