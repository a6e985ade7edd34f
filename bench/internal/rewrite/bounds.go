// Package rewrite makes the copy of a kernel that checks its addresses. A thread of that copy that would read or write
// out of bounds counts itself and exits.
package rewrite

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/instrument"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// BoundsCopy is a kernel's PTX with the checks.
type BoundsCopy struct {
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

// variable is one that the code declares.
type variable struct {
	space string // shared, global, const or local
	bytes string // a number, or the register with the size of dynamic shared memory
}

var (
	headerPattern = regexp.MustCompile(`\.target\b[^\n]*\n\s*\.address_size\s+64`)
	// Its groups are .extern, the space, a vector's length, the element's bits, the name, and an array's sides.
	declarationPattern = regexp.MustCompile(
		`(\.extern\s+)?\.(shared|global|const|local)\s+(?:\.align\s+\d+\s+|\.attribute\([^)]*\)\s*|\.v(\d)\s+)*\.[bsuf](\d+)\s+([\w$%]+)\s*((?:\[\d*\]\s*)*)[;=]`)
	sidePattern = regexp.MustCompile(`\d+`)
)

// CheckBounds returns the copy of a kernel, held to some registers. It fails for code whose accesses it cannot all see.
func CheckBounds(text, entry string, registers int, scope Scope) (*BoundsCopy, error) {
	text, err := instrument.CapRegisters(text, entry, registers)
	if err != nil {
		return nil, err
	}
	m := listLocalArrays(ptx.Scan(text))
	header := headerPattern.FindStringIndex(m.Text)
	if header == nil || header[1] > m.Functions[0].Body.Start {
		return nil, fmt.Errorf("the PTX of %s does not start with a .target and 64-bit addresses", entry)
	}
	functions, err := reachedFrom(m, entry)
	if err != nil {
		return nil, err
	}
	w := writer{BoundsCopy: &BoundsCopy{targets: []origin{{kind: mixed}}}, variables: usedVariables(m, functions), scope: scope}
	var hoisted, code strings.Builder
	copied := header[1]
	for _, f := range functions {
		// The search for an address must see the shared arrays that nvcc declares inside a function.
		body := declarationPattern.ReplaceAllStringFunc(m.At(f.Body), func(declaration string) string {
			if strings.HasSuffix(declaration, "=") || strings.HasPrefix(declaration, ".local") {
				return declaration
			}
			hoisted.WriteString(declaration + "\n")
			return ""
		})
		var parameters []string
		if f.Kernel {
			parameters = m.ParameterNames(f)
		}
		checked, err := w.checkBody(body, parameters)
		if err != nil {
			return nil, err
		}
		code.WriteString(m.Text[copied:f.Body.Start] + checked)
		copied = f.Body.End
	}
	w.PTX = fmt.Sprintf("%s\n.visible .global .align 16 .b8 %s[%d];\n%s%s;\n%s%s\n%s", m.Text[:header[1]], Variable, w.bytes(), &hoisted, searchHead,
		&code, m.Text[copied:], w.search(m.Text))
	return w.BoundsCopy, nil
}

// reachedFrom returns a kernel and the functions that it calls, in the order of the text.
func reachedFrom(m ptx.Module, entry string) ([]ptx.Function, error) {
	reached := map[string]bool{entry: true}
	for queue := []string{entry}; len(queue) > 0; queue = queue[1:] {
		i := slices.IndexFunc(m.Functions, func(f ptx.Function) bool { return f.Name == queue[0] })
		if i < 0 && !slices.Contains([]string{"vprintf", "__assertfail"}, queue[0]) {
			return nil, errors.New("it calls a function through a pointer, or one of the driver's such as malloc")
		} else if i < 0 {
			continue
		}
		for _, callee := range ptx.Callees(m.At(m.Functions[i].Body)) {
			if !reached[callee] {
				reached[callee], queue = true, append(queue, callee)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(m.Functions), func(f ptx.Function) bool { return !reached[f.Name] }), nil
}

// usedVariables leaves out the shared arrays of other kernels, which would take room in this one.
func usedVariables(m ptx.Module, functions []ptx.Function) map[string]variable {
	mentions, variables := map[string]int{}, map[string]variable{}
	for _, f := range functions {
		maps.Copy(mentions, ptx.MentionsIn(m.At(f.Body)))
	}
	for _, match := range declarationPattern.FindAllStringSubmatch(m.Text, -1) {
		name, isExtern, v := match[5], match[1] != "", variable{space: match[2], bytes: strconv.Itoa(bytesOf(match[4], match[3]+" "+match[6]))}
		switch {
		case v.space == "shared" && isExtern:
			v.bytes = "%dynamic_smem_size"
		case v.space == "const" && strings.Contains(match[6], "[]"):
			v.bytes = constantBankBytes
		}
		if v.space == "global" || v.space == "const" || mentions[name] > 0 {
			variables[name] = v
		}
	}
	return variables
}

// constantBankBytes stands for the size of a constant array that is declared with none.
const constantBankBytes = "65536"

// bytesOf takes an element's bits, and a text with the lengths of a vector and of an array's sides.
func bytesOf(bits, lengths string) int {
	product := 1
	for _, factor := range sidePattern.FindAllString(bits+" "+lengths, -1) {
		n, _ := strconv.Atoi(factor) // the pattern allows only digits
		product *= n
	}
	return product / 8
}

type writer struct {
	*BoundsCopy
	variables map[string]variable
	scope     Scope
}

// access is an instruction's use of one address.
type access struct {
	space         string // as a variable's, or empty for a generic address
	base, guard   string
	offset, bytes int
	writes        bool
}

func accessesOf(s ptx.Statement) (found []access, err error) {
	switch name := s.Name(); {
	case name == "mapa", slices.ContainsFunc(s.Operands, func(operand string) bool { return strings.Contains(operand, "%reserved_smem") }):
		return nil, errors.New("it uses another block's shared memory, or the driver's")
	case name == "alloca":
		return nil, errors.New("it uses alloca, whose arrays are not checked")
	case !slices.ContainsFunc(s.Operands, isAddress), s.Has("param"):
		return nil, nil
	case slices.Contains([]string{"tex", "tld4", "txq", "suld", "sust", "sured", "suq", "prefetch", "prefetchu", "mbarrier"}, name), s.Has("mbarrier") && !s.Has("bulk"):
		return nil, nil
	case !slices.Contains([]string{"ld", "ldu", "st", "atom", "red", "cp"}, name), s.Has("bulk"), strings.Contains(s.Opcode, "shared::cluster"):
		return nil, fmt.Errorf("it reaches memory with %s, whose addresses are not checked", s.Opcode)
	}
	for i, operand := range s.Operands {
		if !isAddress(operand) {
			continue
		}
		a := access{guard: s.Guard, bytes: s.AccessBytes(), writes: s.Name() != "ld" && s.Name() != "ldu" && (s.Name() != "cp" || i == 0)}
		a.base, a.offset = splitAddress(operand)
		for _, space := range []string{"global", "const", "local", "shared"} {
			if isSourceOfCopy := s.Name() == "cp" && i > 0; s.Has(space) && (space != "shared" || !isSourceOfCopy) {
				a.space = space
			}
		}
		// With a fourth operand, a copy may read less or nothing, which is how it stays in bounds.
		if mayReadLess := s.Name() == "cp" && i == 1 && len(s.Operands) > 3 && strings.TrimSpace(s.Operands[3]) != strconv.Itoa(a.bytes); !mayReadLess {
			found = append(found, a)
		}
	}
	return found, nil
}

func (w writer) checkBody(body string, parameters []string) (string, error) {
	statements := slices.Collect(ptx.Statements(body))
	origins := findOrigins(statements, w.variables, parameters)
	var out strings.Builder
	copied, exits := 0, map[int]bool{}
	for _, s := range statements {
		accesses, err := accessesOf(s)
		if err != nil {
			return "", err
		}
		for _, a := range accesses {
			if _, isRegister := origins.registers[a.base]; !isRegister {
				continue // a fixed place in a variable
			}
			check, counter := w.check(a, w.targetOf(a, origins.of(a.base)))
			out.WriteString(body[copied:s.Start] + check)
			copied, exits[counter] = s.Start, true
		}
	}
	out.WriteString(body[copied:] + "\n\tret;\n")
	for _, counter := range slices.Sorted(maps.Keys(exits)) {
		fmt.Fprintf(&out, "sweep_outside_%d: red.global.add.u32 [%s+%d], 1; exit;\n", counter, Variable, counterAt(counter))
	}
	return out.String(), nil
}

// targetOf returns what an access must stay in.
func (w writer) targetOf(a access, from origin) origin {
	switch {
	case from.kind == pointer && w.scope == OwnArray && (a.space == "global" || a.space == ""):
		return from
	case from.kind == array && (a.space == from.space || a.space == "" && from.space == "shared"):
		return from
	}
	return w.targets[0]
}

// check returns the code that goes before an access, and the counter that it may raise.
func (w writer) check(a access, from origin) (code string, counter int) {
	if !slices.Contains(w.targets, from) {
		w.targets = append(w.targets, from)
	}
	target := slices.Index(w.targets, from)
	if counter = 2 * target; a.writes {
		counter++
	}
	// cvt takes a register of either width.
	address := "mov.u64 %sweep_at, " + a.base + ";"
	if a.space != "global" && a.space != "" {
		address = "cvt.u32.u32 %sweep_word, " + a.base + "; cvt.u64.u32 %sweep_at, %sweep_word;"
	}
	address += fmt.Sprintf(" add.s64 %%sweep_at, %%sweep_at, %d;", a.offset)
	var test string
	switch from.kind {
	case pointer:
		test = fmt.Sprintf("ld.global.v2.u64 {%%sweep_start, %%sweep_bytes}, [%s+%d]; %s", Variable, rangeOfTargetAt(target), outside(strconv.Itoa(a.bytes)))
	case array:
		if a.space == "" {
			test = "cvta.to.shared.u64 %sweep_at, %sweep_at; "
		}
		test += rangeOf(from.name, w.variables[from.name]) + " cvt.u32.u64 %sweep_word, %sweep_at; cvt.u64.u32 %sweep_at, %sweep_word; " + outside(strconv.Itoa(a.bytes))
	default:
		if a.space != "global" && a.space != "" {
			test = "cvt.u32.u64 %sweep_word, %sweep_at; cvt.u64.u32 %sweep_at, %sweep_word; cvta." + a.space + ".u64 %sweep_at, %sweep_at; "
		}
		test += fmt.Sprintf("mov.u64 %%sweep_bytes, %d; call (%%sweep_word), sweep_search, (%%sweep_at, %%sweep_bytes, %%sweep_arrays); ", a.bytes)
		test += "setp.eq.u32 %sweep_out, %sweep_word, 0;"
	}
	if a.guard != "" {
		test += " and.pred %sweep_out, %sweep_out, " + a.guard + ";"
	}
	return fmt.Sprintf("{ .reg .b64 %%sweep_at; %s %s %s @%%sweep_out bra sweep_outside_%d; }\n\t", registers, address, test, counter), counter
}

const registers = ".reg .pred %sweep_out; .reg .b64 %sweep_start, %sweep_bytes, %sweep_offset; .reg .b32 %sweep_word;"

// outside sets %sweep_out unless this many bytes from %sweep_at lie within %sweep_bytes from %sweep_start.
func outside(bytes string) string {
	return "sub.u64 %sweep_offset, %sweep_at, %sweep_start; setp.ge.u64 %sweep_out, %sweep_offset, %sweep_bytes; " +
		"add.u64 %sweep_offset, %sweep_offset, " + bytes + "; setp.gt.or.u64 %sweep_out, %sweep_offset, %sweep_bytes, %sweep_out;"
}

// rangeOf loads a variable's start, in its own space, and its size.
func rangeOf(name string, v variable) string {
	if v.space != "global" {
		return fmt.Sprintf("mov.u32 %%sweep_word, %s; cvt.u64.u32 %%sweep_start, %%sweep_word; mov.u32 %%sweep_word, %s; cvt.u64.u32 %%sweep_bytes, %%sweep_word;", name, v.bytes)
	}
	return fmt.Sprintf("cvta.global.u64 %%sweep_start, %s; mov.u64 %%sweep_bytes, %s;", name, v.bytes)
}
