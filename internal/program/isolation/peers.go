package isolation

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// peers lets the run's processes reach one another, and makes it seem that no other program is there.
type peers struct {
	*privateFiles
	sockets ownSockets
}

func newPeers(files *privateFiles) *peers {
	return &peers{files, ownSockets{kinds: map[uint32]socketKind{}, udpAddresses: map[netip.AddrPort]bool{}}}
}

// peerCalls are the system calls that lead to another process.
var peerCalls = map[uint64]func(*peers, systemCall) callPlan{
	unix.SYS_SOCKET:   (*peers).planSocket,
	unix.SYS_CONNECT:  (*peers).planConnect,
	unix.SYS_SENDTO:   (*peers).planSendTo,
	unix.SYS_SENDMSG:  func(p *peers, c systemCall) callPlan { return p.planMessages(c, 1) },
	unix.SYS_SENDMMSG: func(p *peers, c systemCall) callPlan { return p.planMessages(c, uint32(c.argument(2))) },
	unix.SYS_ACCEPT:   (*peers).planAccept,
	unix.SYS_ACCEPT4:  (*peers).planAccept,
	unix.SYS_SHMAT:    (*peers).planSharedMemory,
}

// addressArguments has those whose address can be replaced.
var addressArguments = map[uint64]int{unix.SYS_CONNECT: 1, unix.SYS_SENDTO: 4}

func (p *peers) planSocket(call systemCall) callPlan {
	return callPlan{ended: func(descriptor int64) int64 {
		if inode := call.thread.socketInode(descriptor); inode != 0 {
			p.sockets.kinds[inode] = kindOf(int32(call.argument(0)), int32(call.argument(1)), int32(call.argument(2)))
		}
		return descriptor
	}}
}

// kindIn is that of the socket in a call's first argument.
func (p *peers) kindIn(call systemCall) socketKind {
	return p.sockets.kinds[call.thread.socketInode(int64(int32(call.argument(0))))]
}

// planAccept hides a stranger's connection from the program, so that nothing is written to it.
func (p *peers) planAccept(call systemCall) callPlan {
	const client = "a client"
	kind, before := p.kindIn(call), p.cutOffFrom
	p.noteCutOff(client) // in case the call never ends
	return callPlan{mayWait: true, ended: func(descriptor int64) int64 {
		if descriptor < 0 || p.sockets.clientIsOwnOrClosed(kind, call.thread.socketInode(descriptor)) {
			if p.cutOffFrom == client {
				p.noteCutOff(before)
			}
			return descriptor
		}
		p.noteCutOff(client)
		return -int64(syscall.ECONNABORTED)
	}}
}

// planConnect redirects a UDP socket to port 0, where nothing can listen. It must not fail, since programs learn their own address that way.
func (p *peers) planConnect(call systemCall) callPlan {
	plan := p.planReaching(call, call.argument(1), uint32(call.argument(2)))
	if plan.failure != syscall.ECONNREFUSED || p.kindIn(call) != udp {
		return plan
	}
	address, err := call.thread.socketAddressAt(call.argument(1), uint32(call.argument(2)))
	if err != nil || len(address) < familyBytes+portBytes {
		return plan
	}
	clear(address[familyBytes:][:portBytes])
	return callPlan{otherPath: string(address)}
}

// planSendTo drops a UDP datagram for a stranger, and reports it as sent.
func (p *peers) planSendTo(call systemCall) callPlan {
	plan := p.planReaching(call, call.argument(4), uint32(call.argument(5)))
	if plan.failure == syscall.ECONNREFUSED && p.kindIn(call) == udp {
		plan.ended = func(int64) int64 { return int64(call.argument(2)) }
	}
	return plan
}

func (p *peers) planSharedMemory(call systemCall) callPlan {
	var segment unix.SysvShmDesc
	_, err := unix.SysvShmCtl(int(int32(call.argument(0))), unix.IPC_STAT, &segment)
	if err != nil || call.argument(2)&unix.SHM_RDONLY != 0 || p.threads[thread(segment.Cpid)] {
		return callPlan{}
	}
	p.noteCutOff("shared memory that it did not make")
	return callPlan{failure: syscall.EACCES}
}

