package gpu

import (
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// copies are instrumented copies that other threads compile while this one checks.
type copies struct {
	running errgroup.Group
	mutex   sync.Mutex
	cubins  map[variant][]byte
}

// StartCopies begins to compile the instrumented copies of these launches on all cores. It reports whether it did:
// a single copy is left to StartProbe, since it gains little.
func (s *Session) StartCopies(launches []Launch) bool {
	wanted := map[variant]Code{}
	for _, l := range launches {
		v := s.variantOf(l)
		if v.probe = true; s.codes[v] == nil && s.job.Codes[v.code].PTX != "" {
			wanted[v] = s.job.Codes[v.code]
		}
	}
	if len(wanted) < 2 {
		return false
	}
	c, cores := &s.copies, make(chan struct{}, runtime.GOMAXPROCS(0))
	c.cubins = map[variant][]byte{}
	for v, from := range wanted {
		c.running.Go(func() error {
			cores <- struct{}{}
			defer func() { <-cores }()
			var cubin []byte
			text, err := v.rewrite(from)
			if err == nil {
				cubin, err = s.context.cuda.CompilePTX(text)
			}
			c.mutex.Lock()
			defer c.mutex.Unlock()
			if c.cubins[v] = cubin; driversFault(err) {
				return err
			}
			return nil // StartProbe tries such a copy again, and gives the reason
		})
	}
	return true
}

// WaitForCopies must come before any sample, so that compiling disturbs none.
func (s *Session) WaitForCopies() error { return s.copies.running.Wait() }

// take returns nil for a copy that was not compiled ahead.
func (c *copies) take(v variant) []byte {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	cubin := c.cubins[v]
	delete(c.cubins, v)
	return cubin
}
