package main

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
	"github.com/blocksweep/blocksweep/results/compare"
)

const module = "github.com/blocksweep/blocksweep/"

// goNames has a line for each exported name, with its type, and those of the lines that the examples use.
// It follows aliases, since their targets' fields are in reach too.
func goNames(t *testing.T) (exported, inExamples []string) {
	listing, err := exec.Command("go", "list", "-C", root, "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./...", "net/http").Output()
	require.NoError(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	files, lines := token.NewFileSet(), map[types.Object][]string{}
	reader := importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for path := range exports {
		folder, ours := strings.CutPrefix(path, module)
		if !ours || strings.Contains(folder, "internal/") || strings.HasPrefix(folder, "cmd/") {
			continue
		}
		p, err := reader.Import(path)
		require.NoError(t, err)
		for _, name := range slices.DeleteFunc(p.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
			describe("go "+folder+"."+name, p.Scope().Lookup(name), func(o types.Object, line string) {
				lines[o], exported = append(lines[o], line), append(exported, line)
			})
		}
	}
	manual, err := os.ReadFile(filepath.Join(root, "docs", "library.md"))
	require.NoError(t, err)
	for _, link := range regexp.MustCompile(`[\w./]+example_test\.go`).FindAllString(string(manual), -1) {
		example, err := parser.ParseFile(files, filepath.Join(root, "docs", link), nil, 0)
		require.NoError(t, err)
		info := types.Info{Uses: map[*ast.Ident]types.Object{}}
		_, err = (&types.Config{Importer: reader}).Check("example", files, []*ast.File{example}, &info)
		require.NoError(t, err)
		for _, used := range info.Uses {
			inExamples = append(inExamples, lines[used]...)
		}
	}
	return exported, inExamples
}

func describe(prefix string, object types.Object, add func(types.Object, string)) {
	switch o := object.(type) {
	case *types.Const:
		add(o, prefix+" "+spell(o.Type())+" = "+o.Val().String())
		return
	case *types.TypeName:
		add(o, prefix+" type")
	default:
		add(o, prefix+" "+spell(o.Type()))
		return
	}
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			if field.Exported() {
				add(field, prefix+"."+field.Name()+" "+spell(field.Type()))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			add(method.Obj(), prefix+"."+method.Obj().Name()+" "+spell(method.Type()))
		}
	}
}

// jsonKeys spells each key with the one that it lies under.
func jsonKeys(keys map[string]bool, under string, t reflect.Type) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		jsonKeys(keys, under, t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case name == "" && field.Anonymous:
				jsonKeys(keys, under, field.Type)
			case name != "" && name != "-":
				keys[under+"."+name] = true
				jsonKeys(keys, name, field.Type)
			}
		}
	}
}

func keyLines(t *testing.T) (lines []string) {
	for file, record := range map[string]any{
		"result.json": results.Run{}, "result.json summary": results.Summary{}, "result.json effects": results.Effect{},
		"suite.json": results.Suite{}, "profile.json": results.Profile{},
		"comparison.json": compare.Comparison{}, "choice.json": choose.Answer{},
	} {
		keys := map[string]bool{}
		jsonKeys(keys, "", reflect.TypeOf(record))
		for key := range keys {
			lines = append(lines, "key "+file+" "+key)
		}
	}
	for file, source := range map[string]string{"spec": "internal/kernel/spec/specfile.go", "suite": "cmd/sweep/internal/suite/suitefile/keys.go"} {
		text, err := os.ReadFile(filepath.Join(root, source))
		require.NoError(t, err)
		for _, tag := range regexp.MustCompile(`yaml:"(\w+)`).FindAllStringSubmatch(string(text), -1) {
			lines = append(lines, "key "+file+" "+tag[1])
		}
	}
	return lines
}

// spell leaves out the parameters' names, which no caller depends on.
func spell(t types.Type) string {
	text := types.TypeString(t, (*types.Package).Name)
	return regexp.MustCompile(`([(,] ?)\w+ `).ReplaceAllString(text, "$1")
}

func commandLines(t *testing.T) []string {
	lines, app := keyLines(t), newApp()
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
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	exported, inExamples := goNames(t)
	shown := slices.Concat(commandLines(t), inExamples)
	without := func(a, b []string) []string {
		return slices.DeleteFunc(slices.Clone(a), func(line string) bool { return slices.Contains(b, line) })
	}
	require.Empty(t, without(promised, slices.Concat(shown, exported)), "these are promised")
	if added := without(shown, promised); os.Getenv("SWEEP_PROMISE") != "" {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(append(promised, added...)))), "\n")+"\n"), 0o666))
	} else {
		assert.Empty(t, added, "these are new; if they are to be supported for good, run this test with SWEEP_PROMISE=1")
	}
}
