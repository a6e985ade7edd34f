package isolation

import (
	"encoding/binary"
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// newFiles notices another program that opens or moves what the run has made, as an uploader does.
// It does not prevent that. The proof then ends, and its first two runs are unchanged ones.
type newFiles struct {
	*run
	events  int // an inotify descriptor, once there is a file to watch
	watched map[fileID]bool
}

func watchNewFiles(r *run) *newFiles {
	return &newFiles{run: r, events: -1, watched: map[fileID]bool{}}
}

func (n *newFiles) has(file fs.FileInfo) bool { return file != nil && n.watched[idOf(file)] }

func (n *newFiles) watch(path filePath, file fs.FileInfo) {
	if n.events < 0 {
		n.events, _ = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK) // adding the watch then fails
	}
	uses := uint32(unix.IN_MOVE_SELF)
	if file.Mode().IsRegular() && file.Mode()&0o111 == 0 { // the kernel opens a program to execute it, which the tracer does not see
		uses |= unix.IN_OPEN
	}
	if !path.followsLink {
		uses |= unix.IN_DONT_FOLLOW
	}
	_, err := unix.InotifyAddWatch(n.events, path.reachable, uses)
	if err == nil {
		n.watched[idOf(file)] = true
	} else if !errors.Is(err, unix.EACCES) && !errors.Is(err, unix.ENOENT) {
		n.recordRefusal(errors.New("the files that it makes cannot be watched; raise fs.inotify.max_user_watches and max_user_instances"))
	}
}

// asOwnUse adds to the plan of a call on a watched file. No other call runs meanwhile, so the events until its end are its own.
func (n *newFiles) asOwnUse(path filePath, file fs.FileInfo, plan callPlan) callPlan {
	n.refuseIfUsed()
	ended := plan.ended
	plan.ended = func(result int64) int64 {
		n.takeEvents()
		if now, _ := path.file(); now != nil && idOf(now) == idOf(file) && now.Mode() != file.Mode() {
			n.watch(path, now)
		}
		if ended == nil {
			return result
		}
		return ended(result)
	}
	return plan
}

func (n *newFiles) refuseIfUsed() {
	if n.takeEvents()&(unix.IN_OPEN|unix.IN_MOVE_SELF) != 0 {
		n.recordRefusal(errors.New("another program opens or moves the files that it makes; stop that one, or let the program write elsewhere"))
	}
}

// takeEvents returns their kinds. A file's own events have no name, and so have one size.
func (n *newFiles) takeEvents() (kinds uint32) {
	const kindAt = 4
	var event [unix.SizeofInotifyEvent]byte
	for {
		if bytes, _ := unix.Read(n.events, event[:]); bytes < len(event) {
			return kinds
		}
		kinds |= binary.NativeEndian.Uint32(event[kindAt:])
	}
}
