package spec

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

func launchOf(text, dir string, choices workload.ProblemOptions, sides ...int) (workload.Launch, error) {
	spec, err := Parse([]byte("file: k.cu\n"+text), filepath.Join(dir, "k.yaml"))
	if err != nil {
		return workload.Launch{}, err
	}
	w, err := spec.Kernel().NewWorkload(choices)
	if err != nil {
		return workload.Launch{}, err
	}
	return w.LaunchAt(dim.Of(sides...))
}

func TestGeometry(t *testing.T) {
	for text, want := range map[string]struct {
		grid    dim.Dim
		threads int64
	}{
		"threads: 1000":                            {dim.Of(16), 1000},
		"threads: [100, 9]":                        {dim.Of(7, 3), 900},
		"threads: [100, 9, 2]":                     {dim.Of(7, 3, 2), 1800},
		"grid: 2 * sms":                            {dim.Of(20), 1280},
		"grid: [block_x, block_y]":                 {dim.Of(16, 4), 4096},
		"threads: 7 * block":                       {dim.Of(7), 448},
		"threads: 1<<20\ngrid: min(threads, 5)":    {dim.Of(5), 320},
		"derived: {a: b + 1, b: 6 % 4}\ngrid: a^2": {dim.Of(9), 576},
		"grid: 'block > 32 and not false ? 3 : 4'": {dim.Of(3), 192},
	} {
		l, err := launchOf(text, ".", workload.ProblemOptions{SMs: 10}, 16, 4)
		require.NoError(t, err, text)
		assert.Equal(t, want.grid, l.Grid, text)
		assert.Equal(t, want.threads, l.ThreadsWithWork, text)
	}
}

func TestNamesStandForTheirValuesInTheSource(t *testing.T) {
	l, err := launchOf("entry: block::f<float, block_y, n>\ndefines: {n: n, T: block / 32, FLAG: , U: blocks, E: ''}\nparameters: {n: 3}\nthreads: n", "dir", workload.ProblemOptions{}, 16, 4)
	require.NoError(t, err)
	assert.Equal(t, workload.Source{Path: "dir/k.cu", Entry: "block::f<float, 4, 3>", Defines: []string{"n=3", "T=64 / 32", "FLAG", "U=blocks", "E="}}, l.Source)
}

func TestAStructIsLaidOutAsInC(t *testing.T) {
	l, err := launchOf(`threads: 1
arguments:
  - {name: first, type: f32, length: 1}
  - name: s
    fields:
      - {name: a, type: i8, value: -1}
      - {name: b, type: f16x2, value: [1, -2]}
      - {name: c, type: u16, value: [1, 2, 3]}
      - {name: p, type: f64, length: 2 * block}
      - {name: d, type: bf16, value: 1}`, ".", workload.ProblemOptions{}, 32)
	require.NoError(t, err)
	var offsets []int
	for _, field := range l.Arguments[1].Fields {
		offsets = append(offsets, field.Offset)
	}
	assert.Equal(t, []int{0, 4, 8, 16, 24}, offsets)
	assert.Equal(t, workload.Value{Name: "s", Fields: l.Arguments[1].Fields, Pointers: []workload.Pointer{{Offset: 16, BufferIndex: 1}}, Bytes: slices.Concat(
		[]byte{0xff, 0, 0, 0, 0, 0x3c, 0, 0xc0, 1, 0, 2, 0, 3, 0, 0, 0}, make([]byte, 8), []byte{0x80, 0x3f, 0, 0, 0, 0, 0, 0})}, l.Arguments[1])
	assert.Equal(t, []int64{1, 64}, l.BufferLengths)
}

func TestThreadsFollowOnlyWhereTheBuffersDo(t *testing.T) {
	l, err := launchOf("parameters: {n: 5}\nthreads: n\narguments: [{name: x, type: f32, length: 2 * n}]", ".", workload.ProblemOptions{Threads: 70}, 32)
	require.NoError(t, err)
	assert.Equal(t, []int64{140}, l.BufferLengths)
	_, err = launchOf("parameters: {rows: 5}\nthreads: 32 * rows", ".", workload.ProblemOptions{Threads: 70}, 32)
	assert.ErrorContains(t, err, "as with --set; its parameters are rows")
}

