package rewrite

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/blocksweep/blocksweep/internal/ptx"
)

// A function may be passed a pointer to any caller's local array. So each thread keeps a list of those arrays, in its local memory:
// an entry has the next entry's address, and an array's start and size. %sweep_arrays points to the first, and every call passes it on.

var (
	// The groups of both are what comes before the name, the name, and the start of the list that follows it.
	definitionPattern = regexp.MustCompile(`((?:\.extern\s+)?\.func\b\s*(?:\([^)]*\))?\s*)([\w$%]+)\s*(\(\s*\)?)?`)
	callPattern       = regexp.MustCompile(`(\bcall(?:\.uni)?\s*(?:\([^)]*\)\s*,\s*|\s))([\w$%]+)\s*(,\s*\(\s*\)?)?`)

	parameterPattern = regexp.MustCompile(`\.param\s+(?:\.align\s+\d+\s+)?\.[bsuf](\d+)\s+([\w$%]+)\s*(\[\d+\])?`)
	movePattern      = regexp.MustCompile(`\bmov\.[bu](?:32|64)\s+[\w$%]+\s*,\s*([\w$%]+)\s*;`)
)

// listLocalArrays returns the module with that list in each function.
func listLocalArrays(m ptx.Module) ptx.Module {
	var out strings.Builder
	copied := 0
	for _, f := range m.Functions {
		before := m.Text[copied:f.Body.Start]
		out.WriteString(before + listIn(m.At(f.Body), before[max(0, strings.LastIndex(before, ".func")):], f.Kernel))
		copied = f.Body.End
	}
	defined := map[string]bool{}
	text := definitionPattern.ReplaceAllStringFunc(out.String()+m.Text[copied:], func(head string) string {
		match := definitionPattern.FindStringSubmatch(head)
		if strings.HasPrefix(head, ".extern") {
			return head
		}
		defined[match[2]] = true
		return match[1] + match[2] + withFirst(".reg .b64 %sweep_callers", match[3])
	})
	return ptx.Scan(callPattern.ReplaceAllStringFunc(text, func(call string) string {
		match := callPattern.FindStringSubmatch(call)
		if !defined[match[2]] {
			return call
		}
		return match[1] + match[2] + ", " + withFirst("%sweep_arrays", match[3])
	}))
}

// withFirst starts a list with one more item. The list may be empty or absent.
func withFirst(item, opening string) string {
	if opening == "" || strings.HasSuffix(opening, ")") {
		return "(" + item + ") "
	}
	return "(" + item + ", "
}

// listIn adds a function's own arrays to the list.
func listIn(body, head string, isKernel bool) string {
	const entryBytes = 24
	entries, start := 0, " .reg .b64 %sweep_arrays; mov.u64 %sweep_arrays, %sweep_callers;"
	if isKernel {
		start = " .reg .b64 %sweep_arrays; mov.u64 %sweep_arrays, 0;"
	}
	// The entry is linked at the function's start, and filled in where the array's name is known.
	enter := func(name string, bytes int) string {
		at := entries * entryBytes
		entries++
		start += fmt.Sprintf(" st.local.u64 [sweep_entries+%d], %%sweep_arrays; st.local.u64 [sweep_entries+%d], 0; "+
			"cvta.local.u64 %%sweep_arrays, sweep_entries; add.u64 %%sweep_arrays, %%sweep_arrays, %[1]d;", at, at+16)
		return fmt.Sprintf(" { .reg .b64 %%sweep_array; mov.u64 %%sweep_array, %s; cvta.local.u64 %%sweep_array, %%sweep_array; "+
			"st.local.u64 [sweep_entries+%d], %%sweep_array; st.local.u64 [sweep_entries+%d], %d; }", name, at+8, at+16, bytes)
	}
	// A device function's parameter lies in local memory too, once its address is taken.
	parameterBytes := map[string]int{}
	for _, match := range parameterPattern.FindAllStringSubmatch(head, -1) {
		parameterBytes[match[2]] = bytesOf(match[1], match[3])
	}
	body = movePattern.ReplaceAllStringFunc(body, func(move string) string {
		name := movePattern.FindStringSubmatch(move)[1]
		if bytes, isParameter := parameterBytes[name]; isParameter && !isKernel {
			return move + enter(name, bytes)
		}
		return move
	})
	body = declarationPattern.ReplaceAllStringFunc(body, func(declaration string) string {
		match := declarationPattern.FindStringSubmatch(declaration)
		if match[2] != "local" {
			return declaration
		}
		return declaration + enter(match[5], bytesOf(match[4], match[3]+" "+match[6]))
	})
	if entries > 0 {
		start = fmt.Sprintf(" .local .align 8 .b8 sweep_entries[%d];%s", entries*entryBytes, start)
	}
	return start + body
}

// searchLocalArrays is the part of the search for a local address. It goes on to notFound.
func searchLocalArrays(notFound string) string {
	return `sweep_next_array:
	setp.eq.u64 %sweep_out, %sweep_first, 0; @%sweep_out bra ` + notFound + `;
	ld.u64 %sweep_start, [%sweep_first+8]; ld.u64 %sweep_bytes, [%sweep_first+16]; ld.u64 %sweep_first, [%sweep_first];
	` + outside("%sweep_length") + ` @%sweep_out bra sweep_next_array;
	ret;
`
}
