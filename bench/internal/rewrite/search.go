package rewrite

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A grid's barrier lies in memory of the driver's, whose address is in two special registers.
const rangeOfGridBarrier = "{ .reg .b32 %sweep_low, %sweep_high; mov.u32 %sweep_low, %envreg2; mov.u32 %sweep_high, %envreg1; " +
	"mov.b64 %sweep_start, {%sweep_low, %sweep_high}; } mov.u64 %sweep_bytes, 64;"

const searchHead = ".func (.reg .b32 %sweep_found) sweep_search(.reg .b64 %sweep_at, .reg .b64 %sweep_length, .reg .b64 %sweep_arrays)"

// search is the function that looks for a generic address among the local arrays or the variables, and then by bisection among the allocations.
func (w writer) search(module string) string {
	var out strings.Builder
	out.WriteString(searchHead + " {\n" + registers + ` .reg .b64 %sweep_first, %sweep_count, %sweep_half, %sweep_middle;
	mov.u32 %sweep_found, 1; mov.u64 %sweep_first, %sweep_arrays;
	isspacep.local %sweep_out, %sweep_at; @!%sweep_out bra sweep_not_local;
` + searchLocalArrays("sweep_not_found") + "sweep_not_local:\n")
	if strings.Contains(module, "cvta.param") {
		out.WriteString("\tisspacep.param %sweep_out, %sweep_at; @%sweep_out ret;\n")
	}
	const retIfInside = " @!%sweep_out ret;\n"
	if strings.Contains(module, "%envreg2") {
		out.WriteString("\t" + rangeOfGridBarrier + " " + outside("%sweep_length") + retIfInside)
	}
	for _, name := range slices.Sorted(maps.Keys(w.variables)) {
		switch v, test := w.variables[name], " "+outside("%sweep_length")+retIfInside; v.space {
		case "global":
			out.WriteString("\t" + rangeOf(name, v) + test)
		case "shared", "const":
			out.WriteString("\t" + rangeOf(name, v) + " cvta." + v.space + ".u64 %sweep_start, %sweep_start;" + test)
		}
	}
	fmt.Fprintf(&out, `	mov.u64 %%sweep_first, %[1]s; add.u64 %%sweep_first, %%sweep_first, %[2]d; ld.global.u64 %%sweep_count, [%[1]s];
sweep_halve:
	shr.u64 %%sweep_half, %%sweep_count, 1; mad.lo.u64 %%sweep_middle, %%sweep_half, 16, %%sweep_first; ld.global.u64 %%sweep_start, [%%sweep_middle];
	setp.le.u64 %%sweep_out, %%sweep_start, %%sweep_at; @%%sweep_out mov.u64 %%sweep_first, %%sweep_middle;
	sub.u64 %%sweep_count, %%sweep_count, %%sweep_half; setp.gt.u64 %%sweep_out, %%sweep_count, 1; @%%sweep_out bra sweep_halve;
	ld.global.v2.u64 {%%sweep_start, %%sweep_bytes}, [%%sweep_first]; %[3]s%[4]ssweep_not_found:
	mov.u32 %%sweep_found, 0;
	ret;
}
`, Variable, rangeOfTargetAt(len(w.targets)), outside("%sweep_length"), retIfInside)
	return out.String()
}
