package program

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// replayableStdin gives every run the same stdin. A file is read again, a pipe is kept as the program reads it, and a terminal is left as it is.
// What no run has read stays in the pipe, for whoever reads it after sweep.
type replayableStdin struct {
	fileOffset int64 // -1 unless it is a file

	savedCopy  *os.File // nil unless it is a pipe or a socket
	savedBytes int64
	isSocket   bool
	saveErr    error // why some of it could not be kept
}

func newReplayableStdin(dir string) (*replayableStdin, error) {
	in := &replayableStdin{fileOffset: -1}
	info, err := os.Stdin.Stat()
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		in.fileOffset, err = os.Stdin.Seek(0, io.SeekCurrent)
	case info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0:
		in.isSocket = info.Mode()&os.ModeSocket != 0
		in.savedCopy, err = os.Create(filepath.Join(dir, "stdin"))
	}
	return in, err
}

// isTerminalOrDevice reports whether stdin is a terminal or another device, which cannot be read again.
func (in *replayableStdin) isTerminalOrDevice() bool { return in.fileOffset < 0 && in.savedCopy == nil }

// fromStart returns the stdin of one run, and what to call after it.
func (in *replayableStdin) fromStart() (stdin *os.File, release func(), err error) {
	if in.saveErr != nil {
		return nil, nil, fmt.Errorf("the program cannot be run again, since its input could not be kept (%w); set TMPDIR to a folder with room, "+
			"or give it a file with <", in.saveErr)
	}
	if in.fileOffset >= 0 {
		_, err = os.Stdin.Seek(in.fileOffset, io.SeekStart)
	}
	if in.savedCopy == nil {
		return os.Stdin, func() {}, err
	}
	f := &stdinFeeder{replayableStdin: in}
	if f.readEnd, f.writeEnd, err = os.Pipe(); err != nil {
		return nil, nil, err
	}
	ended, end, err := os.Pipe()
	if err != nil {
		return nil, nil, errors.Join(err, f.readEnd.Close(), f.writeEnd.Close())
	}
	f.runEnded = ended
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.run()
		_ = f.writeEnd.Close()
	}()
	return f.readEnd, func() {
		_, _ = end.Close(), f.writeEnd.SetWriteDeadline(time.Now())
		<-done
		_, _ = ended.Close(), f.readEnd.Close()
	}, nil
}

// stdinFeeder hands one run a copy of what waits in stdin, and takes out of stdin only as much as the run then reads.
type stdinFeeder struct {
	*replayableStdin
	readEnd, writeEnd *os.File // of the pipe that the run gets
	runEnded          *os.File // is closed at its other end when the run is over
}

func (f *stdinFeeder) run() {
	if _, err := io.Copy(f.writeEnd, io.NewSectionReader(f.savedCopy, 0, f.savedBytes)); err != nil {
		return // a program need not read it all
	}
	buffer := make([]byte, 1<<16)
	for f.waitUntilRead() == 0 && f.waitForStdin() {
		n, err := f.peek(buffer)
		if n <= 0 {
			f.saveErr = errors.Join(f.saveErr, err)
			return
		}
		n, err = f.writeEnd.Write(buffer[:n])
		left := f.waitUntilRead()
		f.consumeAndSave(buffer[:n-left])
		if err != nil || left > 0 {
			return
		}
	}
}

// waitUntilRead returns how many bytes the run has left unread at its end.
func (f *stdinFeeder) waitUntilRead() (left int) {
	for pause, isOver := 20*time.Microsecond, false; ; pause = min(2*pause, 5*time.Millisecond) {
		if left, _ = unix.IoctlGetInt(int(f.readEnd.Fd()), unix.TIOCINQ); left == 0 || isOver {
			return left
		}
		timeout := unix.NsecToTimespec(int64(pause))
		ready, _ := unix.Ppoll([]unix.PollFd{{Fd: int32(f.runEnded.Fd()), Events: unix.POLLIN}}, &timeout, nil)
		isOver = ready > 0
	}
}

// waitForStdin is false if the run ends first.
func (f *stdinFeeder) waitForStdin() bool {
	for {
		files := []unix.PollFd{{Fd: int32(f.runEnded.Fd()), Events: unix.POLLIN}, {Fd: 0, Events: unix.POLLIN}}
		if _, err := unix.Poll(files, -1); !errors.Is(err, unix.EINTR) {
			return files[0].Revents == 0
		}
	}
}

func (f *stdinFeeder) peek(buffer []byte) (int, error) {
	if f.isSocket {
		n, _, err := unix.Recvfrom(0, buffer, unix.MSG_PEEK|unix.MSG_DONTWAIT)
		return n, err
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	defer func() { _, _ = unix.Close(ends[0]), unix.Close(ends[1]) }()
	if n, err := unix.Tee(0, ends[1], len(buffer), unix.SPLICE_F_NONBLOCK); n <= 0 {
		return 0, err
	}
	return unix.Read(ends[0], buffer)
}

// consumeAndSave takes these bytes out of stdin. With no room for them, this run still gets the rest.
func (f *stdinFeeder) consumeAndSave(read []byte) {
	_, err := io.ReadFull(os.Stdin, read)
	if err == nil && f.saveErr == nil {
		_, err = f.savedCopy.WriteAt(read, f.savedBytes)
		f.savedBytes += int64(len(read))
	}
	f.saveErr = errors.Join(f.saveErr, err)
}
