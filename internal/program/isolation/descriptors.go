package isolation

import (
	"errors"
	"os"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"
)

// replaceInheritedOutputs is for the descriptors that the program inherits open for writing, as after 3>log or 3> >(gzip).
// A file is replaced by a copy, and a pipe, a socket or a device by /dev/null, since what those have taken cannot be taken back.
func (f *privateFiles) replaceInheritedOutputs() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for i := 0; i < len(entries) && err == nil; i++ {
		path := "/proc/self/fd/" + entries[i].Name()
		descriptor, _ := strconv.Atoi(entries[i].Name())
		closesOnExec, _ := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0)
		flags, _ := unix.FcntlInt(uintptr(descriptor), unix.F_GETFL, 0)
		file, _ := os.Stat(path)
		if descriptor <= 2 || closesOnExec != 0 || flags&unix.O_ACCMODE == unix.O_RDONLY || file == nil {
			continue
		}
		flags &= unix.O_ACCMODE | unix.O_APPEND
		switch {
		case file.Mode().Type() == os.ModeSocket:
			f.noteCutOff("a socket that it inherits")
			err = reopen(descriptor, os.DevNull, flags)
		case file.Mode()&(os.ModeNamedPipe|os.ModeDevice) != 0:
			err = reopen(descriptor, os.DevNull, flags)
		case file.Mode().IsRegular():
			err = f.reopenCopy(descriptor, path, file, flags)
		}
	}
	return withoutPath(err)
}

func (f *privateFiles) reopenCopy(descriptor int, path string, file os.FileInfo, flags int) error {
	absolute, _ := os.Readlink(path) // it only names the copy
	copied, err := f.ensureCopy(absolute, file, path)
	if err != nil {
		return err
	}
	return reopen(descriptor, copied, flags)
}

// withoutJobserver is for a make that runs sweep. One under sweep would take its tokens, and give them back to /dev/null.
func withoutJobserver(makeFlags string) string {
	return regexp.MustCompile(`--jobserver-\S+`).ReplaceAllString(makeFlags, "")
}

// reopen keeps the descriptor's number and its place in the file.
func reopen(descriptor int, path string, flags int) error {
	place, _ := unix.Seek(descriptor, 0, unix.SEEK_CUR)
	opened, err := unix.Open(path, flags, 0)
	if err != nil {
		return err
	}
	_, err = unix.Seek(opened, place, unix.SEEK_SET)
	return errors.Join(err, unix.Dup3(opened, descriptor, 0), unix.Close(opened))
}
