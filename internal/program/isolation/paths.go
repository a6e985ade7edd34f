package isolation

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// filePath is a path that a thread has named.
type filePath struct {
	// reachable leads to the file now, even if the tracer may not enter the folders above.
	reachable string
	// absolute leads through no link and no "..", since those may be gone when the change is undone.
	absolute string
	// process has the root, working folder or descriptor at which the path starts.
	process     thread
	followsLink bool // at its end
}

func (p filePath) startsWithAny(starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(p.absolute, start) })
}

// file is nil if the call will find none either.
func (p filePath) file() (file fs.FileInfo, err error) {
	if p.followsLink {
		file, err = os.Stat(p.reachable)
	} else {
		file, err = os.Lstat(p.reachable)
	}
	failure, _ := errors.AsType[syscall.Errno](err)
	if slices.Contains([]syscall.Errno{syscall.ENOENT, syscall.ENOTDIR, syscall.ELOOP, syscall.EACCES}, failure) ||
		failure == syscall.ENAMETOOLONG && len(p.reachable) < unix.PathMax {
		return nil, nil
	}
	return file, withoutPath(err)
}

// resolve follows a path's links as the kernel will for this thread. folder is the descriptor at which a relative path starts.
// An empty path stands for that descriptor's own file.
func (t thread) resolve(folder int32, text string, followsLink bool) (filePath, error) {
	const mostLinks = 40
	path, names := t.startOf(folder, text)
	for links := 0; len(names) > 0; {
		name := names[0]
		names = names[1:]
		if path.absolute == "/proc" && (name == "self" || name == "thread-self") && len(names) > 0 {
			path = t.folderInProc()
			continue
		}
		target, err := os.Readlink(path.reachable + "/" + name)
		switch isInProc := strings.HasPrefix(path.absolute, "/proc/"); {
		case errors.Is(err, syscall.EINVAL), err == nil && len(names) == 0 && !followsLink:
			path.reachable, path.absolute = path.reachable+"/"+name, filepath.Join(path.absolute, name)
		case isInProc && err != nil && !errors.Is(err, syscall.ENOENT) && !errors.Is(err, syscall.ENOTDIR):
			return filePath{}, withoutPath(err)
		case err != nil, links == mostLinks: // nothing is there
			rest := "/" + strings.TrimRight(name+"/"+strings.Join(names, "/"), "/")
			path.reachable, path.absolute, names = path.reachable+rest, strings.TrimSuffix(path.absolute, "/")+rest, nil
		case isInProc: // such a link leads to its file even if that has no name
			_, _ = fmt.Sscanf(path.absolute, "/proc/%d", &path.process)
			path.reachable, path.absolute = path.reachable+"/"+name, target
		case filepath.IsAbs(target):
			start, first := t.startOf(unix.AT_FDCWD, target)
			path, names, links = start, append(first, names...), links+1
		default:
			names, links = append(strings.Split(target, "/"), names...), links+1
		}
	}
	path.followsLink = followsLink
	return path, nil
}

func (t thread) folderInProc() filePath {
	folder := fmt.Sprint("/proc/", t)
	return filePath{reachable: folder, absolute: folder, process: t}
}

// startOf gives the names that lead to a path from the thread's folder in /proc.
func (t thread) startOf(folder int32, text string) (filePath, []string) {
	start := "cwd"
	if filepath.IsAbs(text) {
		start = "root"
	} else if folder != unix.AT_FDCWD {
		start = fmt.Sprint("fd/", folder)
	}
	if text != "" {
		start += "/" + strings.TrimLeft(text, "/")
	}
	return t.folderInProc(), strings.Split(start, "/")
}
