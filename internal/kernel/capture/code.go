package capture

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/blocksweep/blocksweep/internal/kernel/object"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// CodeReader reads each of a program's modules once, however many of its kernels are saved. The zero value is ready.
type CodeReader struct {
	modules map[moduleKey]*module
}

type moduleKey struct {
	sum  [sha256.Size]byte
	arch int
}

type module struct {
	image  []byte         // without other GPUs' code
	loaded *object.Object // what the driver runs
	// withPTX is loaded itself, or else the PTX beside it. It is nil if that cannot be read.
	withPTX func() *object.Object
}

func (r *CodeReader) read(image []byte, arch int) (*module, error) {
	key := moduleKey{sha256.Sum256(image), arch}
	if m := r.modules[key]; m != nil {
		return m, nil
	}
	image, loaded, err := object.TrimToArch(image, arch)
	if err == nil && len(image) > limit.CodeBytes {
		err = errors.New("is larger than the limit of " + count.Bytes(limit.CodeBytes) + "; move the kernel into a file of its own")
	}
	if err != nil {
		return nil, fmt.Errorf("its code %w", err)
	}
	if r.modules == nil {
		r.modules = map[moduleKey]*module{}
	}
	r.modules[key] = &module{image, loaded, sync.OnceValue(func() *object.Object {
		o, _ := object.Read(image, arch) // the replay reports code that cannot be read
		return o
	})}
	return r.modules[key], nil
}

// trustedPTX takes PTX beside a cubin only if it is for the same architecture, since __CUDA_ARCH__ can change what a kernel reads.
// Otherwise it returns code that has none.
func (m *module) trustedPTX(arch int) *object.Object {
	if m.loaded.PTX == "" && m.withPTX() != nil && m.withPTX().HasPTXFor(arch) {
		return m.withPTX()
	}
	return m.loaded
}

// WithUnreadWordsZeroed clears the words that the kernel never loads. A lambda often holds all of a program's pointers, and uses a few.
func (c *Capture) WithUnreadWordsZeroed(arguments [][]byte) [][]byte {
	if len(c.unreadWords) != len(arguments) {
		return arguments
	}
	read := lists.Map(arguments, slices.Clone)
	for i, words := range c.unreadWords {
		for word, isUnread := range lists.First(words, len(read[i])/8) {
			if isUnread {
				clear(read[i][8*word:][:8])
			}
		}
	}
	return read
}
