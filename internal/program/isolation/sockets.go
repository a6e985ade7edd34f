package isolation

import (
	"encoding/binary"
	"math"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// ownSockets tells the run's sockets from others in the kernel's lists. Where it cannot, they count as a stranger's.
type ownSockets struct {
	inodes    map[uint32]bool
	addresses map[netip.AddrPort]bool // already found to be the run's, since a list takes milliseconds
}

func (s ownSockets) holderOf(inodes []uint32) holder {
	switch {
	case len(inodes) == 0:
		return nobody
	case slices.ContainsFunc(inodes, func(inode uint32) bool { return !s.inodes[inode] }):
		return stranger
	}
	return allowed
}

func (s ownSockets) holderOfPort(address netip.AddrPort) holder {
	const dnsPort = 53
	if address.Port() == dnsPort || s.addresses[address] {
		return allowed
	}
	if !isThisMachine(address.Addr().AsSlice()) {
		return stranger
	}
	streams, streamErr := inBothFamilies(netlink.SocketDiagTCP)
	datagrams, datagramErr := inBothFamilies(netlink.SocketDiagUDP)
	if streamErr != nil || datagramErr != nil {
		return stranger
	}
	var inodes []uint32
	for _, socket := range append(lists.Filter(streams, func(s *netlink.Socket) bool { return s.State == netlink.TCP_LISTEN }), datagrams...) {
		if socket.ID.SourcePort == address.Port() {
			inodes = append(inodes, socket.INode)
		}
	}
	holder := s.holderOf(inodes)
	s.addresses[address] = holder == allowed
	return holder
}

func (s ownSockets) holderOfAbstractName(name string) holder {
	sockets, err := unixSockets()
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

// leadsNowhereElse reports whether the other end of an accepted socket is the run's, or is closed.
func (s ownSockets) leadsNowhereElse(accepted uint32) bool {
	isOwnOrClosed := func(inode uint32) bool { return inode == 0 || s.inodes[inode] }
	local, _ := unixSockets()
	if socket, isLocal := local[accepted]; isLocal {
		return isOwnOrClosed(socket.peerInode)
	}
	streams, _ := inBothFamilies(netlink.SocketDiagTCP)
	i := slices.IndexFunc(streams, func(s *netlink.Socket) bool { return s.INode == accepted })
	if i < 0 || accepted == 0 {
		return false
	}
	end := streams[i].ID
	return slices.ContainsFunc(streams, func(other *netlink.Socket) bool {
		return other.ID.SourcePort == end.DestinationPort && other.ID.DestinationPort == end.SourcePort &&
			other.ID.Source.Equal(end.Destination) && other.ID.Destination.Equal(end.Source) && isOwnOrClosed(other.INode)
	})
}

type unixSocket struct {
	name       string
	isAccepted bool // and so has the name of its listener
	peerInode  uint32
}

// unixSockets are by their inodes. The layouts are those of sock_diag(7); the library's own list stops at the first datagram socket.
func unixSockets() (map[uint32]unixSocket, error) {
	const requestBytes, headerBytes, showNameAndPeer = 24, 16, 1 | 4
	query := make([]byte, requestBytes)
	query[0] = unix.AF_UNIX
	binary.NativeEndian.PutUint32(query[4:], math.MaxUint32) // every state
	binary.NativeEndian.PutUint32(query[12:], showNameAndPeer)
	request := nl.NewNetlinkRequest(nl.SOCK_DIAG_BY_FAMILY, unix.NLM_F_DUMP)
	request.AddRawData(query)
	messages, err := request.Execute(unix.NETLINK_SOCK_DIAG, nl.SOCK_DIAG_BY_FAMILY)
	if err != nil {
		return nil, err
	}
	sockets := map[uint32]unixSocket{}
	for _, message := range messages {
		attributes, err := nl.ParseRouteAttrAsMap(message[headerBytes:])
		if err != nil {
			return nil, err
		}
		kind, state, inode := message[1], message[2], binary.NativeEndian.Uint32(message[4:])
		socket := unixSocket{name: string(attributes[netlink.UNIX_DIAG_NAME].Value), isAccepted: kind != unix.SOCK_DGRAM && state == netlink.TCP_ESTABLISHED}
		if peer, hasPeer := attributes[netlink.UNIX_DIAG_PEER]; hasPeer {
			socket.peerInode = binary.NativeEndian.Uint32(peer.Value)
		}
		sockets[inode] = socket
	}
	return sockets, nil
}

func inBothFamilies(list func(family uint8) ([]*netlink.Socket, error)) ([]*netlink.Socket, error) {
	newer, _ := list(unix.AF_INET6) // which a kernel may lack
	older, err := list(unix.AF_INET)
	return append(older, newer...), err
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
