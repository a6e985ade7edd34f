// Package program runs an unmodified program with sweep's library preloaded: to time its launches, to pause at some of them,
// or to put other launches in their place and see what it then does.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/blocksweep/blocksweep/cgo/preload"
	"github.com/blocksweep/blocksweep/internal/program/isolation"
	"github.com/blocksweep/blocksweep/internal/scratch"
)

// Program can be run several times, each with the same input.
type Program struct {
	command   []string
	stopAfter time.Duration // after which a run is stopped; 0 for never
	note      func(string)

	scratch            *scratch.Folder
	preloadLibrary     string
	input              *replayableStdin
	ranked             []rankedRow   // from the ranking run
	hasUnseenProcesses bool          // see Outcome.ProgramsWithoutPreload and Outcome.RemoteLaunchers
	leftoverIdleWait   time.Duration // see MaxLeftoverIdleWait
}

// New prepares a command, whose files go into a folder that must outlast its runs. note is told what a run waits for.
func New(ctx context.Context, command []string, duration time.Duration, folder *scratch.Folder, note func(string)) (_ *Program, err error) {
	p := &Program{command: command, stopAfter: duration, note: note, scratch: folder, leftoverIdleWait: MaxLeftoverIdleWait}
	const longest = 86 // which leaves room in a socket's address
	if strings.ContainsAny(folder.Path, " :") || len(folder.Path) > longest {
		return nil, fmt.Errorf("a library cannot be preloaded from %s; set TMPDIR to a short path with no space or colon", folder.Path)
	}
	if p.preloadLibrary, err = preload.Install(ctx, folder.Path); err != nil {
		return nil, errors.Join(err, folder.CheckFreeSpace())
	}
	if err := checkLoadable(p.preloadLibrary); err != nil {
		return nil, err
	}
	p.input, err = newReplayableStdin(folder.Path)
	return p, err
}

// checkLoadable maps the library as the loader will, since that only prints a failure and goes on without it.
func checkLoadable(library string) error {
	file, err := os.Open(library)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	code, err := syscall.Mmap(int(file.Fd()), 0, 1, syscall.PROT_READ|syscall.PROT_EXEC, syscall.MAP_PRIVATE)
	if err != nil {
		return fmt.Errorf("no library can be loaded from %s, which may be mounted noexec (%w); set TMPDIR to another folder", os.TempDir(), err)
	}
	return syscall.Munmap(code)
}

// Outcome is how one run went.
type Outcome struct {
	Launches
	WallSeconds       float64
	Failure           string // how it ended, such as "exit status 3", unless that was well or it was stopped
	StoppedAtDuration bool   // by sweep, once its duration was up
	// Abandoned means that it was killed because it had gone wrong, and Hung that it took longer than its limit.
	Abandoned, Hung bool

	// ProgramsWithoutPreload are the programs that had the driver and not the library, in the ranking run.
	ProgramsWithoutPreload []string
	// RemoteLaunchers are the programs of the ranking run that have a server start processes, as docker does.
	RemoteLaunchers []string
	// StoppedLeftover is a process that outlived the program, and was stopped after it had long been idle.
	StoppedLeftover     string
	longestLeftoverIdle time.Duration // of the processes that outlived the program, before they worked again

	// CutOffFrom is something outside that a run of a proof was kept from, such as "a server".
	CutOffFrom string

	ReadBacks []ReadBack    // none in the ranking run
	Stdout    string        // of a run that does not show it
	Busy      BusyIntervals // of one that times the program
}

// WallTime is WallSeconds as a duration.
func (o Outcome) WallTime() time.Duration { return time.Duration(o.WallSeconds * float64(time.Second)) }

// NotAbandonedOrHung reports whether sweep let the program run as long as it lets every run.
func (o Outcome) NotAbandonedOrHung() bool { return !o.Abandoned && !o.Hung }

// runSetup is what a run is to do.
type runSetup struct {
	runPlan
	orders              []launchOrder
	expectedReadBacks   []ExpectedReadBack
	extremeArgumentsFor []*LaunchGroup
	onPause             func(*Paused) (mayGoOn bool) // nil if no launch pauses
	hangTimeout         time.Duration                // 0 for none
}

// run is one run under way.
type run struct {
	*Program
	runSetup
	folder     string
	supervisor *supervisor
	starting   sync.Mutex // of the supervisor, whose program may pause before that is set
	// pausedFor does not count towards the duration.
	pausedFor atomic.Int64
	paused    atomic.Bool
	abandoned atomic.Bool
}

