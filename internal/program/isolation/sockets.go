package isolation

import (
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

type socketKind int

const (
	otherKind socketKind = iota
	local
	tcp
	udp
)

// kindOf takes the arguments of socket.
func kindOf(family, kind, protocol int32) socketKind {
	kind &^= unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK
	switch {
	case family == unix.AF_UNIX:
		return local
	case family != unix.AF_INET && family != unix.AF_INET6:
		return otherKind
	case kind == unix.SOCK_STREAM && (protocol == 0 || protocol == unix.IPPROTO_TCP || protocol == unix.IPPROTO_MPTCP):
		return tcp
	case kind == unix.SOCK_DGRAM && (protocol == 0 || protocol == unix.IPPROTO_UDP):
		return udp
	}
	return otherKind
}

// ownSockets tells the run's sockets from others in the kernel's lists. Where it cannot, they count as a stranger's.
type ownSockets struct {
	kinds        map[uint32]socketKind   // by their inodes
	udpAddresses map[netip.AddrPort]bool // already found to be the run's, since each datagram asks
}

// isOwnOrClosed takes 0 for a socket that no process has open.
func (s ownSockets) isOwnOrClosed(inode uint32) bool {
	_, isOwn := s.kinds[inode]
	return isOwn || inode == 0
}

func (s ownSockets) holderOf(inodes []uint32) holder {
	switch {
	case len(inodes) == 0:
		return nobody
	case slices.ContainsFunc(inodes, func(inode uint32) bool { return !s.isOwnOrClosed(inode) }):
		return stranger
	}
	return allowed
}

func (s ownSockets) holderOfPort(kind socketKind, address netip.AddrPort) holder {
	const dnsPort = 53
	if address.Port() == dnsPort || kind == udp && s.udpAddresses[address] {
		return allowed
	}
	if kind != tcp && kind != udp || !isThisMachine(address.Addr().AsSlice()) {
		return stranger
	}
	protocol, states := byte(unix.IPPROTO_TCP), uint32(1<<listening)
	if kind == udp {
		protocol, states = unix.IPPROTO_UDP, everyState
	}
	sockets, err := listInternetSockets(protocol, states)
	if err != nil {
		return stranger
	}
	var inodes []uint32
	for _, socket := range sockets {
		if socket.own.Port() == address.Port() {
			inodes = append(inodes, socket.inode)
		}
	}
	holder := s.holderOf(inodes)
	if kind == udp && holder != stranger { // a datagram for nobody is no error
		s.udpAddresses[address] = holder == allowed
		return allowed
	}
	return holder
}

func (s ownSockets) holderOfAbstractName(name string) holder {
	sockets, err := listLocalSockets()
	if err != nil {
		return stranger
	}
	var inodes []uint32
	for inode, socket := range sockets {
		if socket.name == name && !socket.isAccepted {
			inodes = append(inodes, inode)
		}
	}
	return s.holderOf(inodes)
}

// clientIsOwnOrClosed takes the inode of a socket that accept has returned.
func (s ownSockets) clientIsOwnOrClosed(kind socketKind, accepted uint32) bool {
	if kind == local {
		sockets, _ := listLocalSockets()
		socket, isListed := sockets[accepted]
		return isListed && s.isOwnOrClosed(socket.peerInode)
	}
	if kind != tcp || accepted == 0 {
		return false
	}
	sockets, _ := listInternetSockets(unix.IPPROTO_TCP, everyState&^(1<<timeWait|1<<listening))
	i := slices.IndexFunc(sockets, func(socket internetSocket) bool { return socket.inode == accepted })
	return i >= 0 && slices.ContainsFunc(sockets, func(other internetSocket) bool {
		return other.own == sockets[i].peer && other.peer == sockets[i].own && s.isOwnOrClosed(other.inode)
	})
}

func isThisMachine(ip net.IP) bool {
	if ip.IsLoopback() || ip.IsUnspecified() {
		return true
	}
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(address net.Addr) bool {
		network, isIP := address.(*net.IPNet)
		return isIP && network.IP.Equal(ip)
	})
}
