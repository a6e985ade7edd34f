package bounds

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// A grid's barrier lies in memory of the driver's, whose address is in two special registers.
const loadGridBarrierRangePTX = "{ .reg .b32 %sweep_low, %sweep_high; mov.u32 %sweep_low, %envreg2; mov.u32 %sweep_high, %envreg1; " +
	"mov.b64 %sweep_start, {%sweep_low, %sweep_high}; } mov.u64 %sweep_bytes, 64;"

const searchSignaturePTX = ".func (.reg .b32 %sweep_found) sweep_search(.reg .b64 %sweep_at, .reg .b64 %sweep_length, .reg .b64 %sweep_arrays)"

// searchFunctionPTX is the function that looks for a generic address in the local arrays or the variables, and then bisects the allocations.
func (w checkWriter) searchFunctionPTX() string {
	var out strings.Builder
	out.WriteString(searchSignaturePTX + " {\n" + registersPTX + ` .reg .b64 %sweep_first, %sweep_count, %sweep_half, %sweep_middle;
	mov.u32 %sweep_found, 1; mov.u64 %sweep_first, %sweep_arrays;
	isspacep.local %sweep_out, %sweep_at; @!%sweep_out bra sweep_not_local;
sweep_next_array:
	setp.eq.u64 %sweep_out, %sweep_first, 0; @%sweep_out bra sweep_not_found;
	ld.u64 %sweep_start, [%sweep_first+8]; ld.u64 %sweep_bytes, [%sweep_first+16]; ld.u64 %sweep_first, [%sweep_first];
	` + rangeTestPTX("%sweep_length") + ` @%sweep_out bra sweep_next_array;
	ret;
sweep_not_local:
`)
	if slices.ContainsFunc(ptx.Instructions(w.out.KeptFunctions), func(in *ptx.Instruction) bool { return strings.HasPrefix(in.Opcode, "cvta.param") }) {
		out.WriteString("\tisspacep.param %sweep_out, %sweep_at; @%sweep_out ret;\n")
	}
	retIfInside := " " + rangeTestPTX("%sweep_length") + " @!%sweep_out ret;\n"
	if w.out.CountWordsInBodies(w.out.KeptFunctions...)["%envreg2"] > 0 {
		out.WriteString("\t" + loadGridBarrierRangePTX + retIfInside)
	}
	for _, name := range slices.Sorted(maps.Keys(w.variables)) {
		switch v := w.variables[name]; v.Space {
		case "global":
			out.WriteString("\t" + loadRangePTX(v) + retIfInside)
		case "shared", "const":
			out.WriteString("\t" + loadRangePTX(v) + " cvta." + v.Space + ".u64 %sweep_start, %sweep_start;" + retIfInside)
		}
	}
	fmt.Fprintf(&out, `	mov.u64 %%sweep_first, %[1]s; add.u64 %%sweep_first, %%sweep_first, %[2]d; ld.global.u64 %%sweep_count, [%[1]s];
sweep_halve:
	shr.u64 %%sweep_half, %%sweep_count, 1; mad.lo.u64 %%sweep_middle, %%sweep_half, 16, %%sweep_first; ld.global.u64 %%sweep_start, [%%sweep_middle];
	setp.le.u64 %%sweep_out, %%sweep_start, %%sweep_at; @%%sweep_out mov.u64 %%sweep_first, %%sweep_middle;
	sub.u64 %%sweep_count, %%sweep_count, %%sweep_half; setp.gt.u64 %%sweep_out, %%sweep_count, 1; @%%sweep_out bra sweep_halve;
	ld.global.v2.u64 {%%sweep_start, %%sweep_bytes}, [%%sweep_first];%[3]ssweep_not_found:
	mov.u32 %%sweep_found, 0;
	ret;
}
`, VariableName, targetOffset(len(w.targets)), retIfInside)
	return out.String()
}

// A function may be passed a pointer to any caller's local array. So each thread keeps a list of those arrays, in its local memory:
// an entry has the next entry's address, and an array's start and size. %sweep_arrays points to the first, and every call passes it on.

// trackLocalArrays gives each function that list.
func trackLocalArrays(c *rewrite.Copy) {
	takesList := map[string]bool{}
	for _, f := range slices.Concat(c.KeptFunctions, c.Prototypes) {
		if !f.IsKernel && f.Linkage != ".extern" {
			takesList[f.Name] = true
			c.Replace(ptx.Span{Start: f.NameEnd, End: f.ParameterList.End}, prependItem(".reg .b64 %sweep_callers", c.TextAt(f.ParameterList)))
		}
	}
	for _, in := range ptx.Instructions(c.KeptFunctions) {
		if callee, arguments := in.Callee(); in.Is("call") && takesList[callee.Text] {
			c.Replace(ptx.Span{Start: callee.End, End: max(callee.End, arguments.End)}, ", "+prependItem("%sweep_arrays", arguments.Text))
		}
	}
	for _, f := range c.KeptFunctions {
		registerLocalArrays(c, f)
	}
}

// prependItem starts a list with one more item. The list may be empty or absent.
func prependItem(item, list string) string {
	rest := strings.TrimLeft(list, "( \t\r\n")
	if rest == "" || rest == ")" {
		return "(" + item + ") "
	}
	return "(" + item + ", " + rest
}

func registerLocalArrays(c *rewrite.Copy, f *ptx.Function) {
	const entryBytes = 24
	entries, start := 0, " .reg .b64 %sweep_arrays; mov.u64 %sweep_arrays, %sweep_callers;"
	if f.IsKernel {
		start = " .reg .b64 %sweep_arrays; mov.u64 %sweep_arrays, 0;"
	}
	// The entry is linked at the function's start, and filled in where the array's name is known.
	enter := func(d ptx.Declaration, where int) {
		at := entries * entryBytes
		entries++
		start += fmt.Sprintf(" st.local.u64 [sweep_entries+%d], %%sweep_arrays; st.local.u64 [sweep_entries+%d], 0; "+
			"cvta.local.u64 %%sweep_arrays, sweep_entries; add.u64 %%sweep_arrays, %%sweep_arrays, %[1]d;", at, at+16)
		c.Insert(where, fmt.Sprintf(" { .reg .b64 %%sweep_array; mov.u64 %%sweep_array, %s; cvta.local.u64 %%sweep_array, %%sweep_array; "+
			"st.local.u64 [sweep_entries+%d], %%sweep_array; st.local.u64 [sweep_entries+%d], %d; }", d.Name, at+8, at+16, d.Bytes))
	}
	// A device function's parameter lies in local memory too, once its address is taken.
	parameters := slices.Concat(f.Results, f.Parameters)
	for _, in := range f.Code().Instructions {
		for _, d := range parameters {
			if !f.IsKernel && in.Is("mov") && d.Space == "param" && in.Operand(1).Text == d.Name {
				enter(d, in.End)
			}
		}
	}
	for _, d := range f.Code().Declarations {
		if d.Space == "local" {
			enter(d, d.End)
		}
	}
	if entries > 0 {
		start = fmt.Sprintf(" .local .align 8 .b8 sweep_entries[%d];%s", entries*entryBytes, start)
	}
	c.Insert(f.Body.Start, start)
}