func (p *Program) runWith(s runSetup) (Outcome, error) {
	folder := filepath.Join(p.scratch.Path, "run") // where the library looks
	if err := os.Mkdir(folder, 0o700); err != nil {
		return Outcome{}, fmt.Errorf("%w; set TMPDIR to a folder with room", err)
	}
	defer func() { _ = os.RemoveAll(folder) }() // it goes with the whole folder at the latest
	files := map[string][]byte{"plan": encode(s.runPlan), "orders": encode(s.orders), "known": encode(p.ranked), "expected": encode(s.expectedReadBacks)}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
			return Outcome{}, fmt.Errorf("%w; set TMPDIR to a folder with room", err)
		}
	}
	r := &run{Program: p, runSetup: s, folder: folder}
	outcome, err := r.runAndRemoveFiles()
	if err != nil {
		return outcome, err
	}
	// A visit can outlast the program, so this is known only now that all have ended.
	outcome.Abandoned = r.abandoned.Load()
	if !outcome.NotAbandonedOrHung() {
		outcome.Failure = ""
	}
	if err := r.readFiles(&outcome); err != nil {
		return outcome, err
	}
	outcome.hasUnseenProcesses = p.hasUnseenProcesses
	if outcome.LackedDiskSpace && s.Purpose != rankingRun {
		return outcome, errors.New("TMPDIR had no room for what the program did, so this run shows nothing; set it to a folder with room")
	}
	return outcome, nil
}

func (r *run) readFiles(o *Outcome) (err error) {
	if o.Launches, err = readTables(r.folder); err != nil {
		return err
	}
	if o.ReadBacks, err = readReadBacks(r.folder); err != nil {
		return err
	}
	if o.Busy, err = readBusy(r.folder); err != nil {
		return err
	}
	return readExtremeArguments(r.folder, r.extremeArgumentsFor)
}

func (r *run) environment() []string {
	// A launch that waits for the GPU cannot be timed apart from the host.
	variables := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "CUDA_LAUNCH_BLOCKING=") })
	if r.Purpose >= checkingRun {
		variables = append(variables, trialFolderEnvVar+"="+r.folder)
	}
	// JAX would take most of the GPU as one allocation.
	return slices.Concat([]string{"XLA_PYTHON_CLIENT_PREALLOCATE=false"}, variables, []string{supervisorEnvVar + "=" + r.preloadLibrary})
}

// runAndRemoveFiles lets only the runs whose output is shown leave any files.
func (r *run) runAndRemoveFiles() (Outcome, error) {
	outcome, err := r.startAndWait()
	if r.Purpose < checkingRun {
		return outcome, err
	}
	outcome.CutOffFrom = isolation.CutOffFrom(r.folder)
	removalErr := isolation.RemoveFiles(r.folder)
	return outcome, cmp.Or(isolation.CheckProtected(r.folder), err, removalErr)
}

// startAndWait starts the program, and waits for all its processes.
func (r *run) startAndWait() (o Outcome, err error) {
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: append([]string{"supervisor"}, r.command...), Env: r.environment(), Stdout: os.Stdout, Stderr: os.Stderr}
	stdin, release, err := r.input.fromStart()
	if err != nil {
		return o, err
	}
	defer release()
	var output keptOutput
	if r.Purpose >= checkingRun {
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, nil, stopGrace // a server that was handed the pipe must not hold it for good
	}
	if r.Purpose >= checkingRun && r.input.isTerminalOrDevice() { // nobody would see the question
		if stdin, err = os.Open(os.DevNull); err != nil {
			return o, err
		}
		defer func() { _ = stdin.Close() }() // nothing was written
	}
	signals := make(chan os.Signal, 8)
	notifyUnlessIgnored(signals)
	defer signal.Stop(signals)
	w := runWatcher{run: r, started: time.Now()}
	if r.onPause != nil {
		server, err := r.servePauses()
		if err != nil {
			return o, err
		}
		defer server.close()
	}
	r.starting.Lock()
	r.supervisor, err = startSupervisor(cmd, stdin, r.scratch.KeepAlivePipe)
	r.starting.Unlock()
	if err != nil {
		return o, err
	}
	o = w.superviseUntilExit(signals)
	o.WallSeconds, o.Stdout = time.Since(w.started).Seconds(), output.String()
	return o, nil
}

// abandon kills the run's processes before they can go on.
func (r *run) abandon() {
	r.abandoned.Store(true)
	r.starting.Lock()
	defer r.starting.Unlock()
	if r.supervisor != nil {
		r.supervisor.processes.signal(syscall.SIGKILL)
	}
}

// ErrCannotStart matches errors that mean the command is no program.
var ErrCannotStart = errors.New("cannot start the program")
