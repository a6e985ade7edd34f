package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// excess is input beyond a limit. A size makes the file that long, with zeros.
type excess struct {
	name, command, text, message string
	size                         int64
}

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func excesses() []excess {
	const spec, suite, record, head = "--kernel k.yaml", "run s.yaml", "report r.json", "file: k.ptx\nthreads: 8\n"
	many := strings.Repeat
	return []excess{
		{"a large spec", spec, "", "limit of 256 KiB", 1 << 40},
		{"a large source", "--kernel k.cu", "", "limit of 16 MiB", 1 << 40},
		{"large PTX", "--kernel k.ptx", "", "limit of 64 MiB", 1 << 40},
		{"a large record", record, "", "limit of 256 MiB", 1 << 40},
		{"a record with no end", "report --out o /dev/zero", "", "limit of 256 MiB", 0},
		{"many objects", record, `{"format": 1, "points": [` + many("{},", 10_000_000) + "{}]}", "400,000 objects", 0},
		{"many numbers", record, `{"format": 1, "points": [{"samples": {"round": [` + many("0,", 40_000_000) + "0]}}]}", "32,000,000 values", 0},
		{"deep JSON", record, many("[", 1_000_000), "exceeded max depth", 0},
		{"many lines", spec, many("-\n", 100_000), "10,000 lines", 0},
		{"the most lines", spec, numbered("k%[1]d:\n", 9_999), `unknown key "k0"`, 0},
		{"many values", spec, "a: [" + many("1,", 100_000) + "]", "50,000 values", 0},
		{"the most values", spec, "{" + numbered("%[1]x,", 49_000) + "}", "limit", 0},
		{"deep brackets", spec, many("[", 200_000), "limit of 24", 0},
		{"deep lists", spec, many("- ", 100_000), "limit of 24", 0},
		{"deep mappings", spec, many("a: ", 80_000), "limit of 24", 0},
		{"deep anchors", spec, "a: " + many("&a ", 80_000), "line 1", 0},
		{"a long key", spec, many("k", 100_000) + ": [" + many("1,", 40_000) + "]", "limit of 128 bytes", 0},
		{"a billion laughs", suite, "a0: &a0 [1]\n" + numbered("a%[2]d: &a%[2]d ["+many("*a%[1]d, ", 10)+"]\n", 9), "with its aliases written out", 0},
		{"aliases that nest", suite, "a0: &a0 [1]\n" + numbered("a%[2]d: &a%[2]d [*a%[1]d]\n", 99), "limit of 24", 0},
		{"an alias in its anchor", suite, "kernels: &a [*a]", "names no anchor", 0},
		{"a long formula", spec, head + "bytes: " + many("(", 100_000), "1,000 characters", 0},
		{"many terms", spec, head + "constraints: [&f " + many("1+", 400) + "1, " + many("*f, ", 100) + "]", "the limit is 40,000", 0},
		{"a long formula, many times", spec, head + "constraints: [&f " + many("1+", 490) + "1, " + many("*f, ", 24_000) + "]", "with its aliases written out", 0},
		{"many names", spec, head + "derived:\n" + numbered("  d%d: d%d\n", 5000), "1,000 parameters", 0},
		{"many arguments", spec, head + "arguments:\n" + numbered("- {name: a%d, type: u8, value: %d}\n", 2000), "1,000 arguments", 0},
		{"many sizes", spec, head + "blocks: [" + many("1..4096:1, ", 20_000) + "]", "limit of 4,096", 0},
		{"many wide ranges", spec, head + "blocks: [" + many("1024..65536:1x1..65536:1x1..65536:1,", 5000) + "]", "limit of 4,096", 0},
		{"many sweeps", suite, "kernels: {kernel: saxpy, sizes: [" + numbered("%[2]d, ", 9000) + "], ranges: {" + numbered("r%d: %d,", 100) + "}}", "10,000 sweeps", 0},
		{"many sizes in a suite", suite, "blocks: [" + numbered("%[2]d,", 4096) + "]\nkernels:\n" + numbered("- {kernel: saxpy, sizes: %[2]d}\n", 5000), "1,000,000 block sizes", 0},
		{"an array's header", spec, head + "arguments: [{name: x, type: f32, from: x.npy}]", "not a whole .npy file", 0},
	}
}

func (e excess) write(tb testing.TB, dir string) {
	require.NoError(tb, os.WriteFile(filepath.Join(dir, "x.npy"), []byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), 0o600))
	if name := list(e.command)[1]; name != "--out" {
		require.NoError(tb, os.WriteFile(filepath.Join(dir, name), []byte(e.text), 0o600))
		require.NoError(tb, os.Truncate(filepath.Join(dir, name), max(e.size, int64(len(e.text)))))
	}
}

// The cap on CPU time only tells a bound from none. BenchmarkRefusals has the times.
const caps = "-d 1000000 -t 10"

func TestExcessIsRefusedUnderACap(t *testing.T) {
	for _, e := range excesses() {
		t.Run(e.name, func(t *testing.T) {
			m := newMachine(t, "GOMAXPROCS=2")
			e.write(t, m.dir)
			assert.Less(t, len(m.limited(caps, list(e.command)...).exits(2, e.message).stderr), 1000)
		})
	}
}

func BenchmarkRefusals(b *testing.B) {
	for _, e := range excesses() {
		b.Run(e.name, func(b *testing.B) {
			dir := b.TempDir()
			e.write(b, dir)
			for b.Loop() {
				cmd := exec.Command("bash", "-c", "ulimit "+caps+`; "$0" `+e.command, binary)
				cmd.Dir = dir
				_ = cmd.Run()
				require.Equal(b, 2, cmd.ProcessState.ExitCode())
			}
		})
	}
}

func TestTheManualStatesEveryLimit(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(root, "docs", "limits.md"))
	require.NoError(t, err)
	for what, most := range map[string]string{
		"a spec, a suite or": count.Bytes(limit.YAMLBytes), "a `.cu` file": count.Bytes(limit.SourceBytes), "PTX": count.Bytes(limit.CodeBytes),
		"`result.json`": count.Bytes(limit.RecordBytes), "objects": count.WithCommas(limit.RecordObjects), "objects and": count.WithCommas(limit.RecordValues),
		"lines": count.WithCommas(limit.YAMLLines), "aliases": count.WithCommas(limit.YAMLValues), "nesting": count.WithCommas(limit.YAMLDepth), "a key": count.WithCommas(limit.YAMLKeyLength),
		"one formula": count.WithCommas(limit.FormulaLength), "terms": count.WithCommas(limit.FormulaTerms), "derived names": count.WithCommas(limit.SpecNames),
		"a kernel's parameters": count.WithCommas(limit.ParameterBytes), "block sizes in a sweep": count.WithCommas(limit.BlockSizes), "repeats": count.WithCommas(limit.Repeats),
		"samples": count.WithCommas(limit.Samples), "blocks an SM": count.WithCommas(limit.GridBlocksPerSM), "sweeps": count.WithCommas(limit.Sweeps),
		"block sizes in a suite": count.WithCommas(limit.SuiteBlockSizes), "shards": count.WithCommas(limit.Shards),
		"tuned names": count.WithCommas(limit.TunedNames), "values of one": count.WithCommas(limit.ValuesPerTunedName), "a tuning tries": count.WithCommas(limit.TriedConfigurations),
	} {
		assert.Regexp(t, `(?m)^\| [^|]*`+regexp.QuoteMeta(what)+`[^|]*\|[^|]* `+most+`[ ;]`, string(manual))
	}
}
