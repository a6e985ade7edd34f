package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAKilledTrialLeavesNoLock(t *testing.T) {
	m := withProgram(t, twoCandidates)
	o := m.profileScript("mkdir lock || exit 3; [ $run -gt 3 ] && export STANDIN_FAULT=64:7; ./app scale:30; rmdir lock").exits(0)
	assert.Equal(t, "128", m.cells("scale", "best_block"), o.stdout)
	assert.NoDirExists(t, m.path("lock"))
}

func TestOnlyTheFirstTwoRunsLeaveFiles(t *testing.T) {
	// Each run holds itself to seeing its own changes.
	const script = `set -e; cd work
		echo $run >>appended; [ $(tail -1 appended) = $run ]
		seq $run >rewritten; [ $(stat -c %s rewritten) = $(seq $run | wc -c) ]
		printf $((run % 10)) | dd of=patched bs=1 seek=1 conv=notrunc status=none; [ $(cat patched) = a$((run % 10))c ]
		echo $run >new; mv new replaced; sed -i s/$/!/ replaced; [ $(cat replaced) = $run! ]
		rm -r tree; mkdir -p tree/$run; chmod 750 tree; cp rewritten tree/$run/copy; ln -s $run tree/link; ln tree/link/copy tree/hard
		mv moved* moved$run; echo $run >>moved$run/inside
		[ $run -gt 2 ] && echo $run >dangling && echo 'exit 0' >script && chmod +x script && ./script && mktemp -p . >/dev/null
		cd ..; ./app scale:30`
	const listing = `cd work; find . -printf '%p %y %m %l\n' | sort; grep -R "" . 2>/dev/null | sort`
	const start = `mkdir -p work/tree work/moved; printf abc >work/patched; ln -s nowhere work/dangling`

	elsewhere, err := os.MkdirTemp("/dev/shm", "") //nolint:usetesting // it must be on another file system
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(elsewhere)) })
	for name, env := range map[string]string{"TMPDIR is near": "", "TMPDIR is on another file system": "TMPDIR=" + elsewhere} {
		t.Run(name, func(t *testing.T) {
			m := withProgram(t, env)
			m.exec("sh", "-c", start).exits(0)
			o := m.profileScript(script).exits(0)
			assert.Equal(t, "64", m.cells("scale", "best_block"), o.stdout)
			left := m.exec("sh", "-c", listing).stdout
			m.exec("sh", "-c", "rm -r work; "+start+"; for run in 1 2; do ("+script+"); done").exits(0)
			assert.Equal(t, m.exec("sh", "-c", listing).stdout, left)
		})
	}
}

func TestAnotherProgramsLinesStay(t *testing.T) {
	m := withProgram(t)
	const script = countsRuns + `exec 3>>shared; echo other >&4; echo own >&3; ./app scale:30`
	m.exec("sh", "-c", `exec 4>>shared; "$0" profile --out out -- sh -c "$1"`, binary, script).exits(0, "with block 64 for scale")
	assert.Equal(t, len(m.read("runs")), strings.Count(string(m.read("shared")), "other"))
	assert.Equal(t, 2, strings.Count(string(m.read("shared")), "own"))
}

func TestAnInterruptedTrialLeavesTheFiles(t *testing.T) {
	m := withProgram(t)
	m.profileScript(`rm -f result; echo $run >result; [ $run = 5 ] && kill -INT $(cut -d" " -f4 /proc/$PPID/stat) && exec sleep 5; ./app scale:30`).exits(130)
	assert.Equal(t, "2\n", string(m.read("result")))
}

func TestTheLastRunIsUnchanged(t *testing.T) {
	for name, script := range map[string]string{"after advice": "true", "after a trial that fails": "[ $run -gt 3 ] && export STANDIN_CRASH=64:2"} {
		t.Run(name, func(t *testing.T) {
			m := withProgram(t)
			m.profileScript(script+"; rm -f /proc/self/cwd/launches; STANDIN_LOG=launches ./app scale:3").exits(0, "with block 64 for scale")
			assert.Equal(t, 3, strings.Count(string(m.read("launches")), "launch scale 16 256"))
		})
	}
}

func TestALastRunThatGoesWrongIsAWarning(t *testing.T) {
	o := withProgram(t).profileScript("mkdir /proc/self/cwd/lock || exit 3; [ $run -gt 3 ] && export STANDIN_FAULT=64:7; ./app scale:30; rmdir /proc/self/cwd/lock")
	o.exits(0).stdoutHas("Warning: the last run was unchanged, and did not end as the first did").keeps("scale")
}

