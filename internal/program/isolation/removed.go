package isolation

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// This file keeps what a run removes, so that it can be put back.

var (
	errOthersFile = errors.New("it removes a file of another user, which could not be given back to them")
	errLinkedFile = errors.New("it removes a file that has other hard links, or a socket or device; set TMPDIR to a folder on the same file system")
)

// keep comes before a name is removed. It fails unless the name can come back as it was.
func (f *privateFiles) keep(path filePath, file fs.FileInfo) (err error) {
	removal, other, isLinked := removedFile, "", false
	switch {
	case f.isMadeByRun(file), isFolderWithFiles(path, file):
		return nil
	case file.IsDir():
		removal = removedFolder
	case file.Mode()&fs.ModeNamedPipe != 0:
		removal = removedPipe
	case file.Mode()&fs.ModeSymlink != 0:
		removal = removedLink
		other, err = os.Readlink(path.reachable)
	default:
		other = f.newPath()
		if isLinked = os.Link(path.reachable, other) == nil; !isLinked {
			err = f.keepCopy(path, file, other)
		}
	}
	if user := os.Geteuid(); !isLinked && user != 0 && user != int(file.Sys().(*syscall.Stat_t).Uid) {
		return errOthersFile
	}
	if err != nil {
		return err
	}
	return errors.Join(f.journal.record(changedAttributes, path.absolute, attributesOf(path, file)), f.journal.record(removal, path.absolute, other))
}

// isFolderWithFiles is true where a removal will fail, as the last of rmdir -p does.
func isFolderWithFiles(path filePath, file fs.FileInfo) bool {
	if !file.IsDir() {
		return false
	}
	entries, _ := os.ReadDir(path.reachable)
	return len(entries) > 0
}

// keepCopy is for a TMPDIR on another file system.
func (f *privateFiles) keepCopy(path filePath, file fs.FileInfo, copied string) error {
	if !file.Mode().IsRegular() || cmp.Or(f.linksAtStart[idOf(file)], linksOf(file)) > 1 {
		return errLinkedFile
	}
	return copyFile(path.reachable, file, copied)
}

func putBackFile(kept, path string) error {
	if os.Link(kept, path) == nil {
		return nil
	}
	file, err := os.Lstat(kept)
	if err != nil {
		return err
	}
	return copyFile(kept, file, path)
}