// planMessages reads struct mmsghdr, which starts as struct msghdr does: with the address and its length.
func (p *peers) planMessages(call systemCall, count uint32) callPlan {
	const headerBytes, mostMessages = 64, 1024
	for i := range uint64(min(count, mostMessages)) {
		header, err := call.thread.bytesAt(call.argument(1)+i*headerBytes, 12)
		if err != nil {
			return callPlan{failure: syscall.EFAULT}
		}
		plan := p.planReaching(call, binary.NativeEndian.Uint64(header), binary.NativeEndian.Uint32(header[8:]))
		if plan.failure != 0 || plan.otherPath != "" {
			return callPlan{failure: cmp.Or(plan.failure, syscall.ECONNREFUSED)}
		}
	}
	return callPlan{}
}

// The first fields of a socket's address.
const familyBytes, portBytes, flowBytes = 2, 2, 4

// planReaching takes where a socket's address lies, and its length.
func (p *peers) planReaching(call systemCall, at uint64, bytes uint32) callPlan {
	if at == 0 || bytes < familyBytes {
		return callPlan{}
	}
	address, err := call.thread.socketAddressAt(at, bytes)
	if err != nil {
		return callPlan{failure: syscall.EFAULT}
	}
	var plan callPlan
	var holder holder
	if path, isPath := pathInAddress(address); isPath {
		holder, plan = p.holderOfPath(call.thread, path)
	} else {
		holder = p.holderOf(call, binary.NativeEndian.Uint16(address), address[familyBytes:])
	}
	if holder == stranger {
		p.noteCutOff("a server")
	}
	if holder == allowed {
		return plan
	}
	return callPlan{failure: syscall.ECONNREFUSED}
}

// holder is who has an address.
type holder int

const (
	stranger holder = iota
	nobody
	allowed
)

func (p *peers) holderOf(call systemCall, family uint16, address []byte) holder {
	var ip []byte
	switch {
	case family == unix.AF_UNSPEC && len(strings.Trim(string(address), "\x00")) == 0, family == unix.AF_NETLINK:
		return allowed // the first undoes a connect, and the second talks to the kernel
	case family == unix.AF_UNIX:
		return p.sockets.holderOfAbstractName(string(address))
	case family == unix.AF_INET && len(address) >= portBytes+4:
		ip = address[portBytes:][:4]
	case family == unix.AF_INET6 && len(address) >= portBytes+flowBytes+16:
		ip = address[portBytes+flowBytes:][:16]
	default:
		return stranger
	}
	host, _ := netip.AddrFromSlice(ip)
	port := netip.AddrPortFrom(host.Unmap(), binary.BigEndian.Uint16(address))
	holder := p.sockets.holderOfPort(p.kindIn(call), port)
	if holder == stranger && call.thread.hasPMIxServerAt(port) {
		return allowed
	}
	return holder
}

// hasPMIxServerAt is for an mpirun or srun that has started sweep. MPI_Init needs that server, which takes no results.
func (t thread) hasPMIxServerAt(server netip.AddrPort) bool {
	for name, value := range t.environment() {
		if strings.HasPrefix(name, "PMIX_SERVER_URI") && strings.HasSuffix(value, "://"+server.String()) {
			return true
		}
	}
	return false
}

// holderOfPath also returns the plan that reaches the socket.
func (p *peers) holderOfPath(caller thread, name string) (holder, callPlan) {
	path, err := p.resolve(caller, unix.AT_FDCWD, name, true)
	if err != nil {
		return stranger, callPlan{}
	}
	switch file, err := path.file(); {
	case err == nil && file == nil:
		return allowed, callPlan{failure: syscall.ENOENT}
	case err != nil || !p.staysInRun(caller, path, file):
		return stranger, callPlan{}
	case path.isRedirected:
		return allowed, callPlan{otherPath: localAddress(path.absolute), mayWait: true}
	}
	return allowed, callPlan{}
}

// socketInode is 0 for a descriptor that is not open.
func (t thread) socketInode(descriptor int64) uint32 {
	file, err := os.Stat(t.inProc(fmt.Sprint("fd/", descriptor)))
	if err != nil {
		return 0
	}
	return uint32(idOf(file).inode)
}
