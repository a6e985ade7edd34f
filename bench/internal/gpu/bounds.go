package gpu

import "github.com/blocksweep/blocksweep/bench/internal/rewrite/bounds"

// BoundsResult is the outcome of running the copy that checks its addresses.
type BoundsResult struct {
	Checked bool           // false if there is no such copy
	Overrun bounds.Overrun // for a snapshot, only one that the program's own launch does not have
}

// CheckBounds runs the copy that checks its addresses.
type CheckBounds KernelCopyLaunch

func (q CheckBounds) run(s *Session) (BoundsResult, error) {
	copied, err := s.modules.boundsCopy(q.Launch, q.Cubin, bounds.OwnArray)
	if copied == nil {
		return BoundsResult{}, err
	}
	return s.data.checkBounds(q, copied)
}

// boundsCopy returns no code if there can be no copy that makes this launch.
func (m *modules) boundsCopy(l Launch, cubin []byte, scope bounds.Scope) (*loadedCode, error) {
	own, err := m.code(variant{codeIndex: m.job.variantOf(l).codeIndex})
	if err != nil {
		return nil, err
	}
	v := variant{codeIndex: own.variant.codeIndex, Copy: CopyFor(ToCheckBounds, own.fit.Usage.Registers)}
	v.Scope = scope
	m.cubins[v] = cubin
	c, err := m.code(v)
	if err == nil && c.bounds == nil {
		c.bounds, err = bounds.NewCheckedCopy(c.source.PTX, c.source.Entry, v.RegisterCap, scope)
	}
	switch {
	case isDriverFailure(err):
		return nil, err
	case err != nil || c.fit.LargestBlock < l.Block.Count():
		return nil, nil //nolint:nilerr // the launch is then checked in other ways
	}
	return c, nil
}

func findOverruns(s *Session, copied *loadedCode, l Launch, allocations []bounds.Allocation) ([]bounds.Overrun, error) {
	allowed := bounds.Bounds{Arguments: s.arguments(s.job.Setups[l.SetupKey].Launch), Allocations: allocations}
	variable, _, err := copied.module.Variable(bounds.VariableName)
	if err != nil {
		return nil, err
	}
	if err := variable.Write(copied.bounds.EncodeBounds(allowed)); err != nil {
		return nil, err
	}
	if err := s.runRestored(copied.variant, l); err != nil {
		return nil, err
	}
	counts := make([]byte, copied.bounds.ReadbackBytes())
	err = variable.Read(counts)
	return copied.bounds.Overruns(allowed, counts), err
}
