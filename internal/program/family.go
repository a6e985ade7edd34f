package program

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// processTree is the processes that descend from a supervisor. None can leave it, so each is asked for its parent only once.
type processTree struct {
	rootPID  int
	mutex    sync.Mutex
	isMember map[int]bool // of all the machine's processes
}

func newProcessTree(head int) *processTree { return &processTree{rootPID: head} }

// procFile is empty for a process that has ended, or is another user's.
func procFile(pid int, name string) []byte {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return data
}

func (f *processTree) members() (pids []int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	entries, _ := os.ReadDir("/proc") // without it, sweep could not have started itself
	now := map[int]bool{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == f.rootPID {
			continue
		}
		is, known := f.isMember[pid]
		if !known {
			is, known = f.descends(pid)
		}
		if known {
			now[pid] = is
		}
		if is {
			pids = append(pids, pid)
		}
	}
	f.isMember = now
	return pids
}

// descends does not know if a process on the way has just ended.
func (f *processTree) descends(pid int) (is, known bool) {
	for pid > 0 && pid != f.rootPID {
		fields := statFields(pid)
		if len(fields) < 2 {
			return false, false
		}
		pid, _ = strconv.Atoi(fields[1])
		if is, known := f.isMember[pid]; known {
			return is, true
		}
	}
	return pid == f.rootPID, true
}

func (f *processTree) signal(s syscall.Signal) {
	for _, pid := range f.members() {
		_ = syscall.Kill(pid, s) // it may have ended
	}
}

// executableName names the file that a process runs. Its own name for itself could hold its arguments.
func executableName(pid int) string {
	path, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	if err != nil {
		return "a process"
	}
	return filepath.Base(path)
}

const driverFile = "/libcuda.so"

func hasDriverLoaded(pid int) bool { return bytes.Contains(procFile(pid, "maps"), []byte(driverFile)) }

// hasDriverWithoutPreload reports whether a process has the driver, and not the library.
func hasDriverWithoutPreload(pid int, library string) bool {
	for variable := range strings.SplitSeq(string(procFile(pid, "environ")), "\x00") { // which is the quicker to read
		if strings.HasPrefix(variable, "LD_PRELOAD=") && strings.Contains(variable, library) {
			return false
		}
	}
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if errors.Is(err, fs.ErrPermission) { // another user's, as under sudo, which drops LD_PRELOAD
		return hasDriverThread(pid)
	}
	// A copy in another folder records nothing. The map has the path with its links resolved.
	inFolder := filepath.Join(filepath.Base(filepath.Dir(library)), filepath.Base(library))
	return bytes.Contains(maps, []byte(driverFile)) && !bytes.Contains(maps, []byte(inFolder))
}

// hasDriverThread goes by the names of a process's threads, which any user may read. The driver starts this one for a context.
func hasDriverThread(pid int) bool {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid)) // none if it has ended
	return slices.ContainsFunc(threads, func(thread fs.DirEntry) bool {
		return string(procFile(pid, "task/"+thread.Name()+"/comm")) == "cuda-EvtHandlr\n"
	})
}

// cpuTicks are the hundredths of a second that a process has computed for.
func cpuTicks(pid int) (ticks int) {
	const user, system = 11, 12
	if fields := statFields(pid); len(fields) > system {
		for _, field := range fields[user : system+1] {
			n, _ := strconv.Atoi(field)
			ticks += n
		}
	}
	return ticks
}

// statFields start after the process's name, which may hold anything.
func statFields(pid int) []string {
	stat := procFile(pid, "stat")
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}
