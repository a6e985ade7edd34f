package isolation

import (
	"encoding/binary"
	"net/netip"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// This file asks the kernel for its sockets. The layouts are those of sock_diag(7).

// The states of a socket.
const established, timeWait, listening, everyState = 1, 6, 10, 1<<12 - 1

// listSockets returns an answer for each socket. A request starts with its family and protocol, and then a mask of states.
func listSockets(request []byte, family, protocol byte, states uint32) ([]netlink.Message, error) {
	kernel, err := netlink.Dial(unix.NETLINK_SOCK_DIAG, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = kernel.Close() }() // it only asked
	request[0], request[1] = family, protocol
	binary.NativeEndian.PutUint32(request[4:], states)
	return kernel.Execute(netlink.Message{Header: netlink.Header{Type: unix.SOCK_DIAG_BY_FAMILY, Flags: netlink.Request | netlink.Dump}, Data: request})
}

type internetSocket struct {
	own, peer netip.AddrPort
	inode     uint32
}

func listInternetSockets(protocol byte, states uint32) (sockets []internetSocket, _ error) {
	const requestBytes, ownPortAt, peerPortAt, ownHostAt, peerHostAt, inodeAt = 56, 4, 6, 8, 24, 68
	for family, hostBytes := range map[byte]int{unix.AF_INET: 4, unix.AF_INET6: 16} {
		answers, err := listSockets(make([]byte, requestBytes), family, protocol, states)
		if err != nil {
			return nil, err
		}
		for _, answer := range answers {
			address := func(hostAt, portAt int) netip.AddrPort {
				host, _ := netip.AddrFromSlice(answer.Data[hostAt:][:hostBytes])
				return netip.AddrPortFrom(host.Unmap(), binary.BigEndian.Uint16(answer.Data[portAt:]))
			}
			sockets = append(sockets, internetSocket{address(ownHostAt, ownPortAt), address(peerHostAt, peerPortAt), binary.NativeEndian.Uint32(answer.Data[inodeAt:])})
		}
	}
	return sockets, nil
}

type localSocket struct {
	name       string
	isAccepted bool // and so has the name of its listener
	peerInode  uint32
}

// listLocalSockets gives them by their inodes.
func listLocalSockets() (map[uint32]localSocket, error) {
	const requestBytes, wantedAt, attributesAt, nameAttribute, peerAttribute = 24, 12, 16, 0, 2
	request := make([]byte, requestBytes)
	binary.NativeEndian.PutUint32(request[wantedAt:], 1<<nameAttribute|1<<peerAttribute)
	answers, err := listSockets(request, unix.AF_UNIX, 0, everyState)
	if err != nil {
		return nil, err
	}
	sockets := map[uint32]localSocket{}
	for _, answer := range answers {
		attributes, err := netlink.UnmarshalAttributes(answer.Data[attributesAt:])
		if err != nil {
			return nil, err
		}
		kind, state, inode := answer.Data[1], answer.Data[2], binary.NativeEndian.Uint32(answer.Data[4:])
		socket := localSocket{isAccepted: kind != unix.SOCK_DGRAM && state == established}
		for _, attribute := range attributes {
			switch attribute.Type {
			case nameAttribute:
				socket.name = string(attribute.Data)
			case peerAttribute:
				socket.peerInode = binary.NativeEndian.Uint32(attribute.Data)
			}
		}
		sockets[inode] = socket
	}
	return sockets, nil
}
