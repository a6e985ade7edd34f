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
	// absolute leads through no link and no "..".
	absolute string
	// entry is where its last name is kept, which differs from absolute at a placeholder. It is empty if there can be no such name.
	entry string
	// reachableFolder leads to the folder in which that name was looked up.
	reachableFolder string
	// process has the root, working folder or descriptor at which the path starts.
	process     thread
	followsLink bool // at its end
	// isRedirected means that the kernel would take the thread's path elsewhere, and must be given reachable.
	isRedirected bool
}

func (p filePath) redirectedTo(absolute string) filePath {
	p.reachable, p.absolute, p.isRedirected = absolute, absolute, true
	return p
}

func startsWithAny(text string, starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(text, start) })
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

// pathOf is empty for a call that names no file.
func (n *privateNames) pathOf(call systemCall) (filePath, error) {
	text, err := call.pathText()
	if err != nil || text == "" && call.kind != changesAttributes && call.kind != links { // which then take the descriptor's file
		return filePath{}, err
	}
	return n.resolve(call.thread, call.folder, text, call.followsLink() || text == "")
}

// resolve follows a path's links as the kernel would for this thread, if the run's names were real. folder is the descriptor
// at which a relative path starts. An empty path stands for that descriptor's own file.
func (n *privateNames) resolve(t thread, folder int32, text string, followsLink bool) (filePath, error) {
	const mostLinks = 40
	path, names := t.startOf(folder, text)
	for links := 0; len(names) > 0; {
		name := names[0]
		names = names[1:]
		if path.absolute == "/proc" && (name == "self" || name == "thread-self") && len(names) > 0 {
			path = t.folderInProc(path.isRedirected)
			continue
		}
		if moved, isMoved := n.movedTo[path.absolute]; isMoved && name == ".." {
			path, names = path.redirectedTo("/"), append(strings.Split(filepath.Dir(moved), "/"), names...)
			continue
		}
		next, target, err := n.lookUp(path, name)
		switch isInProc := strings.HasPrefix(path.absolute, "/proc/"); {
		case errors.Is(err, syscall.EINVAL), err == nil && len(names) == 0 && !followsLink:
			path = next
		case isInProc && err != nil && !errors.Is(err, syscall.ENOENT) && !errors.Is(err, syscall.ENOTDIR):
			return filePath{}, withoutPath(err)
		case err != nil, links == mostLinks: // nothing is there
			rest := strings.TrimRight("/"+strings.Join(names, "/"), "/")
			if path, names = next, nil; rest != "" || !errors.Is(err, syscall.ENOENT) {
				path.reachable, path.absolute, path.entry = path.reachable+rest, path.absolute+rest, ""
			}
		case isInProc: // such a link leads to its file even if that has no name
			_, _ = fmt.Sscanf(path.absolute, "/proc/%d", &path.process)
			path.reachable, path.absolute, path.entry = next.reachable, target, ""
		case filepath.IsAbs(target):
			start, first := t.startOf(unix.AT_FDCWD, target)
			start.isRedirected = next.isRedirected
			path, names, links = start, append(first, names...), links+1
		default:
			path.isRedirected, names, links = next.isRedirected, append(strings.Split(target, "/"), names...), links+1
		}
		if users, isStandIn := n.standsFor[path.absolute]; isStandIn {
			path = path.redirectedTo(users)
		}
	}
	path.followsLink = followsLink
	return path, nil
}

// lookUp goes to a name in a folder, and reads it as a link.
func (n *privateNames) lookUp(folder filePath, name string) (path filePath, target string, err error) {
	path = folder
	path.reachable, path.absolute = folder.reachable+"/"+name, filepath.Join(folder.absolute, name)
	switch name {
	case "": // after a slash at the end
	case ".", "..":
		path.entry = ""
	default:
		if path.entry, path.reachableFolder = n.entryOf(path.absolute), folder.reachable; path.entry != path.absolute {
			path = path.redirectedTo(path.entry)
		}
	}
	target, err = os.Readlink(path.reachable)
	if file, isPlaceholder := strings.CutPrefix(target, n.placeholderPrefix()); isPlaceholder {
		path = path.redirectedTo(file)
		target, err = os.Readlink(file)
	}
	return path, target, err
}

func (t thread) folderInProc(isRedirected bool) filePath {
	folder := fmt.Sprint("/proc/", t)
	return filePath{reachable: folder, absolute: folder, process: t, isRedirected: isRedirected}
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
	return t.folderInProc(false), strings.Split(start, "/")
}
