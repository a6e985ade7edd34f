package ptx

import (
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph/flow"
	"gonum.org/v1/gonum/graph/simple"
)

// BoundsCheckSkipsSharing reports whether a thread's place in the grid can make it skip a barrier, or a store to shared memory,
// as in "if (x >= width) return;" before a tile is loaded. The rest of its block may then lack its part.
func (m *Module) BoundsCheckSkipsSharing(entry string) (bool, error) {
	kernel, err := m.Kernel(entry)
	if err != nil {
		return false, err
	}
	_, functions := m.reachableFunctions(kernel)
	hasBarrier := func(f *Function) bool {
		return slices.ContainsFunc(f.Code().Instructions, (*Instruction).IsBlockBarrier)
	}
	if slices.ContainsFunc(functions, func(f *Function) bool { return f != kernel && hasBarrier(f) }) {
		return true, nil // values are not followed into calls
	} else if !hasBarrier(kernel) {
		return false, nil
	}
	code := kernel.Code()
	fromThread, fromBlock := computedFrom(code, "%tid"), computedFrom(code, "%ctaid")
	paths := newControlFlow(code)
	for i, in := range code.Instructions {
		guard := strings.TrimPrefix(in.Guard, "!")
		if fromThread[guard] && fromBlock[guard] && (shares(in) || paths.onlySomeShare(i)) {
			return true, nil
		}
	}
	return false, nil
}

// shares counts a store through a generic address too, which may lead to shared memory.
func shares(in *Instruction) bool {
	return in.IsBlockBarrier() || !in.Is("atom", "red") && slices.ContainsFunc(in.Accesses(), func(a Access) bool {
		return a.Writes && (a.Space == "shared" || a.Space == "")
	})
}

// computedFrom has the registers that arithmetic derives from a special one.
func computedFrom(code Code, special string) map[string]bool {
	values := &dataFlowGraph{edges: map[string][]string{}}
	for _, in := range code.Instructions {
		if written, read := in.Registers(); !slices.ContainsFunc(in.Operands, Operand.IsAddress) {
			values.connect(read, written...)
		}
	}
	return values.reachable(special)
}

// controlFlow numbers instructions by their index, and the kernel's end comes after the last.
type controlFlow struct {
	Code
	postDominators flow.DominatorTree
}

func newControlFlow(code Code) controlFlow {
	c, reversed, end := controlFlow{Code: code}, simple.NewDirectedGraph(), simple.Node(len(code.Instructions))
	reversed.AddNode(end)
	for i := range code.Instructions {
		for _, next := range c.successors(i) {
			if next != i {
				reversed.SetEdge(simple.Edge{F: simple.Node(next), T: simple.Node(i)})
			}
		}
	}
	c.postDominators = flow.Dominators(end, reversed)
	return c
}

func (c controlFlow) successors(i int) (next []int) {
	in := c.Instructions[i]
	switch {
	case in.Is("ret", "exit"):
		next = []int{len(c.Instructions)}
	case in.Is("bra"):
		next = slices.Clone(c.InstructionsAtLabel[in.Operand(0).Text])
	case in.Is("brx"):
		for _, labelled := range c.InstructionsAtLabel {
			next = append(next, labelled...)
		}
	}
	if next == nil || in.Guard != "" {
		next = append(next, i+1)
	}
	return next
}

// onlySomeShare reports whether some of a branch's paths share before they all meet again, and some do not.
func (c controlFlow) onlySomeShare(branch int) bool {
	meeting := len(c.Instructions)
	if node := c.postDominators.DominatorOf(int64(branch)); node != nil {
		meeting = int(node.ID())
	}
	var someShare, someDoNot bool
	seen := map[int]bool{}
	for queue := c.successors(branch); len(queue) > 0; queue = queue[1:] {
		switch i := queue[0]; {
		case seen[i]:
		case i == meeting || i == len(c.Instructions):
			someDoNot = true
		case shares(c.Instructions[i]):
			someShare = true
		default:
			seen[i], queue = true, append(queue, c.successors(i)...)
		}
	}
	return someShare && someDoNot
}
