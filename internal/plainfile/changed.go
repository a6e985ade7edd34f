package plainfile

import (
	"time"

	"golang.org/x/sys/unix"
)

// ChangedSince goes by the inode's time, which no program can set back. It is true of a file that is gone.
func ChangedSince(path string, then time.Time) bool {
	var info unix.Stat_t
	return unix.Stat(path, &info) != nil || time.Unix(info.Ctim.Unix()).After(then)
}
