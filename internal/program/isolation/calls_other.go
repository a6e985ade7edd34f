//go:build !amd64 && !arm64

package isolation

import "golang.org/x/sys/unix"

// No program is traced on another processor, so its registers are never read.
const architecture = 0

var olderFileCalls map[uint64]argumentReader

type registers struct{ unix.PtraceRegs }

func (r *registers) number() uint64       { return 0 }
func (r *registers) stack() uint64        { return 0 }
func (r *registers) result() *uint64      { return nil }
func (r *registers) argument(int) *uint64 { return nil }
