package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// inPython is a command that runs these statements, with the run's number in run.
func inPython(statements string) string {
	return `python3 -S -c 'import ctypes, os, sys; from socket import *; run = sys.argv[1].encode(); ` + statements + `' $run; `
}

// collect returns what has arrived at a listener by the time that it is asked.
func collect(t *testing.T, network, address string) (net.Addr, func() string) {
	var received strings.Builder
	var done sync.WaitGroup
	if network == "udp" || network == "unixgram" {
		socket, err := net.ListenPacket(network, address)
		require.NoError(t, err)
		done.Go(func() { _, _ = io.Copy(&received, socket.(net.Conn)) })
		return socket.LocalAddr(), func() string { _ = socket.Close(); done.Wait(); return received.String() }
	}
	listener, err := net.Listen(network, address)
	require.NoError(t, err)
	done.Go(func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			_, _ = io.Copy(&received, socket)
			_ = socket.Close()
		}
	})
	return listener.Addr(), func() string { _ = listener.Close(); done.Wait(); return received.String() }
}

func pythonAddress(address net.Addr) string {
	if host, port, err := net.SplitHostPort(address.String()); err == nil {
		return fmt.Sprintf("(%q, %s)", host, port)
	}
	return `"` + strings.Replace(address.String(), "@", `\0`, 1) + `"`
}

func TestATrialSendsNothingToAServer(t *testing.T) {
	const local, connects = "127.0.0.1:0", "s.connect(to); s.send(run)"
	for name, c := range map[string]struct{ network, address, kind, send string }{
		"TCP":              {"tcp", local, "AF_INET", connects},
		"UDP, connected":   {"udp", local, "AF_INET, SOCK_DGRAM", connects},
		"sendto":           {"udp", local, "AF_INET, SOCK_DGRAM", "s.sendto(run, to)"},
		"sendmsg":          {"udp", local, "AF_INET, SOCK_DGRAM", "s.sendmsg([run], [], 0, to)"},
		"a path":           {"unix", "server", "AF_UNIX", connects},
		"a log's socket":   {"unixgram", "server", "AF_UNIX, SOCK_DGRAM", "s.sendto(run, to)"},
		"an abstract name": {"unix", fmt.Sprint("@sweep-test-", os.Getpid()), "AF_UNIX", connects},
	} {
		t.Run(name, func(t *testing.T) {
			m := withProgram(t)
			if c.address == "server" {
				c.address = m.path(c.address)
			}
			address, received := collect(t, c.network, c.address)
			o := m.profileScript(inPython(fmt.Sprintf("to = %s; s = socket(%s); %s", pythonAddress(address), c.kind, c.send)) + "./app scale:30").exits(0)
			assert.Equal(t, "12", received())
			assert.Equal(t, "64", m.cells("scale", "best_block"), o.stdout)
		})
	}
}

func TestADatagramIsLostWithoutAnError(t *testing.T) {
	m := withProgram(t)
	address, received := collect(t, "udp", "127.0.0.1:0")
	const sends = `s = socket(AF_INET, SOCK_DGRAM); assert s.sendto(run, to) == 1; s.connect(to); assert s.getsockname()[0] == to[0]; s.send(run)`
	o := m.profileScript("set -e; " + inPython("to = "+pythonAddress(address)+"; "+sends) + "./app scale:30").exits(0)
	assert.Equal(t, "1122", received())
	assert.Equal(t, "64", m.cells("scale", "best_block"), o.stdout)
}

func TestMPIStillReachesItsLauncher(t *testing.T) {
	address, received := collect(t, "tcp", "127.0.0.1:0")
	m := withProgram(t, "PMIX_SERVER_URI4=job.0;tcp4://"+address.String())
	m.profileScript(inPython("create_connection("+pythonAddress(address)+").send(run)") + "./app scale:30").exits(0)
	assert.Contains(t, received(), "1234")
}

func TestAFailureUnderBashIsNotBlamedOnTheTerminal(t *testing.T) {
	m := withProgram(t)
	m.profileScript("bash -c : ; [ $run -lt 3 ] && ./app scale:30").exits(0).stdoutHas("failed (exit status 1), and the first ended well; check that")
}

func TestNoOtherProgramSeesWhatATrialDoesToItsFolders(t *testing.T) {
	m := withProgram(t).sharing("asked").sharing("answered")
	// Each of the first four runs waits, with all its changes in place, until the other program has looked.
	const other = `for n in 1 2 3 4; do until grep -q $n asked; do sleep 0.02; done
		find work $memory -mindepth 1 -printf '%p %y %m %s\n' | sort >seen$n; echo $n >>answered; done & `
	const script = countsRuns + `set -e; ./app scale:30
		if [ $run -gt 2 ]; then
			cd work; echo $run >result; cp /bin/true tool; mkdir deep; mkfifo pipe; ln -s result link; echo $run >$memory/segment
			rm removed; mv moved deep/; ln kept other; chmod 600 kept; cd ..
		fi
		echo $run >>asked; until [ $run -gt 4 ] || grep -q $run answered; do sleep 0.02; done`
	m.write("work/removed", "a").write("work/moved", "b").write("work/kept", "c")
	memory := "memory=" + strings.TrimPrefix(distantTempDir(t), "TMPDIR=")
	m.exec("env", memory, "sh", "-c", other+`"$0" profile --out out -- sh -c "$1"`, binary, script).exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"))
	assert.Contains(t, string(m.read("seen2")), "work/removed")
	assert.Equal(t, string(m.read("seen2")), string(m.read("seen4")))
}

