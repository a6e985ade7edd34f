package ptx

import (
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// Entry describes one kernel.
type Entry struct {
	Parameters    []Parameter
	Barriers      int   // one more than the highest barrier that it names
	RequiredBlock []int // the sides that .reqntid gives
	// What it and its device functions use. A rank is the number of dimensions of threadIdx or blockIdx.
	BlockRank, GridRank                        int
	ReadsBlockDim, ReadsGridDim, ReadsBlockIdx bool
	DynamicShared                              bool
	UnsetConstants                             []Variable // with no initial value
	Debug                                      bool       // compiled with -G, which turns optimisation off
	// IgnoresThreadIdx has the sides of threadIdx that it is known never to read.
	IgnoresThreadIdx [3]bool
	Needs
}

// Needs is what a kernel asks of its launch beyond a grid and a block.
type Needs struct {
	Cluster            []int // the sides that __cluster_dims__ gives
	InClusters         bool  // even if it leaves their size to the launch
	GridCountsClusters bool  // and not blocks, as with __block_size__
	SyncsGrid          bool  // which takes a cooperative launch
	// UnboundedStack means that it is recursive or calls alloca, so the driver cannot tell what stack it takes.
	UnboundedStack bool
	UsesDeviceHeap bool // with malloc or new
}

// IsAllocator reports whether a function of the driver's takes memory from the heap.
func IsAllocator(name string) bool { return name == "malloc" || name == "__nv_aligned_device_malloc" }

// Parameter is one of a kernel's.
type Parameter struct {
	Bytes      int
	TypeLetter byte // of its type: u, s, f, or b for bits
	Pointer    bool // declared as one, or converted to a global address
}

// Variable is in global or constant memory.
type Variable struct {
	Name                          string
	Bytes                         int
	TypeLetter                    byte // as a Parameter's
	InConstantMemory, Initialised bool
	PointsToCode                  bool // it starts with the addresses of device functions, which differ from module to module
}

// TypeName spells a scalar's type as a spec does. Compilers write every integer as unsigned, so all count as signed.
// Plain bits give no type's name.
func TypeName(class byte, bytes int) string {
	return map[byte]string{'u': "i", 's': "i", 'f': "f"}[class] + strconv.Itoa(8*bytes)
}

// Entry describes a kernel by its entry name.
func (m *Module) Entry(name string) (Entry, error) {
	kernel, err := m.Kernel(name)
	if err != nil {
		return Entry{}, err
	}
	functions, mayRun := m.reachableFunctions(kernel)
	instructions, mentions, mayMention := Instructions(functions), m.CountWordsInBodies(functions...), m.CountWordsInBodies(mayRun...)
	reads := func(vector string) bool {
		return mentions[vector]+mentions[vector+".x"]+mentions[vector+".y"]+mentions[vector+".z"] > 0
	}
	entry := Entry{
		Parameters: parameters(kernel), Barriers: barrierCount(instructions), Debug: slices.Contains(m.Target.Values, "debug"),
		ReadsBlockDim: reads("%ntid"), ReadsGridDim: reads("%nctaid"), ReadsBlockIdx: reads("%ctaid"),
		RequiredBlock: dimensions(kernel.Directives[".reqntid"]),
	}
	entry.Needs = m.needs(kernel, entry.Debug)
	entry.BlockRank, entry.GridRank = blockAndGridRanks(instructions, mentions, entry.SyncsGrid)
	for i, side := range []string{"%tid.x", "%tid.y", "%tid.z"} {
		entry.IgnoresThreadIdx[i] = mayMention[side]+mayMention["%tid"] == 0
	}
	for _, d := range m.VariablesInSpaces(functions, "shared") {
		entry.DynamicShared = entry.DynamicShared || d.Unsized && mentions[d.Name] > 0
	}
	entry.UnsetConstants = lists.Filter(m.HostSettableVariables(), func(v Variable) bool { return v.InConstantMemory && !v.Initialised && mentions[v.Name] > 0 })
	return entry, nil
}

func (m *Module) needs(kernel *Function, debug bool) Needs {
	calls := m.Calls(kernel)
	n := Needs{
		Cluster:        dimensions(kernel.Directives[".reqnctapercluster"]),
		UnboundedStack: calls.Recursive || HasInstruction(calls.ReachedFunctions, "alloca"),
		UsesDeviceHeap: slices.ContainsFunc(calls.CalleeNames, IsAllocator),
	}
	_, n.InClusters = kernel.Directives[".explicitcluster"]
	_, n.GridCountsClusters = kernel.Directives[".blocksareclusters"]
	// A cooperative launch passes the address of the grid's barrier in these two registers.
	// Under -G, this_grid() looks for the barrier even if nothing waits at it.
	mentions := m.CountWordsInBodies(calls.ReachedFunctions...)
	n.SyncsGrid = mentions["%envreg1"]+mentions["%envreg2"] > 0 && (!debug || HasInstruction(calls.ReachedFunctions, "atom") && HasInstruction(calls.ReachedFunctions, "trap"))
	return n
}

func dimensions(d Directive) []int {
	return lists.Map(d.Values, func(value string) int { return numberOr(value, 1) })
}

func barrierCount(instructions []*Instruction) (count int) {
	const barriersPerBlock = 16
	for _, in := range instructions {
		number := in.Operand(0)
		if in.HasModifier("red") { // its result comes first
			number = in.Operand(1)
		}
		if in.IsBlockBarrier() {
			count = max(count, numberOr(number.Text, barriersPerBlock-1)+1) // a register could hold any number
		}
	}
	return count
}

// blockAndGridRanks passes over code that only flattens the indices, as the thread_rank of cooperative groups does.
func blockAndGridRanks(instructions []*Instruction, mentions map[string]int, syncsGrid bool) (block, grid int) {
	uses := func(register string) bool { return mentions[register] > 0 }
	block, grid = 1, 1
	for i, side := range []string{".y", ".z"} {
		if uses("%tid" + side) {
			block = i + 2
		}
		if uses("%ctaid" + side) {
			grid = i + 2
		}
	}
	switch {
	// grid.sync() reads every index, so only a product such as blockIdx.y * blockDim.y tells.
	case syncsGrid && multipliesBlockIdxByDim(instructions, "z"):
		return 3, 3
	case syncsGrid && multipliesBlockIdxByDim(instructions, "y"):
		return 2, 2
	case syncsGrid, block == 3 && grid == 3 && uses("%nctaid.y") && !uses("%nctaid.z"):
		return 1, 1
	case block == 3 && grid < 3 && uses("%ntid.y"):
		return 1, grid
	}
	return block, grid
}

// multipliesBlockIdxByDim reports whether the code multiplies blockIdx by blockDim along a side.
func multipliesBlockIdxByDim(instructions []*Instruction, side string) bool {
	holds := map[string]string{}
	for _, in := range instructions {
		if source := in.Operand(1).Text; in.Opcode == "mov.u32" && strings.Contains(source, ".") {
			holds[in.Operand(0).Text] = source
		}
	}
	return slices.ContainsFunc(instructions, func(in *Instruction) bool {
		a, b := holds[in.Operand(1).Text], holds[in.Operand(2).Text]
		return in.Is("mul", "mul24", "mad", "mad24") && min(a, b) == "%ctaid."+side && max(a, b) == "%ntid."+side
	})
}

func parameters(kernel *Function) (found []Parameter) {
	isAddress, loadedInto := map[string]bool{}, map[string][]string{}
	for _, in := range kernel.Code().Instructions {
		switch source := in.Operand(1); {
		case strings.HasPrefix(in.Opcode, "cvta.to.global"):
			isAddress[source.Text] = true
		case in.Is("ld") && in.HasModifier("param") && source.Offset == 0:
			loadedInto[source.Base] = append(loadedInto[source.Base], in.Operand(0).Text)
		}
	}
	for _, d := range kernel.Parameters {
		converted := slices.ContainsFunc(loadedInto[d.Name], func(register string) bool { return isAddress[register] })
		found = append(found, Parameter{Bytes: d.Bytes, TypeLetter: d.TypeLetter, Pointer: d.Pointer || converted})
	}
	return found
}

// HostSettableVariables lists those that the host can set.
func (m *Module) HostSettableVariables() (found []Variable) {
	isFunction := func(name string) bool {
		return slices.ContainsFunc(m.Functions, func(f *Function) bool { return f.Name == name })
	}
	for _, d := range m.Declarations {
		if (d.Space == "global" || d.Space == "const") && d.TypeLetter != 0 && d.Linkage != ".extern" && d.Linkage != ".common" {
			found = append(found, Variable{
				Name: d.Name, Bytes: d.Bytes, TypeLetter: d.TypeLetter, InConstantMemory: d.Space == "const",
				Initialised: d.Initialiser != nil, PointsToCode: d.Initialiser != nil && slices.ContainsFunc(d.Initialiser.Names, isFunction),
			})
		}
	}
	return found
}
