package ptx

import (
	"fmt"
	"slices"
	"strings"
)

// ContentEffects is the ways in which a buffer's content can change how long a kernel takes.
type ContentEffects struct {
	Branch  bool // which instructions run
	Address bool // where the kernel reads or writes
	// SlowPath means that it goes into a division or a root, which the GPU does the long way for tiny, huge and zero values.
	SlowPath bool
}

// PointerPlace is where a buffer's address is among a kernel's parameters.
type PointerPlace struct{ ParameterIndex, Offset int }

func (p PointerPlace) pointerNode() string { return fmt.Sprint("the pointer at ", p) }
func (p PointerPlace) contentNode() string { return fmt.Sprint("the buffer at ", p) }

// The nodes that are no registers. Memory is followed by the buffer, not by the element.
const (
	otherMemoryNode        = "shared and local memory, and the module's variables"
	otherMemoryPointerNode = "a pointer to " + otherMemoryNode
	callArgsNode           = "what device functions take and return"
	unknownReadNode        = "a read through an unknown pointer"
	unknownWriteNode       = "a write through an unknown pointer"
	branchNode             = "a branch"
	addressNode            = "an address"
	slowPathNode           = "a slow path"
)

// dataFlowGraph is a graph of where values go. It ignores the order of instructions, so it finds too much rather than too little.
type dataFlowGraph struct {
	edges          map[string][]string
	accesses       []access
	kernel         *Function
	variables      map[string]Declaration
	registerPrefix string // sets the registers of the function being added apart from the others'
}

// access reads or writes global memory, or memory of any kind through a generic address.
type access struct {
	address        []string
	loaded, stored []string // the registers that it loads, and those that it stores
}

// ContentEffects follows the content of each buffer through a kernel and the functions that it calls.
func (m *Module) ContentEffects(entry string, buffers []PointerPlace) ([]ContentEffects, error) {
	kernel, err := m.Kernel(entry)
	if err != nil {
		return nil, err
	}
	_, functions := m.reachableFunctions(kernel)
	f := &dataFlowGraph{edges: map[string][]string{}, kernel: kernel, variables: m.VariablesInSpaces(functions, "global", "const", "shared", "local")}
	for i, function := range functions {
		f.registerPrefix = fmt.Sprint(i, " ")
		for _, in := range function.Code().Instructions {
			f.add(in)
		}
	}
	f.connectMemory(buffers)

	decides := make([]ContentEffects, len(buffers))
	for i, place := range buffers {
		reached := f.reachable(place.contentNode())
		decides[i] = ContentEffects{Branch: reached[branchNode], Address: reached[addressNode], SlowPath: reached[slowPathNode]}
	}
	return decides, nil
}

func (f *dataFlowGraph) connect(from []string, to ...string) {
	for _, node := range from {
		f.edges[node] = append(f.edges[node], to...)
	}
}

func (f *dataFlowGraph) reachable(from string) map[string]bool {
	reached := map[string]bool{from: true}
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		for _, next := range f.edges[queue[0]] {
			if !reached[next] {
				reached[next], queue = true, append(queue, next)
			}
		}
	}
	return reached
}

// connectMemory joins each access to the memory that its address may point into.
func (f *dataFlowGraph) connectMemory(buffers []PointerPlace) {
	pointsInto := map[string]map[string]bool{otherMemoryNode: f.reachable(otherMemoryPointerNode)}
	for _, place := range buffers {
		pointsInto[place.contentNode()] = f.reachable(place.pointerNode())
	}
	for memory := range pointsInto {
		f.connect([]string{memory}, unknownReadNode)
		f.connect([]string{unknownWriteNode}, memory)
	}
	for _, a := range f.accesses {
		var read, written []string
		for memory, pointers := range pointsInto {
			if slices.ContainsFunc(a.address, func(register string) bool { return pointers[register] }) {
				read, written = append(read, memory), append(written, memory)
			}
		}
		if read == nil {
			read, written = []string{unknownReadNode}, []string{unknownWriteNode}
		}
		f.connect(read, a.loaded...)
		f.connect(a.stored, written...)
	}
}

func (f *dataFlowGraph) nodes(names ...string) (nodes []string) {
	for _, name := range names {
		if _, isVariable := f.variables[name]; isVariable {
			nodes = append(nodes, otherMemoryPointerNode)
		} else {
			nodes = append(nodes, f.registerPrefix+name)
		}
	}
	return nodes
}

func (f *dataFlowGraph) add(in *Instruction) {
	if in.Guard != "" {
		f.connect(f.nodes(strings.TrimPrefix(in.Guard, "!")), branchNode)
	}
	switch written, read := in.Registers(); {
	case in.Is("call", "brx", "nanosleep"):
		for _, o := range in.Operands {
			if o.IsCallList() { // hand-written PTX passes registers
				f.connect(f.nodes(o.Names...), callArgsNode)
				f.connect([]string{callArgsNode}, f.nodes(o.Names...)...)
			} else {
				f.connect(f.nodes(o.Names...), branchNode)
			}
		}
	case slices.ContainsFunc(in.Operands, Operand.IsAddress):
		f.addAccess(in, f.nodes(written...))
	case in.Is("div", "sqrt", "rcp") && in.HasModifier("rn", "rz", "rm", "rp"), in.Is("div", "rem") && in.HasModifier("s64", "u64"):
		f.connect(f.nodes(read...), append(f.nodes(written...), slowPathNode)...)
	default:
		f.connect(f.nodes(read...), f.nodes(written...)...)
	}
}

func (f *dataFlowGraph) addAccess(in *Instruction, into []string) {
	var address, values []string
	for i, o := range in.Operands {
		if o.IsAddress() {
			address = append(address, f.nodes(o.Names...)...)
		} else if i > 0 && !in.Is("ld", "ldu") {
			values = append(values, f.nodes(o.Names...)...)
		}
	}
	if !in.HasModifier("param") {
		f.connect(address, addressNode)
	}
	switch parameter := f.kernel.ParameterIndex(in.Operand(1).Base); {
	case in.HasModifier("param") && parameter >= 0:
		for i, register := range into { // a vector of two pointers has them 8 bytes apart
			f.connect([]string{PointerPlace{parameter, in.Operand(1).Offset + 8*i}.pointerNode()}, register)
		}
	case in.HasModifier("param"):
		f.connect([]string{callArgsNode}, into...)
		f.connect(values, callArgsNode)
	case in.HasModifier("const"):
	case in.Is("cp"): // either side may be the global one
		f.connect(values, addressNode)
		f.accesses = append(f.accesses, access{address, []string{otherMemoryNode}, []string{otherMemoryNode}})
	case in.HasModifier("shared", "local"):
		f.connect([]string{otherMemoryNode}, into...)
		f.connect(values, otherMemoryNode)
	default:
		f.accesses = append(f.accesses, access{address, into, values})
	}
}
