// Package bounds makes the copy of a kernel that checks its addresses. A thread of that copy that would read or write
// out of bounds counts itself and exits.
package bounds

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// Copy is a kernel's PTX with the checks.
type Copy struct {
	PTX string
	// targets are what accesses are checked against. The first is any memory that the kernel may use.
	targets []origin
}

// Scope says where an address that comes from a pointer among the arguments may lead.
type Scope int

// The scopes.
const (
	OwnArray Scope = iota
	// AnyArray is for code that points before an array, or works out one from another. Its copy is slower.
	AnyArray
)

// NewCheckedCopy returns the copy of a kernel, held to some registers. It fails for code whose accesses it cannot all see.
func NewCheckedCopy(text, entry string, registers int, scope Scope) (*Copy, error) {
	c, err := rewrite.NewCopy(text, entry, registers)
	if err != nil {
		return nil, err
	}
	return withChecks(c, scope, addition{})
}

// addition is code that uses the checks' addresses at one launch.
type addition struct {
	launch       Bounds
	declarations string
	// afterCheck follows the check of an access through an argument's pointer, with its address in %sweep_at.
	afterCheck func(a ptx.Access, target int) string
}

func withChecks(c *rewrite.Copy, scope Scope, added addition) (*Copy, error) {
	calls := c.Calls(c.Kernel)
	for _, name := range calls.CalleeNames {
		hasBody := slices.ContainsFunc(calls.ReachedFunctions, func(f *ptx.Function) bool { return f.Name == name })
		if !hasBody && name != "vprintf" && name != "__assertfail" {
			return nil, errors.New("it calls a function through a pointer, or one of the driver's such as malloc")
		}
	}
	trackLocalArrays(c)
	w := checkWriter{Copy: &Copy{targets: []origin{{kind: mixed}}}, out: c, variables: usedVariables(c, calls.ReachedFunctions), scope: scope, addition: added}
	var hoisted strings.Builder
	hoisted.WriteString(added.declarations)
	slices.SortFunc(calls.ReachedFunctions, func(a, b *ptx.Function) int { return a.Start - b.Start })
	for _, f := range calls.ReachedFunctions {
		// The search for an address must see the shared arrays that nvcc declares inside a function.
		for _, d := range f.Code().Declarations {
			if slices.Contains([]string{"global", "const", "shared"}, d.Space) && d.Initialiser == nil {
				hoisted.WriteString(c.TextAt(d.Span) + "\n")
				c.Replace(d.Span, "")
			}
		}
		if err := w.addChecks(f); err != nil {
			return nil, err
		}
	}
	bytes := w.ReadbackBytes() + rangeBytes*limit.CaptureAllocations
	text, err := c.EditedPTXWith(fmt.Sprintf("\n.visible .global .align 16 .b8 %s[%d];\n%s%s;\n", VariableName, bytes, &hoisted, searchSignaturePTX), true)
	if err != nil {
		return nil, err
	}
	w.PTX = text + "\n" + w.searchFunctionPTX()
	return w.Copy, nil
}

// usedVariables leaves out the shared arrays of other kernels, which would take room in this one.
func usedVariables(c *rewrite.Copy, functions []*ptx.Function) map[string]ptx.Declaration {
	variables, mentions := c.VariablesInSpaces(c.KeptFunctions, "global", "const", "shared", "local"), c.CountWordsInBodies(functions...)
	maps.DeleteFunc(variables, func(name string, d ptx.Declaration) bool {
		return d.TypeLetter == 0 || (d.Space == "shared" || d.Space == "local") && mentions[name] == 0
	})
	return variables
}

type checkWriter struct {
	*Copy
	out       *rewrite.Copy
	variables map[string]ptx.Declaration
	scope     Scope
	addition
}

// accessesToCheck returns those that need a check, and fails for an instruction that cannot have one.
func accessesToCheck(in *ptx.Instruction) ([]ptx.Access, error) {
	accesses := in.Accesses()
	switch {
	case in.Is("mapa"), slices.ContainsFunc(in.Operands, func(o ptx.Operand) bool { return strings.HasPrefix(o.Base, "%reserved_smem") }):
		return nil, errors.New("it uses another block's shared memory, or the driver's")
	case in.Is("alloca"):
		return nil, errors.New("it uses alloca, whose arrays are not checked")
	case !slices.ContainsFunc(in.Operands, ptx.Operand.IsAddress), in.HasModifier("param"), in.HasModifier("mbarrier") && !in.HasModifier("bulk"),
		in.Is("tex", "tld4", "txq", "suld", "sust", "sured", "suq", "prefetch", "prefetchu", "mbarrier"):
		return nil, nil
	case accesses == nil, slices.Contains(in.Modifiers, "shared::cluster"):
		return nil, fmt.Errorf("it reaches memory with %s, whose addresses are not checked", in.Opcode)
	// With a fourth operand, a copy may read less or nothing, which is how it stays in bounds.
	case in.Is("cp") && len(in.Operands) > 3 && in.Operands[3].Text != strconv.Itoa(accesses[0].Bytes):
		return accesses[:1], nil
	}
	return accesses, nil
}

