package main

import (
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/spec"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

const module = "github.com/blocksweep/blocksweep/"

// exportedNames has a line for each, with its type. It follows aliases, since their targets' fields are in reach too.
func exportedNames(t *testing.T) (lines []string) {
	listing, err := exec.Command("go", "list", "-C", root, "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./...").Output()
	require.NoError(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	reader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for path := range exports {
		folder, ours := strings.CutPrefix(path, module)
		if !ours || strings.Contains(folder, "internal/") || strings.HasPrefix(folder, "cmd/") {
			continue
		}
		p, err := reader.Import(path)
		require.NoError(t, err)
		for _, name := range slices.DeleteFunc(p.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
			lines = append(lines, describe("go "+folder+"."+name, p.Scope().Lookup(name))...)
		}
	}
	return lines
}

func describe(prefix string, object types.Object) []string {
	switch o := object.(type) {
	case *types.Const:
		return []string{prefix + " " + spell(o.Type()) + " = " + o.Val().String()}
	case *types.TypeName:
	default:
		return []string{prefix + " " + spell(o.Type())}
	}
	lines := []string{prefix + " struct"}
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				lines = append(lines, strings.TrimSpace(prefix+"."+field.Name()+" "+spell(field.Type())+" "+fields.Tag(i)))
			}
		}
	} else {
		lines[0] = prefix + " " + spell(object.Type().Underlying())
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, prefix+"."+method.Obj().Name()+" "+spell(method.Type()))
		}
	}
	return lines
}

// spell leaves out the parameters' names, which no caller depends on.
func spell(t types.Type) string {
	text := types.TypeString(t, (*types.Package).Name)
	return regexp.MustCompile(`([(,] ?)\w+ `).ReplaceAllString(text, "$1")
}

func interfaceLines(t *testing.T) []string {
	lines, app := exportedNames(t), newApp()
	for _, command := range append([]*cli.Command{{Flags: app.Flags}}, app.Commands...) {
		name := strings.TrimSpace("sweep " + command.Name)
		lines = append(lines, name)
		for _, flag := range command.Flags {
			for _, spelling := range flag.Names() {
				lines = append(lines, fmt.Sprintf("%s --%s %s", name, spelling, strings.TrimPrefix(fmt.Sprintf("%T", flag), "*cli.")))
			}
		}
	}
	for _, name := range kernels.Builtins() {
		spec, err := kernels.Builtin(name)
		require.NoError(t, err)
		for _, p := range spec.Parameters() {
			lines = append(lines, "sweep --kernel "+name+" --set "+p.Name+"="+p.Default)
		}
	}
	m := machine{t: t, dir: t.TempDir()}.write("run/result.json", string(example(t, "saxpy")))
	require.NoError(t, os.CopyFS(m.path("profile"), os.DirFS(filepath.Join(root, "testdata", "format-1", "profile"))))
	for file, command := range map[string]string{
		"report": "report run --format csv", "compare": "compare run run --format csv", "history": "history run --format csv", "occupancy": "occupancy --gpu sm_90 --csv",
		"profile": "report profile --format csv",
	} {
		header, _, _ := strings.Cut(m.do(command).exits(0).stdout, "\n")
		for i, column := range strings.Split(header, ",") {
			lines = append(lines, fmt.Sprintf("csv %s %02d %s", file, i+1, column))
		}
	}
	return lines
}

// Programs are written against these lines, so none may ever leave the file.
func TestThePromisedInterface(t *testing.T) {
	path := filepath.Join(root, "testdata", "promised.txt")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	promised, now := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), interfaceLines(t)
	without := func(a, b []string) []string {
		return slices.DeleteFunc(slices.Clone(a), func(line string) bool { return slices.Contains(b, line) })
	}
	require.Empty(t, without(promised, now), "these are promised")
	if added := without(now, promised); os.Getenv("SWEEP_PROMISE") != "" {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(slices.Sorted(slices.Values(now)), "\n")+"\n"), 0o666))
	} else {
		assert.Empty(t, added, "these are new; if they are to be supported for good, run this test with SWEEP_PROMISE=1")
	}
}

// assertKept finds every value of a stored record in what was written from it, which may have more keys.
func assertKept(t *testing.T, path string, stored, written any) {
	switch old := stored.(type) {
	case map[string]any:
		now, _ := written.(map[string]any)
		for key, value := range old {
			// The summary is computed again, and may be corrected.
			if assert.Contains(t, now, key, path) && key != "summary" {
				assertKept(t, path+"."+key, value, now[key])
			}
		}
	case []any:
		require.Len(t, written, len(old), path)
		for i, value := range old {
			assertKept(t, path, value, written.([]any)[i])
		}
	default:
		assert.Equal(t, stored, written, path)
	}
}

func format1(t *testing.T) machine {
	m := newMachine(t).without("libcuda.so.1")
	require.NoError(t, os.CopyFS(m.dir, os.DirFS(filepath.Join(root, "testdata", "format-1"))))
	return m
}

