package draft

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// yamlWriter lays out the YAML, with its comments.
type yamlWriter struct {
	name             string
	source           workload.Source
	code             *compile.Code
	problemSizeNames []string // that become parameters
	arguments        []argument

	out strings.Builder
}

var (
	unquotedYAMLPattern = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)
	keywordPattern      = regexp.MustCompile(`(?i)^(?:null|true|false)$`)
)

// quoteForYAML keeps users' text as text. Go's escapes are YAML's too.
func quoteForYAML(s string) string {
	if unquotedYAMLPattern.MatchString(s) && !keywordPattern.MatchString(s) {
		return s
	}
	return strconv.Quote(s)
}

func (t *yamlWriter) line(format string, args ...any) { fmt.Fprintf(&t.out, format+"\n", args...) }

func (t *yamlWriter) String() string {
	t.line("# A spec for %s", strings.Join(strings.Fields(signature.NameWithParameters(t.code.EntrySymbol)), " "))
	t.line("# Check the lines that are marked, and the buffers' lengths. `sweep schema` prints a JSON Schema for your editor.")
	t.line("name: %s", quoteForYAML(t.name))
	t.writeSource()
	t.writeLaunch()
	t.writeArguments()
	t.line("\n# For GB/s and GFLOP/s from your own figures, and to compare outputs more or less strictly:\n# bytes: 8 * n\n# flops: 2 * n\n# tolerance: 0.0001")
	return t.out.String()
}

func (t *yamlWriter) writeSource() {
	t.line("file: %s\nentry: %s", quoteForYAML(t.source.Path), quoteForYAML(cmp.Or(t.source.Entry, t.code.Name)))
	list := func(key string, items []string) {
		if len(items) > 0 {
			t.line("%s: [%s]", key, strings.Join(lists.Map(items, quoteForYAML), ", "))
		}
	}
	list("include", t.source.Include)
	list("compiler_options", t.source.Options)
	if len(t.source.Defines) > 0 {
		t.line("defines:")
	}
	for _, define := range t.source.Defines {
		name, value := workload.SplitDefine(define)
		t.line("  %s: %s", quoteForYAML(name), quoteForYAML(value))
	}
}

func (t *yamlWriter) writeLaunch() {
	t.line("\n# --set NAME=VALUE changes these. Formulas may use them, and block, block_x, block_y, block_z, grid, threads and sms.")
	if t.code.EntryProperties.SyncsGrid {
		t.line("parameters:\n  n: 512 * sms  # the kernel calls grid.sync(), so its whole grid must be resident")
	} else {
		t.line("parameters:\n  n: 2^24")
	}
	// In two or three dimensions the integers are most likely the sides, whose product is then n.
	block, grid, side := t.code.EntryProperties.BlockRank, t.code.EntryProperties.GridRank, 1024
	if block > 1 && grid > 1 {
		side = []int{4096, 256}[max(block, grid)-2]
	}
	for _, name := range t.problemSizeNames {
		if name != "n" {
			t.line("  %s: %d  # TODO", specParameterName(name), side)
		}
	}
	t.line("\n# The threads that have work; the grid is ceil(threads / block).")
	t.line("# A warp a row is `threads: 32 * rows`, a block a row `grid: rows`, and a grid-stride loop `grid: 8 * sms`.")
	switch {
	case block > 1 && grid > 1:
		t.line("threads: %s  # TODO: write these with the parameters", []string{"[4096, 4096]", "[256, 256, 256]"}[max(block, grid)-2])
	case grid > 1:
		t.line("grid: %s  # TODO: the grid has %d dimensions, and the block one", []string{"[128, 128]", "[32, 32, 16]"}[grid-2], grid)
	case block > 1 && t.code.RequiredBlock.X == 0:
		t.line("threads: n  # TODO\nblocks: 32x1..32  # TODO: the block has %d dimensions, and the grid one", block)
	case t.problemSizeNames != nil:
		t.line("threads: n  # TODO")
	default:
		t.line("threads: n")
	}
	if t.code.EntryProperties.DynamicShared {
		t.line("dynamic_shared: 4 * block  # TODO: bytes a block")
	}
	if needsClusterSize(t.code) {
		t.line("cluster: 2  # TODO: blocks a cluster")
	}
	if required := t.code.RequiredBlock; required.X > 0 {
		t.line("blocks: %s  # the only size that the kernel takes", required)
	} else {
		t.line("# constraints: power_of_two(block)")
	}
}

func (t *yamlWriter) writeArguments() {
	t.line("\n# use: in, out or in-out. Fills: constant, ramp, uniform, normal, indices, from (a .npy or raw file).")
	t.line("# An output with an element a block takes `length: grid, check: sum`.")
	if len(t.arguments) > 0 {
		t.line("arguments:")
	}
	for _, a := range t.arguments {
		t.writeArgument("  ", a)
	}
	if len(t.code.EntryProperties.UnsetConstants) > 0 {
		t.line("constants:")
	}
	for _, v := range t.code.EntryProperties.UnsetConstants {
		// The PTX gives a scalar's type, and an array or a struct only as bytes.
		keys := fmt.Sprintf("type: %s, value: 1}  # TODO", ptx.TypeName(v.TypeLetter, v.Bytes))
		if v.TypeLetter == 'b' && v.Bytes%4 == 0 {
			keys = fmt.Sprintf("type: f32, length: %d, constant: 0}  # TODO: the content, and the type, which is a guess", v.Bytes/4)
		} else if v.TypeLetter == 'b' || v.Bytes > 8 {
			keys = fmt.Sprintf("type: u8, length: %d, constant: 0}  # TODO: the content, and the type, which is a guess", v.Bytes)
		}
		t.line("  - {name: %s, %s", quoteForYAML(signature.DemangledName(v.Name)), keys)
	}
}

func (t *yamlWriter) writeArgument(indent string, a argument) {
	if a.fields != nil {
		t.line("%s- name: %s\n%[1]s  fields:", indent, quoteForYAML(a.name))
		for _, field := range a.fields {
			t.writeArgument(indent+"    ", field)
		}
		return
	}
	todo := ""
	switch {
	case a.todo != "":
		todo = "  # TODO: it " + a.todo
	case a.typeIsGuess:
		todo = "  # TODO: the type is a guess"
	case t.problemSizeNames != nil && strings.Contains(a.yamlKeys, "length:"):
		todo = "  # TODO: the length"
	}
	t.line("%s- {name: %s, %s}%s", indent, quoteForYAML(a.name), a.yamlKeys, strings.Replace(todo, "it (", "(", 1))
}
