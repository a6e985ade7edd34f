package isolation

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// This file has the pipes, devices and sockets that have a path.

// harmlessDevices take nothing out of the run. The later ones are those of GPUs: also with GDRCopy, in WSL and on a Jetson.
var harmlessDevices = []string{
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/ptmx", "/dev/pts/ptmx",
	"/dev/nvidia", "/dev/dri/", "/dev/gdrdrv", "/dev/dxg", "/dev/nvgpu", "/dev/nvhost", "/dev/nvmap", "/dev/nvsci", "/dev/host1x",
}

// harmlessServices are the driver's daemons, and those that the C library asks for the names of users and hosts.
var harmlessServices = []string{
	"/run/nvidia", "/var/run/nvidia", "/run/nscd/", "/var/run/nscd/", "/run/nslcd/", "/var/lib/sss/pipes/nss", "/run/systemd/userdb/", "/run/systemd/resolve/",
}

// planSpecialFile opens /dev/null in the place of a pipe or a device that would take the run's output away.
func (f *privateFiles) planSpecialFile(call systemCall, path filePath, file fs.FileInfo) callPlan {
	isPipe := file.Mode().Type() == fs.ModeNamedPipe
	switch {
	case call.flags&unix.O_ACCMODE == unix.O_RDONLY, !isPipe && file.Mode()&fs.ModeDevice == 0, f.staysInRun(call.thread, path, file):
		return callPlan{mayWait: true}
	case isPipe:
		f.noteCutOff("a pipe that it did not make")
	case path.absolute != "/dev/tty": // which bash opens at every start
		f.noteCutOff("a device")
	}
	return callPlan{otherPath: os.DevNull}
}

// staysInRun reports whether what the thread writes there reaches only the run, sweep or a harmless service.
func (f *privateFiles) staysInRun(writer thread, path filePath, file fs.FileInfo) bool {
	switch {
	case !filepath.IsAbs(path.absolute): // a pipe with no name, reached through /proc
		return f.threads[path.process]
	case startsWithAny(path.absolute, harmlessDevices...), startsWithAny(path.absolute, harmlessServices...):
		return true
	case f.isOwn(path.absolute):
		return file.Mode()&fs.ModeDevice == 0
	case startsWithAny(path.absolute, "/dev/pts/"): // mpirun makes a terminal for each of its processes
		return changedNS(file) >= f.startedNS
	}
	return f.isInMPSFolder(writer, path)
}

func (f *privateFiles) isInMPSFolder(t thread, path filePath) bool {
	named := t.environment()["CUDA_MPS_PIPE_DIRECTORY"]
	folder, err := f.resolve(t, unix.AT_FDCWD, cmp.Or(named, "/tmp/nvidia-mps"), true)
	name := filepath.Base(path.absolute)
	return err == nil && folder.absolute == filepath.Dir(path.absolute) && (strings.HasPrefix(name, "control") || name == "log")
}