func TestResultsOfFormat1OpenWhole(t *testing.T) {
	m := format1(t)
	records, _ := filepath.Glob(m.path("*", "*", results.FileName))
	require.Len(t, records, 13)
	records = append(records, m.path("night", results.SuiteFileName), m.path("baseline", results.SuiteFileName))
	for _, path := range append(records, m.path("profile", results.ProfileFileName), m.path("profile-sizes", results.ProfileFileName)) {
		var stored, written any
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &stored))
		if record, _ := stored.(map[string]any); record["command"] != nil { // whose arguments stay in the file, and are not shown
			record["command"] = []any{filepath.Base(record["command"].([]any)[0].(string))}
		}
		require.NoError(t, json.Unmarshal([]byte(m.run("report", path, "--format", "json").exits(0).stdout), &written))
		assertKept(t, path, stored, written)
	}
	m.do("report night").exits(0)
	assert.Contains(t, m.do("report counted/moveout").exits(0).prose(), "Nsight Compute at block 256")
	assert.Contains(t, m.do("report profile-sizes").exits(0).prose(), "problem sizes")
	m.do("history .").exits(0)
	m.with("LD_LIBRARY_PATH=" + standinDir).do("--kernel profile/captures/scale --out replayed").exits(0)
	assert.Contains(t, m.do("compare baseline night").exits(0).stdout, "No regression: 1 same, 4 new")
	m.do("accept night baseline").exits(0)
}

func TestAProfileOfFormat1KeepsWhatSpokeAgainstItsBlock(t *testing.T) {
	for says, edit := range map[string][2]string{
		"the program failed (exit status 3)": {`"confirmation": null`, `"confirmation": {"kernel_us": 10, "failure": "exit status 3"}`},
		"no faster when the program was run": {`"status": "swept"`, `"status": "swept", "confirmed": {"launches": 3, "replaced": 3, "total_us": 450}`},
	} {
		t.Run(says, func(t *testing.T) {
			m := withProgram(t)
			m.profile("--confirm=false", "scale:3").exits(0)
			p, err := results.LoadProfile(m.path("out"))
			require.NoError(t, err)
			k := &p.Kernels[0]
			k.Best, k.Candidates = &k.Candidates[0].Launch, nil // as it was stored before there were proofs
			var text strings.Builder
			require.NoError(t, p.WriteJSON(&text))
			m.write("out/profile.json", strings.Replace(text.String(), edit[0], edit[1], 1))
			m.do("report out").exits(0).stdoutHas(says, "Keep <<<16, 256>>>")
			assert.NotContains(t, m.do("choose out").exits(0).stdout, "Use block 64")
		})
	}
}

func TestARedListOfFormat1KeepsItsSweepRed(t *testing.T) {
	m := format1(t)
	record := filepath.Join("night", "saxpy_threads-2p24_usual", results.FileName)
	m.write(record, strings.ReplaceAll(string(m.read(record)), "H100", "H200")) // so it is not judged
	m.do("compare baseline night").exits(0)
	assert.Contains(t, m.do("compare baseline night --red red.json").exits(4).stdout, "still slower")
}

func TestATuningOfFormat1MeansTheSame(t *testing.T) {
	m := format1(t)
	assert.Equal(t, list("sweep tuned tuned_warm scale"), regexp.MustCompile(`(?m)^\S+`).FindAllString(m.do("run tuned-suite.yaml --list").exits(0).stdout, -1))
	assert.Contains(t, m.do("choose tuned").exits(0).prose(), "block 32x4 with TILE=16")
	m.withNVCC().do("--kernel tuned.yaml").exits(3, "no GPU found")
}

func TestASpecAndASuiteOfFormat1MeanTheSame(t *testing.T) {
	m := format1(t)
	var ids []string
	for _, s := range m.suite("night").Sweeps {
		ids = append(ids, s.ID)
	}
	assert.Equal(t, ids, regexp.MustCompile(`(?m)^\S+`).FindAllString(m.do("run suite.yaml --list").exits(0).stdout, -1)[1:], "baselines go by the IDs")

	spec, err := spec.Load(m.path("spec.yaml"))
	require.NoError(t, err)
	w, err := spec.Kernel().Resolve(workload.Choices{Threads: 5000})
	require.NoError(t, err)
	l, err := w.At(dim.Of(256))
	require.NoError(t, err)
	assert.Equal(t, "[96 128 256 512] 20 5000 1024 [SCALE=2 UNUSED] [5120 5120 5120 5120 5120 4 5120 5120 1] 143360 46080 80",
		fmt.Sprint(spec.Kernel().Description().Blocks, l.Grid, l.Threads, l.SharedBytes, l.Source.Defines, l.Lengths, l.Bytes, l.FLOPs, w.Reference.Grid))
	m.withNVCC().do("--kernel spec.yaml").exits(3, "no GPU found") // so it compiles, and its arguments fit
}
