package isolation

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// This file has the calls that return names, so that the run sees its own.

// listing is one process's way through a folder.
type listing struct {
	process, folder string
	descriptor      int32
}

// The layout of struct linux_dirent64.
const entryBytesAt, entryTypeAt, entryNameAt = 16, 18, 19

// folderEntry has no type, so a program that wants that asks for it by the name.
func folderEntry(name string) []byte {
	entry := make([]byte, (entryNameAt+len(name)+8)&^7)
	binary.NativeEndian.PutUint64(entry, 1) // an inode of 0 would mark it as removed
	binary.NativeEndian.PutUint16(entry[entryBytesAt:], uint16(len(entry)))
	copy(entry[entryNameAt:], name)
	return entry
}

// planListing drops the names that are taken over from what the kernel lists, and adds the run's at the end.
func (f *privateFiles) planListing(call systemCall) callPlan {
	folder, _ := os.Readlink(call.thread.inProc(fmt.Sprint("fd/", call.folder)))
	if f.ownFolders[folder] == "" && !f.isOwn(folder) {
		return callPlan{}
	}
	l, buffer, room := listing{call.thread.process(), folder, call.folder}, call.argument(1), int(uint32(call.argument(2)))
	return callPlan{ended: func(listed int64) int64 {
		if listed < 0 {
			return listed
		}
		entries, err := call.thread.bytesAt(buffer, int(listed))
		if listed > 0 && err == nil {
			entries = f.withoutTakenOver(l, entries)
		}
		for left := f.unlisted[l]; listed == 0 && len(left) > 0 && len(entries)+len(folderEntry(left[0])) <= room; left = left[1:] {
			entries, f.unlisted[l] = append(entries, folderEntry(left[0])...), left[1:]
		}
		if err != nil || call.thread.write(buffer, entries) != nil {
			return -int64(syscall.EFAULT)
		}
		return int64(len(entries))
	}}
}

func (f *privateFiles) withoutTakenOver(l listing, entries []byte) (kept []byte) {
	for len(entries) > 0 {
		entry := entries[:binary.NativeEndian.Uint16(entries[entryBytesAt:])]
		entries = entries[len(entry):]
		name, _, _ := bytes.Cut(entry[entryNameAt:], []byte{0})
		if string(name) == "." { // each listing has it once
			f.unlisted[l] = f.addedTo(l.folder)
		}
		if entry[entryTypeAt] == unix.DT_LNK { // it may be a placeholder
			entry[entryTypeAt] = unix.DT_UNKNOWN
		}
		if !f.takenOver[strings.TrimSuffix(l.folder, "/")+"/"+string(name)] {
			kept = append(kept, entry...)
		}
	}
	if kept == nil { // which would end the listing
		return folderEntry(".")
	}
	return kept
}

// planWorkingFolder is for getcwd, in a folder that the run has made or moved.
func (f *privateFiles) planWorkingFolder(call systemCall) callPlan {
	folder, _ := os.Readlink(call.thread.inProc("cwd"))
	named := append([]byte(f.asNamedByRun(folder)), 0)
	switch {
	case string(named) == folder+"\x00":
		return callPlan{}
	case uint64(len(named)) > call.argument(1):
		return callPlan{failure: syscall.ERANGE}
	case call.thread.write(call.argument(0), named) != nil:
		return callPlan{failure: syscall.EFAULT}
	}
	return answerWith(int64(len(named)))
}