const (
	appenderInC = `#include <stdio.h>
		int main(void) { return fputs("line\n", fopen("log", "a")) < 0; }`
	appenderInGo = `package main; import ("os"; _ "runtime/cgo")
		func main() { f, _ := os.OpenFile("log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); f.WriteString("line\n") }`
)

// starter is a script that builds ./start from these statements of C.
func starter(statements string) string {
	return `echo 'int main(void) { int pid; ` + statements + `; }' | gcc -D_GNU_SOURCE -include stdio.h -include stdlib.h -include unistd.h ` +
		`-include spawn.h -include sys/wait.h -xc -o start -`
}

func TestAProgramThatWritesPastTheLibraryGetsNoTrials(t *testing.T) {
	const static, without = "gcc -static -o tool tool.c; ", "tool runs without sweep's library"
	for name, c := range map[string]struct{ build, start, detail string }{
		"static":          {static, "./tool", without},
		"found in PATH":   {"gcc -static-pie -o tool tool.c", "env PATH=/none:. tool", without},
		"Go":              {"go build -o tool tool.go", "./tool", "tool is written in Go"},
		"no environment":  {"gcc -o tool tool.c", "env -i ./tool", without},
		"removed":         {static, "cp tool own-tool; ./own-tool; rm own-tool", without},
		"an interpreter":  {static + "echo '#!./tool' >in-tool; chmod +x in-tool", "./in-tool", without},
		"from run 3 on":   {static, "[ $run -lt 3 ] || ./tool", without},
		"execl":           {static + starter(`execl("./tool", "tool", NULL)`), "./start", without},
		"posix_spawn":     {static + starter(`posix_spawn(&pid, "./tool", 0, 0, environ, environ); wait(0)`), "./start", without},
		"fexecve":         {static + starter(`fexecve(fileno(fopen("tool", "r")), environ, environ)`), "./start", "the program in file descriptor"},
		"execveat":        {static + starter(`execveat(fileno(fopen(".", "r")), "tool", environ, environ, 0)`), "./start", without},
		"Go, removed":     {"go build -o tool tool.go", "cp tool own-tool; ./own-tool; rm own-tool", "own-tool is written in Go"},
		"system, dropped": {starter(`unsetenv("LD_PRELOAD"); system("echo line >>log")`), "./start", "sh runs without sweep's library"},
	} {
		t.Run(name, func(t *testing.T) {
			m := withProgram(t).write("tool.c", appenderInC).write("tool.go", appenderInGo)
			m.withGo().exec("sh", "-ec", c.build).exits(0)
			m.profileScript("./app scale:30; " + c.start).exits(0).keeps("scale")
			assert.Equal(t, "line\nline\n", string(m.read("log")), "from two unchanged runs")
			assert.Contains(t, m.profiled("scale").Candidates[0].Detail, c.detail)
		})
	}
}

func TestAStaticCommandGetsNoTrials(t *testing.T) {
	m := withProgram(t)
	m.exec("sh", "-c", starter(`system("./app scale:30")`)+" -static").exits(0)
	m.do("profile --out out -- ./start").exits(0).keeps("scale")
	assert.Contains(t, m.profiled("scale").Candidates[0].Detail, "start runs without sweep's library")
}

func TestOrdinaryChildrenCostNoAdvice(t *testing.T) {
	m := withProgram(t).write("tool.c", appenderInC)
	const starts = `if (!fork()) execl("/bin/sh", "sh", "-c", "echo $0 $1", "l", "1", NULL); wait(0);
		if (!fork()) execlp("echo", "echo", "lp", NULL); wait(0);
		if (!fork()) execle("/bin/sh", "sh", "-c", "echo $run", NULL, environ); wait(0);
		if (!fork()) fexecve(fileno(fopen("/bin/true", "r")), environ, environ); wait(0);
		if (!posix_spawnp(&pid, "missing", 0, 0, environ, environ) || execl("missing", "", NULL) != -1) return 1;
		return system("true") || pclose(popen("true", "r"))`
	m.exec("sh", "-ec", "gcc -static -o tool tool.c; echo true >bare; chmod +x bare; "+starter(starts)).exits(0)
	o := m.profileScript(`set -e; export run; [ $run -gt 1 ] || ./tool; ./start >>started; ./bare; env ./bare
		env -i /sbin/ldconfig -p >/dev/null; ldd /bin/sh >/dev/null; ./app scale:30`).exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"), o.stdout)
	assert.Equal(t, "l 1\nlp\n1\nl 1\nlp\n2\n", string(m.read("started")))
}