func TestMistakesNameTheirLineAndCause(t *testing.T) {
	dir := t.TempDir()
	var array bytes.Buffer
	require.NoError(t, npy.Write(&array, []float64{1, 2, 3}))
	for name, data := range map[string][]byte{
		"f64.npy": array.Bytes(), "short.npy": array.Bytes()[:array.Len()-1], "headless.npy": array.Bytes()[:20], "five.bin": make([]byte, 5),
		"swapped.npy": bytes.Replace(array.Bytes(), []byte("<f8"), []byte(">f8"), 1),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	const x = "threads: 8\narguments:\n  - {name: x, "
	for text, complaint := range map[string]string{
		"":                            "neither `threads` nor `grid`",
		"thread: 8":                   `line 2: unknown key "thread" (did you mean threads?)`,
		"threads: 8 +":                `line 2: "8 +" is not a formula`,
		"threads: m":                  "line 2: threads = m: m is not defined; the names here are block,",
		"threads: 10 / 4":             "line 2: threads would be 2.5 at block 32, and it must be a whole number",
		"threads: 8 // 2":             "there is no //",
		"threads: 1 + 1<<4":           "has no shifts",
		"threads: 1\n---\nthreads: 2": "several documents",
		"threads: 1\nconstraints: !power_of_two(block)":              "leading !",
		"threads: 1\nconstraints: block > 1 ? 1 : 0":                 "has a colon in quotes",
		"threads: 1\nderived:\n\ta: 1":                               "not tabs",
		x + "type: i8, value: 1}\n  - {name: x, type: i8, value: 1}": "line 5: x is listed twice",
		"threads: 1 / 0":                                       "must be a finite number",
		"threads: \"'a'\"":                                     "only numbers, names",
		"threads: 1..1000000000":                               "only numbers, names",
		"threads: cos(1)":                                      "there is no cos",
		"threads: [1, 2, 3, 4]":                                "at most 3 dimensions",
		"threads: [2^50, 2^50]":                                "choose a smaller problem",
		"threads: grid":                                        "depends on itself",
		"parameters: {block: 1}\nthreads: 1":                   "line 2: sweep itself defines block",
		"parameters: {n: block}\nthreads: 1":                   "cannot depend on block",
		"parameters: [n]\nthreads: 1":                          "line 2: names with their values belong here",
		"parameters: {n: {min: 1}}\nthreads: 1":                "n has no default",
		"blocks: 32x\nthreads: 1":                              "line 2: blocks:",
		x + "type: float4, length: 1}":                         "line 4: x: write the type float4 as f32x4",
		x + "length: 1}":                                       "line 4: x has no `type`",
		x + "type: f32}":                                       "needs a `length`",
		x + "type: f32, length: max(1, 2)}":                    "in quotes",
		x + "type: i8, value: 128}":                            "i8 holds -128 to 127",
		x + "type: f32x4, value: [1, 2]}":                      "has 2 numbers, and a f32x4 takes 4",
		x + "type: f32, value: 1, use: out}":                   "mixes keys",
		x + "type: i32, length: 1}":                            "say how to fill it",
		x + "type: u8, length: 1, indices: [0, 257]}":          "u8 holds 0 to 255",
		x + "type: i32, length: 1, uniform: [0, 9]}":           "fill it with `indices",
		x + "type: f32, length: 1, uniform: [1]}":              "takes [low, high]",
		x + "type: f32, length: 1, constant: block}":           "cannot depend on block",
		x + "type: f32, length: 1, constant: 1, ramp: [0, 1]}": "filled in 2 ways",
		x + "type: f32, length: 1, use: out, constant: 0}":     "write `use: in-out`",
		x + "type: f32, length: 1, use: output}":               `use is "output"`,
		x + "type: f32, length: 1, check: sum}":                "is an input",
		x + "type: f32, length: 1, restore: true}":             "only if it has `use: in-out`",
		x + "type: f32, from: absent.npy}":                     "there is no file",
		x + "type: f32, from: f64.npy}":                        "holds the dtype '<f8', and the buffer is f32",
		x + "type: f64, from: swapped.npy}":                    "holds the dtype '>f8'",
		x + "type: f64, from: f64.npy, length: 4}":             "x has 4 elements",
		x + "type: f64, from: short.npy}":                      "shorter than its header says",
		x + "type: f64, from: headless.npy}":                   "not a whole .npy file",
		x + "type: f32, from: five.bin}":                       "no whole number of f32",
	} {
		_, err := launchOf(text, dir, workload.ProblemOptions{}, 32)
		assert.ErrorContains(t, err, complaint, text)
		assert.ErrorContains(t, err, "k.yaml: ", text)
	}
}

func TestASpecFromWindowsIsTheSame(t *testing.T) {
	const text = "file: größe.cu\r\nthreads: 8\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, saved := range []string{text, "\ufeff" + text, wide} {
		spec, err := Parse([]byte(saved), "k.yaml")
		require.NoError(t, err)
		assert.Equal(t, "größe.cu", spec.Source.Path)
	}
}

