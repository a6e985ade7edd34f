package program

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"github.com/blocksweep/blocksweep/internal/limit"
)

// ReadBack is one copy from the GPU to the host.
type ReadBack struct {
	// Key is the same for the same copy in another run. Copies in several threads or processes may share one.
	Key, Hash uint64
	Bytes     int64
	Sample    []byte // from the same places in each run; may be empty
}

// eachLog gives read the part of each file that is in use.
func eachLog(folder, prefix string, read func(records []byte)) error {
	return eachFile(folder, prefix, func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("reading what the program did: %w", err)
		}
		if len(data) >= 8 { // or the process was killed as it made the file
			read(data[8:][:min(binary.NativeEndian.Uint64(data), uint64(len(data)-8))])
		}
		return nil
	})
}

func readReadBacks(folder string) (all []ReadBack, err error) {
	err = eachLog(folder, "read-", func(records []byte) {
		for head := (readBack{}); ; {
			n, err := binary.Decode(records, binary.NativeEndian, &head)
			padded := (head.SampleBytes + 7) &^ 7
			if err != nil || padded > uint64(len(records)-n) {
				return
			}
			all = append(all, ReadBack{head.Key, head.Hash, int64(head.Bytes), slices.Clone(records[n:][:head.SampleBytes])})
			records = records[n:][padded:]
		}
	})
	return all, err
}

// keptOutput keeps the start and the end of what a program prints.
type keptOutput struct{ head, tail []byte }

func (k *keptOutput) Write(data []byte) (int, error) {
	const half = limit.ComparedOutputBytes / 2
	n := min(len(data), half-len(k.head))
	k.head, k.tail = append(k.head, data[:n]...), append(k.tail, data[n:]...)
	k.tail = k.tail[max(0, len(k.tail)-half):]
	return len(data), nil
}

func (k *keptOutput) String() string { return string(k.head) + string(k.tail) }