func (w checkWriter) addChecks(f *ptx.Function) error {
	origins, exits := findOrigins(f, w.variables, w.launch), map[int]bool{}
	for _, in := range f.Code().Instructions {
		accesses, err := accessesToCheck(in)
		if err != nil {
			return err
		}
		for _, a := range accesses {
			if _, isRegister := origins.registers[a.Base]; !isRegister {
				continue // a fixed place in a variable
			}
			check, counter := w.accessCheckPTX(a, w.targetOf(a, origins.of(a.Base)))
			w.out.Insert(in.Start, check)
			exits[counter] = true
		}
	}
	w.out.Insert(f.Body.End, "\n\tret;\n")
	for _, counter := range slices.Sorted(maps.Keys(exits)) {
		w.out.Insert(f.Body.End, exitPTX(fmt.Sprint("sweep_outside_", counter), counter))
	}
	return nil
}

func exitPTX(label string, counter int) string {
	return fmt.Sprintf("%s: red.global.add.u32 [%s+%d], 1; exit;\n", label, VariableName, counterOffset(counter))
}

// targetOf returns what an access must stay in.
func (w checkWriter) targetOf(a ptx.Access, from origin) origin {
	switch {
	case from.kind == argumentPointer && w.scope == OwnArray && (a.Space == "global" || a.Space == ""),
		from.kind == declaredArray && (a.Space == from.space || a.Space == "" && from.space == "shared"):
		return from
	}
	return w.targets[0]
}

// accessCheckPTX returns the code that goes before an access, and the counter that it may raise.
func (w checkWriter) accessCheckPTX(a ptx.Access, from origin) (code string, counter int) {
	if !slices.Contains(w.targets, from) {
		w.targets = append(w.targets, from)
	}
	target := slices.Index(w.targets, from)
	counter = 2 * target
	if a.Writes {
		counter++
	}
	// cvt takes a register of either width.
	address := "mov.u64 %sweep_at, " + a.Base + ";"
	if a.Space != "global" && a.Space != "" {
		address = "cvt.u32.u32 %sweep_word, " + a.Base + "; cvt.u64.u32 %sweep_at, %sweep_word;"
	}
	address += fmt.Sprintf(" add.s64 %%sweep_at, %%sweep_at, %d;", a.Offset)
	test, leavesRange := "", rangeTestPTX(strconv.Itoa(a.Bytes))
	switch from.kind {
	case argumentPointer:
		test = fmt.Sprintf("ld.global.v2.u64 {%%sweep_start, %%sweep_bytes}, [%s+%d]; %s", VariableName, targetOffset(target), leavesRange)
	case declaredArray:
		if a.Space == "" {
			test = "cvta.to.shared.u64 %sweep_at, %sweep_at; "
		}
		test += loadRangePTX(w.variables[from.name]) + " " + keepLow32PTX + leavesRange
	default:
		if a.Space != "global" && a.Space != "" {
			test = keepLow32PTX + "cvta." + a.Space + ".u64 %sweep_at, %sweep_at; "
		}
		test += fmt.Sprintf("mov.u64 %%sweep_bytes, %d; call (%%sweep_word), sweep_search, (%%sweep_at, %%sweep_bytes, %%sweep_arrays); ", a.Bytes)
		test += "setp.eq.u32 %sweep_out, %sweep_word, 0;"
	}
	if a.Guard != "" {
		test += " and.pred %sweep_out, %sweep_out, " + a.Guard + ";"
	}
	after := ""
	if from.kind == argumentPointer && w.afterCheck != nil {
		after = w.afterCheck(a, target)
	}
	return fmt.Sprintf("{ .reg .b64 %%sweep_at; %s %s %s @%%sweep_out bra sweep_outside_%d; %s}\n\t", registersPTX, address, test, counter, after), counter
}

const keepLow32PTX = "cvt.u32.u64 %sweep_word, %sweep_at; cvt.u64.u32 %sweep_at, %sweep_word; "

const registersPTX = ".reg .pred %sweep_out; .reg .b64 %sweep_start, %sweep_bytes, %sweep_offset; .reg .b32 %sweep_word;"

// rangeTestPTX sets %sweep_out unless this many bytes from %sweep_at lie within %sweep_bytes from %sweep_start.
func rangeTestPTX(bytes string) string {
	return "sub.u64 %sweep_offset, %sweep_at, %sweep_start; setp.ge.u64 %sweep_out, %sweep_offset, %sweep_bytes; " +
		"add.u64 %sweep_offset, %sweep_offset, " + bytes + "; setp.gt.or.u64 %sweep_out, %sweep_offset, %sweep_bytes, %sweep_out;"
}

// loadRangePTX loads a variable's start, in its own space, and its size.
func loadRangePTX(d ptx.Declaration) string {
	bytes := strconv.Itoa(d.Bytes)
	switch {
	case d.Space == "global":
		return fmt.Sprintf("cvta.global.u64 %%sweep_start, %s; mov.u64 %%sweep_bytes, %s;", d.Name, bytes)
	case d.Space == "shared" && d.Linkage == ".extern":
		bytes = "%dynamic_smem_size"
	case d.Space == "const" && d.Unsized:
		bytes = "65536" // the whole bank
	}
	return "mov.u32 %sweep_word, " + d.Name + "; cvt.u64.u32 %sweep_start, %sweep_word; " +
		"mov.u32 %sweep_word, " + bytes + "; cvt.u64.u32 %sweep_bytes, %sweep_word;"
}