func TestTheSchemaAndTheManualHaveEveryKey(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("spec.json", document))
	manual, err := os.ReadFile("../../../docs/spec.md")
	require.NoError(t, err)
	for part, keys := range map[string]reflect.Type{
		"": reflect.TypeFor[specFile](), "#/definitions/value": reflect.TypeFor[specValue](),
		"#/definitions/parameter": reflect.TypeFor[specParameter](), "#/definitions/reference": reflect.TypeFor[specReference](),
	} {
		var names []string
		for field := range keys.Fields() {
			names = append(names, field.Tag.Get("yaml"))
			assert.Regexp(t, "`"+names[len(names)-1]+"[`:]", string(manual))
		}
		assert.ElementsMatch(t, names, slices.Collect(maps.Keys(compiler.MustCompile("spec.json"+part).Properties)))
	}

	validate := func(text []byte) error {
		asJSON, err := yaml.YAMLToJSON(text)
		require.NoError(t, err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		require.NoError(t, err)
		return compiler.MustCompile("spec.json").Validate(value)
	}
	paths, _ := filepath.Glob("../../../kernels/*/spec.yaml")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.NoError(t, validate(text), path)
		assert.Error(t, validate(bytes.Replace(text, []byte("f32"), []byte("float"), 1)), path)
	}
	tutorial, err := os.ReadFile("../../../docs/kernels.md")
	require.NoError(t, err)
	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(tutorial, -1) {
		assert.NoError(t, validate(example[1]))
	}
}

func TestABuiltinMayAskForTheSMs(t *testing.T) {
	spec, err := LoadBuiltin(fstest.MapFS{"k/spec.yaml": {Data: []byte("file: k.ptx\ngrid: 2 * sms")}, "k/k.ptx": {}}, "k", nil)
	require.NoError(t, err)
	w, err := spec.Kernel().NewWorkload(workload.ProblemOptions{})
	require.NoError(t, err)
	require.NotNil(t, w.WithSMs)
	w, err = w.WithSMs(7)
	require.NoError(t, err)
	l, err := w.LaunchAt(dim.Of(32))
	require.NoError(t, err)
	assert.Equal(t, 14, l.Grid.X)
}

func TestTheDefault3DShapesHaveTheFlatSquares(t *testing.T) {
	spec, err := Parse([]byte("file: k.cu\nthreads: [64, 64, 64]"), "k.yaml")
	require.NoError(t, err)
	assert.Subset(t, spec.Kernel().Description().Blocks, []dim.Dim{dim.Of(32, 32, 1), dim.Of(16, 16, 1), dim.Of(8, 8, 8)})
}
