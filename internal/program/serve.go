package program

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// pauseServer takes the pauses of one run.
type pauseServer struct {
	run          *run
	listener     *net.UnixListener
	sharedBuffer []byte
	visits       sync.WaitGroup

	// turn is held by the one pause that may use the window. A graph's kernel gives it up while the graph runs.
	turn        sync.Mutex
	turnBegan   time.Time
	keptScratch map[Context]deviceAllocation
}

func (r *run) servePauses() (*pauseServer, error) {
	window, err := mapSharedBuffer(filepath.Join(r.folder, "window"))
	if err != nil {
		return nil, err
	}
	s := &pauseServer{run: r, sharedBuffer: window, keptScratch: map[Context]deviceAllocation{}}
	if s.listener, err = net.ListenUnix("unixpacket", &net.UnixAddr{Name: filepath.Join(r.folder, "socket")}); err != nil {
		_ = syscall.Munmap(window) // it is whole, so that cannot fail
		return nil, err
	}
	s.visits.Go(func() {
		for socket, err := s.listener.AcceptUnix(); err == nil; socket, err = s.listener.AcceptUnix() {
			s.visits.Go(func() { s.handlePause(socket) })
		}
	})
	return s, nil
}

func (s *pauseServer) close() {
	_ = s.listener.Close() // which only ends the serving
	s.visits.Wait()
	_ = syscall.Munmap(s.sharedBuffer) // it is whole, so that cannot fail
}

func mapSharedBuffer(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()                              // the mapping stays
	if _, err := file.Write(make([]byte, windowBytes)); err != nil { // a full disk would otherwise kill the program
		return nil, fmt.Errorf("%w; set TMPDIR to a folder with room", err)
	}
	return syscall.Mmap(int(file.Fd()), 0, windowBytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
}

func (s *pauseServer) takeTurn() {
	s.turn.Lock()
	s.turnBegan = time.Now()
	s.run.paused.Store(true)
}

func (s *pauseServer) endTurn() {
	s.run.pausedFor.Add(int64(time.Since(s.turnBegan)))
	s.run.paused.Store(false)
	s.turn.Unlock()
}

func (s *pauseServer) handlePause(socket *net.UnixConn) {
	defer func() { _ = socket.Close() }() // which lets the program go on
	s.takeTurn()
	defer s.endTurn()
	p := &Paused{server: s, gpu: gpu{connection{socket, s.sharedBuffer}}}
	if s.run.abandoned.Load() || p.readLaunchDescription() != nil {
		return
	}
	if s.run.onPause(p) {
		p.keepOrFreeScratch()
	} else {
		s.run.abandon()
	}
}