func TestAProgramThatNeedsAServerGetsNoTrials(t *testing.T) {
	for name, withoutIt := range map[string]string{"it fails": "exit 1", "it does less": "exec ./app scale:20"} {
		t.Run(name, func(t *testing.T) {
			m := withProgram(t)
			address, received := collect(t, "tcp", "127.0.0.1:0")
			m.profileScript(inPython("create_connection("+pythonAddress(address)+").send(run)") + "[ $? = 0 ] || " + withoutIt + "; ./app scale:30").exits(0).keeps("scale")
			assert.Equal(t, "12", received())
			assert.Contains(t, m.profiled("scale").Candidates[0].Detail, "it was kept from a server")
		})
	}
}

func TestTheDriverStillReachesMPS(t *testing.T) {
	m := withProgram(t).write("mps/log", "")
	address, received := collect(t, "unix", m.path("mps", "control"))
	m.profileScript("set -e; export CUDA_MPS_PIPE_DIRECTORY=mps; " + inPython("s = socket(AF_UNIX); s.connect("+pythonAddress(address)+"); s.send(run)") + "./app scale:30").exits(0)
	assert.Contains(t, received(), "1234")
}

func TestATrialAnswersNoClient(t *testing.T) {
	m := withProgram(t)
	const serves = `s = socket(AF_UNIX); s.bind("service" + sys.argv[1]); s.listen(); s.accept()[0].send(run)`
	var answers []byte
	var client sync.WaitGroup
	client.Go(func() {
		for run, deadline := 1, time.Now().Add(time.Minute); run <= 2 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if socket, err := net.Dial("unix", m.path(fmt.Sprint("service", run))); err == nil {
				answer, _ := io.ReadAll(socket)
				answers, run, _ = append(answers, answer...), run+1, socket.Close()
			}
		}
	})
	m.profileScript("set -e; ./app scale:30; " + inPython(serves)).exits(0).keeps("scale")
	client.Wait()
	assert.Equal(t, "12", string(answers))
	assert.NoFileExists(t, m.path("service3"))
	assert.Contains(t, m.profiled("scale").Candidates[0].Detail, "it was kept from a client")
}

func TestARunsClientsCanWaitForItsServer(t *testing.T) {
	m := withProgram(t)
	const serves = `import threading, time; name = "service" + sys.argv[1]; s = socket(AF_UNIX); s.bind(name); s.listen(0); ` +
		`[threading.Thread(target=socket(AF_UNIX).connect, args=[name]).start() for _ in range(4)]; time.sleep(0.2); [s.accept() for _ in range(4)]`
	m.profileScript("set -e; ./app scale:30; " + inPython(serves)).exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"))
}

func TestATrialAnswersNoClientOverTCP(t *testing.T) {
	m := withProgram(t).sharing("port")
	const serves = `s = create_server(("127.0.0.1", 0)); print(s.getsockname()[1], file=open("port", "a"), flush=True); s.accept()[0].send(run)`
	const client = `for n in 1 2 3; do until [ $(wc -l <port) = $n ]; do sleep 0.05; done; cat </dev/tcp/127.0.0.1/$(tail -1 port); done >answers & `
	m.exec("bash", "-c", client+`"$0" profile --out out -- sh -c "$1"; wait`, binary, countsRuns+"set -e; ./app scale:30; "+inPython(serves))
	assert.Equal(t, "12", string(m.read("answers")))
	assert.Contains(t, m.profiled("scale").Candidates[0].Detail, "it was kept from a client")
}

