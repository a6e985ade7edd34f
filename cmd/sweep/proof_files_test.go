package main

import (
	"os"
	"path/filepath"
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
		rm -r tree; mkdir -p tree/$run; chmod 750 tree; cp rewritten tree/$run/copy; ln -s $run tree/link
		mv moved* moved$run; echo $run >>moved$run/inside
		[ $run -gt 2 ] && echo $run >dangling && echo 'exit 0' >script && chmod +x script && ./script && mktemp -p . >/dev/null
		if [ $run -gt 2 ]; then
			echo x >part; mv part still/; rm still/part
			exec 3<still/old; echo spoilt >/dev/fd/3; chmod 600 still/old; rm still/pipe; chmod a-w still
			ln tree/link/copy tree/hard; ln still/old staged; rm staged; rmdir -p --ignore-fail-on-non-empty still; (cd gone; rm -r ../gone); echo x >>reused; rm reused; mkdir fresh; [ -d fresh ]
			perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Local => "fresh/socket", Listen => 1) or die'; rm fresh/socket
		fi
		cd ..; ./app scale:30`
	const listing = `cd work; find . -printf '%p %y %m %l\n' | sort; grep -R -D skip "" . 2>/dev/null | sort`
	const start = `mkdir -p work/tree work/moved work/still work/gone; mkfifo work/still/pipe
		for f in patched still/old gone/old reused; do printf abc >work/$f; done; ln -s nowhere work/dangling`

	for name, env := range map[string]string{"TMPDIR is near": "", "TMPDIR is on another file system": distantTempDir(t)} {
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

// distantTempDir sets TMPDIR to a folder on another file system.
func distantTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "") //nolint:usetesting // t.TempDir is near
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	return "TMPDIR=" + dir
}

func TestARemovedFileKeepsItsOtherNames(t *testing.T) {
	m := withProgram(t, distantTempDir(t)).write("data", "abc")
	m.profileScript("set -e; ./app scale:30; rm -f result; ln data result; echo $run >result; [ $(cat data) = $run ]").exits(0)
	assert.Equal(t, "2\n2\n2\n", m.exec("sh", "-c", "stat -c %h data result; cat data").stdout)
	assert.Equal(t, "64", m.cells("scale", "best_block"))
}

// Run 2 changes the real folder. The later ones start from a copy of it as it was, and must see just what run 2 did.
func TestATrialSeesItsOwnNamesAsIfTheyWereReal(t *testing.T) {
	const start = `for w in work1 work2 work3; do mkdir -p $w/old/inner $w/empty $w/full $w/full2 $w/last $w/many; cd $w
		for f in a b c lock old/inner/d full/e; do echo $f >$f; done; ln -s ../a old/up; touch many/$(seq -s " many/" -f %0100g 400); cd ..; done`
	const script = `./app scale:30 >/dev/null; top=$PWD; cd work$((run < 3 ? run : 3)); here=$PWD; (exec 2>&1
		mkdir -p new/sub/; mv old new/sub/; cat new/sub/old/inner/d; echo z >new/sub/a
		mv a new/a; ln -s ../../b new/sub/up; cat new/sub/up; readlink new/sub/up new/a; test -r new/a && test ! -e a && echo moved
		rmdir full; rmdir b; unlink empty; mv -T new full; mv -T b empty; mkdir b; mkdir none/x; ln c c; mv -n c b; mv -T full empty; cat empty/e
		(cd new/sub; p=$(/bin/pwd); echo ${p#$here}; cat ../../c; realpath --relative-to=$here ../../c; echo y >../../made); cat made
		printf '#!/bin/sh\ncat $(dirname $0)/c\n' >tool; chmod +x tool; ./tool; cp tool b; chmod +x b; ./b; cp /bin/echo new/; new/echo runs
		mkdir kept; mv full2 kept/was; mkdir full2; (cd kept/was; p=$(/bin/pwd); echo ${p#$here}; ls ..); mv last last/in; ls -d last
		flock lock sh -c '(flock -n 9 || echo locked) 9>lock'
		rm many/*[1-8]; touch many/$(seq -s " many/" -f x%0100g 400); ls many | cksum; rm -r many; mkdir -m 500 locked
		perl -e 'use IO::Socket::UNIX; $s = IO::Socket::UNIX->new(Local => "socket", Listen => 1); print !!IO::Socket::UNIX->new(Peer => "socket")'
		find . -printf '%p %y %m\n' | sort; ls -l new >/dev/null) >$top/seen; cksum <$top/seen >>$top/sums`
	m := withProgram(t).sharing("sums")
	m.exec("sh", "-c", start).exits(0)
	before := m.exec("find", "work3", "-ls").stdout
	m.profileScript(script).exits(0)
	sums := strings.SplitAfter(string(m.read("sums")), "\n")
	assert.Equal(t, strings.Repeat(sums[0], 4), string(m.read("sums")), string(m.read("seen")))
	assert.Contains(t, string(m.read("seen")), "./new/sub/old/inner/d f")
	assert.Equal(t, before, m.exec("find", "work3", "-ls").stdout)
}

func TestATrialDumpsNoCore(t *testing.T) {
	m := withProgram(t)
	const crash = `ulimit -c unlimited; sh -c 'kill -ABRT $$'; true`
	if m.exec("sh", "-c", crash+"; rm core*").code != 0 {
		t.Skip("this machine dumps no core into the working folder")
	}
	m.profileScript("./app scale:30; [ $run -lt 3 ] && exit; "+crash).exits(0, "run 4")
	assert.NotContains(t, m.exec("ls").stdout, "core")
}

func TestATrialsSharedMemoryStaysInMemoryAndIsRemoved(t *testing.T) {
	m := withProgram(t).sharing("paths")
	folder := strings.TrimPrefix(distantTempDir(t), "TMPDIR=")
	m.profileScript("./app scale:30; exec 3>" + folder + "/segment$run; readlink /proc/self/fd/3 >>paths").exits(0)
	paths := strings.Fields(string(m.read("paths")))
	require.Len(t, paths, 4)
	assert.Regexp(t, "^/dev/shm/", paths[3])
	assert.NoDirExists(t, filepath.Dir(filepath.Dir(paths[3])))
}

func TestATrialLeavesTheFilesByAnyPath(t *testing.T) {
	m := withProgram(t)
	const script = `set -e; ./app scale:30; ln -sfn /proc/self/cwd here; exec 3<.
		for folder in /proc/self/cwd //proc/thread-self/root$PWD /proc/$$/cwd /proc/$$/task/$$/fd/3 /proc/..$PWD /sys/..$PWD here; do
			echo $run >>$folder/log; [ $(tail -1 log) = $run ]; [ $(tail -1 $folder/log) = $run ]; touch $folder/new$run
		done
		[ $run -lt 3 ] || echo spoilt <input >/dev/stdin`
	m.write("input", "abc").profileScript(script).exits(0, "with block 64 for scale")
	assert.Equal(t, "64", m.cells("scale", "best_block"))
	assert.Equal(t, strings.Repeat("1\n", 7)+strings.Repeat("2\n", 7), string(m.read("log")))
	assert.Equal(t, "abc", string(m.read("input")))
	assert.NoFileExists(t, m.path("new3"))
}

func TestAnotherProgramsLinesStay(t *testing.T) {
	m := withProgram(t)
	const script = countsRuns + `exec 3>>shared; read -r _ <asked; read -r _ <done; echo own >&3; ./app scale:30`
	const other = `mkfifo asked done; while :; do : >asked; echo other >>shared; : >done; done >/dev/null 2>&1 & `
	m.exec("sh", "-c", other+`"$0" profile --out out -- sh -c "$1"; code=$?; kill $!; exit $code`, binary, script).exits(0, "with block 64 for scale")
	assert.Equal(t, len(m.read("runs")), strings.Count(string(m.read("shared")), "other"))
	assert.Equal(t, 2, strings.Count(string(m.read("shared")), "own"))
}

func TestATrialLeavesAFileThatItInheritsOpen(t *testing.T) {
	m := withProgram(t)
	const script = countsRuns + `set -e; echo $run >&3; echo $run >&4; [ $(tail -1 written) = $run ]; ./app scale:30`
	m.exec("sh", "-c", `"$0" profile --out out -- sh -c "$1" 3>written 4>>appended`, binary, script).exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"))
	assert.Equal(t, "1\n2\n", string(m.read("written")))
	assert.Equal(t, "1\n2\n", string(m.read("appended")))
}

func TestAnInterruptedTrialLeavesTheFiles(t *testing.T) {
	m := withProgram(t)
	m.profileScript(`rm -f result; echo $run >result; [ $run = 4 ] && kill -INT $(cut -d" " -f4 /proc/$PPID/stat) && exec sleep 5; ./app scale:30`).exits(130)
	assert.Equal(t, "2\n", string(m.read("result")))
}

const (
	appenderInC = `#include <stdio.h>
		int main(void) { return fputs("line\n", fopen("log", "a")) < 0; }`
	appenderInGo = `package main; import "os"
		func main() { f, _ := os.OpenFile("log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); f.WriteString("line\n") }`
)

// starter is a script that builds ./start from these statements of C.
func starter(statements string) string {
	return `echo 'int main(void) { ` + statements + `; }' | gcc -D_GNU_SOURCE -include stdio.h -include stdlib.h -include unistd.h -include fcntl.h ` +
		`-include spawn.h -include sys/wait.h -include sys/syscall.h -include sys/mman.h -include sys/prctl.h -xc -o start -`
}

func TestATrialLeavesTheFilesHoweverTheyAreWritten(t *testing.T) {
	const static, appends = "gcc -static -o tool tool.c; ", `O_WRONLY | O_CREAT | O_APPEND`
	for name, c := range map[string]struct{ build, start string }{
		"static":         {static, "./tool"},
		"Go":             {"go build -o tool tool.go", "./tool"},
		"no environment": {"gcc -o tool tool.c", "env -i ./tool"},
		"a raw open":     {starter(`write(syscall(SYS_openat, AT_FDCWD, "log", ` + appends + `, 0600), "line\\n", 5)`), "./start"},
		"a raw exec":     {static + starter(`syscall(SYS_execve, "./tool", environ, NULL)`), "./start"},
		"openat2": {starter(`long how[3] = {` + appends + `, 0600};
			write(syscall(SYS_openat2, AT_FDCWD, "log", how, sizeof how), "line\\n", 5)`), "./start"},
		"posix_spawn's own open": {starter(`int pid; posix_spawn_file_actions_t files; posix_spawn_file_actions_init(&files);
			posix_spawn_file_actions_addopen(&files, 1, "log", ` + appends + `, 0600);
			posix_spawnp(&pid, "echo", &files, 0, (char *[]){"echo", "line", 0}, environ); wait(0)`), "./start"},
		"a leak check": {"gcc -fsanitize=leak -o tool tool.c", "./tool"},
	} {
		t.Run(name, func(t *testing.T) {
			m := withProgram(t).write("tool.c", appenderInC).write("tool.go", appenderInGo)
			m.withGo().exec("sh", "-ec", c.build).exits(0)
			o := m.profileScript("./app scale:30; " + c.start).exits(0)
			assert.Equal(t, "64", m.cells("scale", "best_block"), o.stdout)
			assert.Equal(t, "line\nline\n", string(m.read("log")), "from two unchanged runs")
		})
	}
}

func TestAStaticCommandGetsAdvice(t *testing.T) {
	m := withProgram(t)
	m.exec("sh", "-c", starter(`return system("./app scale:30")`)+" -static").exits(0)
	o := m.do("profile --out out -- ./start").exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"), o.stdout)
}

func TestProcessesThatMakeOneFileAtOnceShareIt(t *testing.T) {
	m := withProgram(t)
	o := m.profileScript(`set -e; for i in $(seq 20); do echo $i >>log$run & done; wait; [ $(wc -l <log$run) = 20 ]; ./app scale:30`).exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"), o.stdout)
	assert.NoFileExists(t, m.path("log3"))
}

func TestATracedProcessStopsAndGoesOn(t *testing.T) {
	m := withProgram(t)
	o := m.profileScript(`set -e; sh -c 'kill -STOP $$; echo >woken$0' $run &
		until grep -qi '^State:.t' /proc/$!/status; do :; done; sleep 0.2; [ ! -e woken$run ]
		until [ -e woken$run ]; do kill -CONT $! || :; done; ./app scale:30`).exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"), o.stdout)
}

func TestAChangeInAContainerIsRefused(t *testing.T) {
	m := withProgram(t).write("tool.c", appenderInC)
	if m.exec("unshare", "-Um", "true").code != 0 {
		t.Skip("this machine has no user namespaces")
	}
	m.exec("gcc", "-o", "tool", "tool.c").exits(0)
	m.profileScript("./app scale:30; unshare -Um ./tool").exits(0).keeps("scale")
	assert.Equal(t, "line\nline\n", string(m.read("log")), "from two unchanged runs")
	assert.Contains(t, m.profiled("scale").Candidates[0].Detail, "it changes files in a container")
}

func TestAFolderTooDeepToNameIsRefused(t *testing.T) {
	m := withProgram(t)
	const descend = `for i in $(seq 22); do mkdir -p $(printf %0200d 0); cd -P 0*; done; `
	m.profileScript("./app scale:30; " + descend + "echo $run >>log; true").exits(0).keeps("scale")
	assert.Equal(t, "1\n2\n", m.exec("sh", "-c", descend+"cat log").stdout)
}

func TestAProgramThatCannotBeTracedGetsNoTrials(t *testing.T) {
	m := withProgram(t)
	m.exec("sh", "-ec", starter(`struct sock_filter deny[] = {{BPF_LD | BPF_ABS, 0, 0, 0}, {BPF_JMP | BPF_JEQ, 0, 1, SYS_ptrace},
			{BPF_RET, 0, 0, SECCOMP_RET_ERRNO | 1}, {BPF_RET, 0, 0, SECCOMP_RET_ALLOW}};
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, deny});
		return system(getenv("COMMAND"))`)+" -include linux/filter.h -include linux/seccomp.h").exits(0)
	m.exec("env", "COMMAND="+binary+" profile --out out -- sh -c 'echo line >>log; ./app scale:30'", "./start").exits(0).keeps("scale")
	assert.Equal(t, "line\nline\n", string(m.read("log")), "from two unchanged runs")
	assert.Contains(t, m.profiled("scale").Candidates[0].Detail, "it cannot be traced")
}
