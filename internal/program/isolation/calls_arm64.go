package isolation

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_AARCH64

var olderFileCalls map[uint64]argumentReader

type registers struct{ unix.PtraceRegs }

func (r *registers) number() uint64         { return r.Regs[8] }
func (r *registers) stack() uint64          { return r.Sp }
func (r *registers) result() *uint64        { return &r.Regs[0] }
func (r *registers) argument(i int) *uint64 { return &r.Regs[i] }