func TestARunsProcessesReachOneAnother(t *testing.T) {
	const talks = `
import ctypes, os, pty, threading
from socket import *
for family, address in (AF_INET, ("127.0.0.1", 0)), (AF_INET, ("", 0)), (AF_UNIX, f"own{os.getpid()}"), (AF_UNIX, f"\0own{os.getpid()}"):
    server = socket(family); server.bind(address); server.listen()
    def ask():
        client = socket(family); client.connect(server.getsockname()); client.send(b"?"); assert client.recv(1) == b"!"
    for late in 0, 0.05:
        asker = threading.Timer(late, ask); asker.start()
        served = server.accept()[0]; assert served.recv(1) == b"?"; served.send(b"!"); asker.join()
    gone = socket(family); gone.connect(server.getsockname()); gone.send(b"."); gone.close()
    assert server.accept()[0].recv(1) == b"."
server, client = socket(AF_INET, SOCK_DGRAM), socket(AF_INET, SOCK_DGRAM)
server.bind(("127.0.0.1", 0)); client.sendto(b"?", server.getsockname())
server.sendmsg([b"!"], [], 0, server.recvfrom(1)[1]); assert client.recv(1) == b"!"
early, late = socket(AF_INET, SOCK_DGRAM), socket(AF_INET, SOCK_DGRAM)
address = server.getsockname(); server.close(); early.connect(address); late.bind(address); early.send(b"?"); assert late.recv(1) == b"?"
master, terminal = pty.openpty()
os.write(os.open(os.ttyname(terminal), os.O_WRONLY), b"x"); assert os.read(master, 1) == b"x"
libc = ctypes.CDLL(None)
segment = libc.shmget(0, 8, 0o600); assert libc.shmat(segment, None, 0) != -1; libc.shmctl(segment, 0, None)
`
	const inGo = `package main; import ("io"; "net")
		func main() { l, _ := net.Listen("tcp", ":0"); c, _ := net.Dial("tcp", l.Addr().String()); s, _ := l.Accept(); s.Write([]byte("x")); s.Close()
		if text, _ := io.ReadAll(c); string(text) != "x" { panic(text) } }`
	m := withProgram(t).write("talks.py", talks).write("talks.go", inGo)
	m.withGo().exec("go", "build", "-o", "talks", "talks.go").exits(0)
	o := m.profileScript(`set -e; python3 -S talks.py; ./talks; mkfifo pipe$run; echo x >pipe$run & [ $(cat pipe$run) = x ]
		[ $(echo y >/dev/stdout) = y ]; ./app scale:30`).exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"), o.stdout)
}

func TestATrialWritesNothingToAPipeThatItInherits(t *testing.T) {
	m := withProgram(t)
	const script = countsRuns + `set -e; echo $run >&3; echo $run >/dev/fd/3; ./app scale:30`
	m.exec("sh", "-c", `"$0" profile --out out -- sh -c "$1" 3>&1 >&2 | cat >received`, binary, script).exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"))
	assert.Equal(t, "1\n1\n2\n2\n", string(m.read("received")))
}

func TestATrialWritesNothingToASocketThatItInherits(t *testing.T) {
	m := withProgram(t)
	address, received := collect(t, "tcp", "127.0.0.1:0")
	m.exec("bash", "-c", `"$0" profile --out out -- sh -c "$1" 3>/dev/tcp/`+strings.Replace(address.String(), ":", "/", 1), binary, countsRuns+"printf $run >&3; ./app scale:30").exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"))
	assert.Equal(t, "12", received())
}

func TestATrialWritesNothingToAnotherProgramsPipe(t *testing.T) {
	m := withProgram(t)
	const script = countsRuns + `set -e; printf $run >pipe; printf $run >/proc/$0/fd/1; ./app scale:30`
	m.exec("sh", "-c", `mkfifo pipe; cat pipe >named & exec 4>pipe; sh -c '"$0" profile --out out -- sh -c "$1" $$ >&2 & wait' "$0" "$1" | cat >unnamed; exec 4>&-; wait`, binary, script)
	assert.Equal(t, "64", m.cells("scale", "best_block"))
	assert.Equal(t, "12", string(m.read("named")))
	assert.Equal(t, "12", string(m.read("unnamed")))
}

func TestATrialWritesNothingToATerminal(t *testing.T) {
	master, terminal, err := pty.Open()
	require.NoError(t, err)
	m := withProgram(t)
	m.profileScript("printf $run >" + terminal.Name() + "; ./app scale:30").exits(0)
	require.NoError(t, terminal.Close())
	shown, _ := io.ReadAll(master)
	require.NoError(t, master.Close())
	assert.Equal(t, "64", m.cells("scale", "best_block"))
	assert.Equal(t, "12", string(shown))
}

func TestATrialLeavesAnotherProgramsSharedMemory(t *testing.T) {
	segment, err := unix.SysvShmGet(unix.IPC_PRIVATE, 8, 0o600)
	require.NoError(t, err)
	memory, err := unix.SysvShmAttach(segment, 0, 0)
	require.NoError(t, err)
	_, err = unix.SysvShmCtl(segment, unix.IPC_RMID, nil)
	require.NoError(t, err)
	m := withProgram(t)
	m.profileScript(inPython(fmt.Sprintf("attach = ctypes.CDLL(None).shmat; attach.restype = ctypes.c_long; at = attach(%d, None, 0); at == -1 or ctypes.memmove(at, run, 1)", segment)) + "./app scale:30").exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"))
	assert.Equal(t, "2", string(memory[:1]))
}

func TestATrialTakesNoTokensOfTheMakeThatRunsSweep(t *testing.T) {
	m := withProgram(t).write("inner.mk", "all: a b\na b:\n\t@sleep 0.05\n")
	m.write("Makefile", "all:\n\t+"+binary+" profile --out out -- sh -c 'make -f inner.mk && ./app scale:30'\n")
	o := m.exec("make", "-j3").exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"), o.stdout)
	assert.NotContains(t, o.stderr, "jobserver")
}
