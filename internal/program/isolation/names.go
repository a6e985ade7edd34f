package isolation

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// privateNames are the names that the run has made, moved or removed in the user's folders. Those folders never change:
// each gets an own folder among sweep's files, and such a name is looked up there from then on.
type privateNames struct {
	*run
	ownFolders map[string]string // by the user's
	standsFor  map[string]string // the user's folder, by one of sweep's
	takenOver  map[string]bool   // paths in the user's folders
	movedTo    map[string]string // the path that the run knows, by each of the user's folders that it has moved
	newModes   map[string]bool   // the user's folders whose mode the run has changed, perhaps to write there
	inMemory   string            // holds the own folders for /dev/shm; empty until there is one
	pathCount  int
}

func newPrivateNames(r *run) *privateNames {
	return &privateNames{
		run: r, ownFolders: map[string]string{}, standsFor: map[string]string{}, takenOver: map[string]bool{}, movedTo: map[string]string{}, newModes: map[string]bool{},
	}
}

// isOwn is true of what the run has made, and of sweep's files.
func (n *privateNames) isOwn(absolute string) bool {
	return strings.HasPrefix(absolute, n.folder+"/") || n.inMemory != "" && strings.HasPrefix(absolute, n.inMemory+"/")
}

// isUsers is also false for the kernel's files, and for the memory that the driver shares with an MPS server.
func (n *privateNames) isUsers(absolute string) bool {
	return filepath.IsAbs(absolute) && !n.isOwn(absolute) && !startsWithAny(absolute, "/proc/", "/sys/", "/dev/shm/cuda.shm.")
}

// placeholderPrefix starts the target of a link that stands for a file which lies elsewhere. The kernel cannot follow it.
func (n *privateNames) placeholderPrefix() string { return n.folder + "/placeholder" }

func (n *privateNames) makePlaceholder(at, file string) error {
	return os.Symlink(n.placeholderPrefix()+file, at)
}

func (n *privateNames) newPathIn(folder string) string {
	n.pathCount++
	return filepath.Join(folder, fmt.Sprint("file-", n.pathCount))
}

func memoryLinkIn(runFolder string) string { return filepath.Join(runFolder, "memory") }

// makeFolderFor stays in /dev/shm for a folder there, since the driver pins no other kind of file.
func (n *privateNames) makeFolderFor(users string) (made string, err error) {
	parent := n.folder
	if strings.HasPrefix(users+"/", "/dev/shm/") {
		if n.inMemory == "" {
			if n.inMemory, err = os.MkdirTemp("/dev/shm", "sweep-"); err == nil {
				err = os.Symlink(n.inMemory, memoryLinkIn(n.folder))
			}
		}
		parent = n.inMemory
	}
	if made = n.newPathIn(parent); err == nil {
		n.standsFor[made], err = users, os.Mkdir(made, 0o700)
	}
	return made, err
}

func (n *privateNames) ownFolderFor(users string) (string, error) {
	if own, exists := n.ownFolders[users]; exists {
		return own, nil
	}
	own, err := n.makeFolderFor(users)
	if err == nil {
		n.ownFolders[users] = own
	}
	return own, err
}

// entryOf is where a name is looked up.
func (n *privateNames) entryOf(absolute string) string {
	if !n.takenOver[absolute] {
		return absolute
	}
	return filepath.Join(n.ownFolders[filepath.Dir(absolute)], filepath.Base(absolute))
}

// takeOver returns where a path's last name can be changed. The run sees no difference yet, since any file of that name gets a placeholder.
func (n *privateNames) takeOver(path filePath) (string, error) {
	if entry := n.entryOf(path.entry); !n.isUsers(entry) {
		return entry, nil
	}
	if err := unix.Access(path.reachableFolder, unix.W_OK); err != nil && !n.newModes[filepath.Dir(path.entry)] {
		return "", callFailure{err}
	}
	folder, err := n.ownFolderFor(filepath.Dir(path.entry))
	if err != nil {
		return "", err
	}
	name := filepath.Base(path.entry)
	own := filepath.Join(folder, name)
	if _, missing := os.Lstat(path.reachableFolder + "/" + name); missing == nil {
		err = n.makePlaceholder(own, path.entry)
	}
	n.takenOver[path.entry] = err == nil
	return own, err
}

// addedTo lists the names that the run has in one of the user's folders.
func (n *privateNames) addedTo(users string) (names []string) {
	entries, _ := os.ReadDir(n.ownFolders[users]) // there may be none
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (n *privateNames) isEmptyFolder(path filePath) bool {
	entries, err := os.ReadDir(path.reachable)
	for _, entry := range entries {
		if !n.takenOver[filepath.Join(path.absolute, entry.Name())] {
			return false
		}
	}
	return err == nil && n.addedTo(path.absolute) == nil
}

// asNamedByRun gives the path by which the run knows a folder.
func (n *privateNames) asNamedByRun(absolute string) string {
	for folder := absolute; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		rest := strings.TrimPrefix(absolute, folder)
		if users, isOwn := n.standsFor[folder]; isOwn {
			return filepath.Join(n.asNamedByRun(users), rest)
		} else if moved, isMoved := n.movedTo[folder]; isMoved {
			return moved + rest
		}
	}
	return absolute
}

// noteMovedFolder takes the paths that the run knows, before and after.
func (n *privateNames) noteMovedFolder(absolute, from, to string) {
	for folder, named := range n.movedTo {
		if rest, isInside := strings.CutPrefix(named, from+"/"); isInside {
			n.movedTo[folder] = filepath.Join(to, rest)
		}
	}
	if n.isUsers(absolute) {
		n.movedTo[absolute] = to
	}
}

// RemoveFiles removes what a run has made, once its processes are gone.
func RemoveFiles(runFolder string) error {
	made, err := os.ReadDir(runFolder)
	inMemory, _ := os.Readlink(memoryLinkIn(runFolder)) // most runs have none
	err = errors.Join(err, removeEvenIfReadOnly(inMemory))
	for _, entry := range made {
		if entry.IsDir() {
			err = errors.Join(err, removeEvenIfReadOnly(filepath.Join(runFolder, entry.Name())))
		}
	}
	return err
}

func removeEvenIfReadOnly(folder string) error {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal reports what that leaves
		}
		return nil
	})
	return os.RemoveAll(folder)
}
