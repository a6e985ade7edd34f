package isolation

import (
	"encoding/json"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// attributes are what a file has beside its names and contents.
type attributes struct {
	Mode        fs.FileMode
	User, Group int
	ModifiedNs  int64
	Extended    map[string][]byte // such as its access list
}

func attributesOf(path filePath, file fs.FileInfo) string {
	info := file.Sys().(*syscall.Stat_t)
	a := attributes{Mode: file.Mode(), User: int(info.Uid), Group: int(info.Gid), ModifiedNs: file.ModTime().UnixNano()}
	if a.Mode&fs.ModeSymlink == 0 {
		a.Extended = extendedAttributes(path.reachable)
	}
	text, _ := json.Marshal(a)
	return string(text)
}

func extendedAttributes(path string) map[string][]byte {
	const mostBytes = 1 << 16 // Linux's limit for the list, and for a value
	buffer, values := make([]byte, mostBytes), map[string][]byte{}
	listBytes, _ := unix.Listxattr(path, buffer) // the file system may have none
	for name := range strings.FieldsFuncSeq(string(buffer[:max(listBytes, 0)]), func(c rune) bool { return c == 0 }) {
		if valueBytes, err := unix.Getxattr(path, name, buffer); err == nil {
			values[name] = append([]byte{}, buffer[:valueBytes]...)
		}
	}
	return values
}

// restoreAttributes sets those that this user may. The program could change no others.
func restoreAttributes(path, text string) {
	var a attributes
	_ = json.Unmarshal([]byte(text), &a)
	_ = os.Lchown(path, a.User, a.Group)
	if a.Mode&fs.ModeSymlink != 0 {
		return
	}
	for _, name := range []string{"system.posix_acl_access", "system.posix_acl_default"} {
		if a.Extended[name] == nil { // a file that is made again gets its folder's
			_ = unix.Removexattr(path, name)
		}
	}
	if len(a.Extended) > 0 {
		_ = os.Chmod(path, a.Mode|0o200) // which setting them needs
	}
	for name, value := range a.Extended {
		_ = unix.Setxattr(path, name, value, 0)
	}
	_, _ = os.Chmod(path, a.Mode), os.Chtimes(path, time.Time{}, time.Unix(0, a.ModifiedNs))
}
