package gpu

import (
	"cmp"
	"sort"
)

// sharedWithoutOptIn is static and dynamic shared memory together.
const sharedWithoutOptIn = 48 << 10

// configure sets the function up for one launch's shared memory, and back again for the next,
// so that padding one launch leaves the others as they were.
func (c *code) configure(l Launch) error {
	var err error
	byDefault, optIn := sharedWithoutOptIn-c.fit.Usage.StaticSharedBytes, l.SharedBytes
	if optIn <= byDefault {
		optIn = 0
	}
	if optIn != c.optedInBytes {
		err = c.function.AllowDynamicShared(max(optIn, byDefault))
	}
	if l.CarveOutPct != c.carveOutPct {
		err = cmp.Or(err, c.function.PreferCarveOut(l.CarveOutPct))
	}
	c.optedInBytes, c.carveOutPct = optIn, l.CarveOutPct
	return err
}

// mostDynamicShared is what a block may take beside the code's static shared memory.
func (s *Session) mostDynamicShared(c *code) int {
	return s.context.Device.Limits.SharedBytesPerBlock - c.fit.Usage.StaticSharedBytes
}

func (s *Session) blocksPerSM(c *code, l Launch) (int, error) {
	if l.Block.Count() > c.fit.LargestBlock || l.SharedBytes > s.mostDynamicShared(c) {
		return 0, nil
	}
	if err := c.configure(l); err != nil {
		return 0, err
	}
	return c.function.BlocksPerSM(l.Block.Count(), l.SharedBytes)
}

// Padding returns, for each count, the least shared memory to add to a launch so that no more blocks stay resident.
func (s *Session) Padding(l Launch, blocksPerSM []int) ([]int, error) {
	c, err := s.code(s.variantOf(l))
	bytes := make([]int, len(blocksPerSM))
	for i := 0; i < len(bytes) && err == nil; i++ {
		bytes[i], err = s.padding(c, l, blocksPerSM[i])
	}
	return bytes, err
}

// padding asks the driver, because only it knows the sizes to which it rounds a carve-out.
func (s *Session) padding(c *code, l Launch, blocksPerSM int) (int, error) {
	var firstErr error
	bytes := sort.Search(s.mostDynamicShared(c)-l.SharedBytes, func(bytes int) bool {
		padded := l
		padded.SharedBytes += bytes
		blocks, err := s.blocksPerSM(c, padded)
		firstErr = cmp.Or(firstErr, err)
		return blocks <= blocksPerSM
	})
	return bytes, firstErr
}

// withBlocksPerSM pads the launch of a copy that would keep more blocks resident than its original.
func (s *Session) withBlocksPerSM(c *code, l Launch, wanted int) (_ Launch, matches bool, _ error) {
	if blocks, err := s.blocksPerSM(c, l); err != nil || blocks <= wanted {
		return l, blocks == wanted, err
	}
	padding, err := s.padding(c, l, wanted)
	if err != nil {
		return l, false, err
	}
	l.SharedBytes += padding
	blocks, err := s.blocksPerSM(c, l)
	return l, blocks == wanted, err
}
