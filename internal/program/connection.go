package program

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
)

// connection carries requests to the library in a paused process, and its answers back.
type connection struct {
	socket       *net.UnixConn
	sharedBuffer []byte // for the data of both
}

// ErrProgramEnded means that the program has ended during a pause.
var ErrProgramEnded = errors.New("the program ended while the launch was being saved; run it again, with a longer --duration if you gave one")

func (c *connection) send(r request) error {
	if _, err := c.socket.Write(encode(r)); err != nil {
		return ErrProgramEnded
	}
	return nil
}

// DriverError is a CUresult.
type DriverError uint64

// NotReady means that the GPU has not become idle in time.
const NotReady = DriverError(600)

const invalidValue = 1

// IsFault reports whether a kernel has faulted, which ends its context.
func (e DriverError) IsFault() bool { return e >= 700 && e <= 719 && e != 701 }

func (e DriverError) Error() string {
	names := map[DriverError]string{
		1: "invalid value", 700: "illegal address", 701: "too many resources", 716: "misaligned address", 720: "too large a cooperative launch",
	}
	if name := names[e]; name != "" {
		return fmt.Sprintf("CUDA error %d, %s", uint64(e), name)
	}
	return fmt.Sprintf("CUDA error %d", uint64(e))
}

func (c *connection) receive() (a answer, err error) {
	if binary.Read(c.socket, binary.NativeEndian, &a) != nil {
		return a, ErrProgramEnded
	}
	if a.Status != 0 {
		return a, DriverError(a.Status)
	}
	return a, nil
}

func (c *connection) ask(r request) (answer, error) {
	if err := c.send(r); err != nil {
		return answer{}, err
	}
	return c.receive()
}

// askWithData puts a request's data into the window first.
func (c *connection) askWithData(r request, data []byte) (answer, error) {
	if len(data) > len(c.sharedBuffer) {
		return answer{}, DriverError(invalidValue)
	}
	copy(c.sharedBuffer, data)
	return c.ask(r)
}
