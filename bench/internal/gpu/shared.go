package gpu

import (
	"cmp"
	"sort"
)

// sharedBytesWithoutOptIn is static and dynamic shared memory together.
const sharedBytesWithoutOptIn = 48 << 10

// setSharedMemory sets the function up for one launch's shared memory, and back again for the next,
// so that padding one launch leaves the others as they were.
func (c *loadedCode) setSharedMemory(l Launch) (err error) {
	byDefault, optIn := sharedBytesWithoutOptIn-c.fit.Usage.StaticSharedBytes, l.SharedBytes
	if optIn <= byDefault {
		optIn = 0
	}
	if optIn != c.optedInSharedBytes {
		err = c.function.AllowDynamicShared(max(optIn, byDefault))
	}
	carveOutPct := cmp.Or(l.CarveOutPct, c.ownCarveOutPct)
	if carveOutPct != c.carveOutPct && err == nil {
		err = c.function.PreferCarveOut(carveOutPct)
	}
	c.optedInSharedBytes, c.carveOutPct = optIn, carveOutPct
	return err
}

func (c *loadedCode) blocksPerSM(l Launch) (int, error) {
	if l.Block.Count() > c.fit.LargestBlock || l.SharedBytes > c.maxDynamicShared {
		return 0, nil
	}
	if err := c.setSharedMemory(l); err != nil {
		return 0, err
	}
	return c.function.BlocksPerSM(l.Block.Count(), l.SharedBytes)
}

// FindPadding finds, for each count, the least shared memory to add to a launch so that no more blocks stay resident.
type FindPadding struct {
	Launch      Launch
	BlocksPerSM []int
}

func (q FindPadding) run(s *Session) ([]int, error) {
	c, err := s.modules.code(s.job.variantOf(q.Launch))
	bytes := make([]int, len(q.BlocksPerSM))
	for i := 0; i < len(bytes) && err == nil; i++ {
		bytes[i], err = c.sharedPaddingFor(q.Launch, q.BlocksPerSM[i])
	}
	return bytes, err
}

// sharedPaddingFor asks the driver, because only it knows the sizes to which it rounds a carve-out.
func (c *loadedCode) sharedPaddingFor(l Launch, blocksPerSM int) (int, error) {
	var firstErr error
	bytes := sort.Search(c.maxDynamicShared-l.SharedBytes, func(bytes int) bool {
		padded := l
		padded.SharedBytes += bytes
		blocks, err := c.blocksPerSM(padded)
		firstErr = cmp.Or(firstErr, err)
		return blocks <= blocksPerSM
	})
	return bytes, firstErr
}

// padToBlocksPerSM pads the launch of a copy that would keep more blocks resident than its original.
func (c *loadedCode) padToBlocksPerSM(l Launch, wanted int) (_ Launch, matches bool, _ error) {
	if blocks, err := c.blocksPerSM(l); err != nil || blocks <= wanted {
		return l, blocks == wanted, err
	}
	padding, err := c.sharedPaddingFor(l, wanted)
	if err != nil {
		return l, false, err
	}
	l.SharedBytes += padding
	blocks, err := c.blocksPerSM(l)
	return l, blocks == wanted, err
}
