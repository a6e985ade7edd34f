package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/kernels/compile"
	"github.com/blocksweep/blocksweep/kernels/draft"
)

var (
	specExtensions = []string{".yaml", ".yml"}
	codeExtensions = []string{".cu", ".cuh", ".ptx", ".cubin", ".fatbin"}
)

func sourceFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "entry", Usage: "the `FUNCTION` in the file, such as add or 'ns::softmax<float>'", DefaultText: "the only one"},
		&cli.StringSliceFlag{Name: "include", Aliases: []string{"I"}, Usage: "look for headers in `DIR`", KeepSpace: true},
		&cli.StringSliceFlag{Name: "define", Aliases: []string{"D"}, Usage: "define a macro: `NAME=VALUE`; NAME=block compiles once for each size"},
		&cli.StringSliceFlag{Name: "compiler-option", Usage: "pass `OPTION` on, as in --compiler-option=--use_fast_math"},
		&cli.StringFlag{Name: "compiler", Usage: "the `PATH` of an nvcc, or nvrtc", DefaultText: "nvcc if there is one"},
	}
}

func newRunner(c *cli.Context, bar *progressBar) *bench.Runner {
	return &bench.Runner{Progress: bar.show, Compiler: &compile.Compiler{Program: c.String("compiler")}}
}

// amended puts the flags' include folders before the source's own, and their defines after, so that both win.
func amended(c *cli.Context, s kernels.Source) kernels.Source {
	s.Entry = cmp.Or(c.String("entry"), s.Entry)
	s.Include, s.Defines = slices.Concat(c.StringSlice("include"), s.Include), slices.Concat(s.Defines, c.StringSlice("define"))
	s.Options = slices.Concat(s.Options, c.StringSlice("compiler-option"))
	return s
}

func hasExtension(path string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

func checkCodeFile(path string) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no file %s; check its path", path)
	}
	if !hasExtension(path, codeExtensions) {
		return fmt.Errorf("%s is no kernel's file, going by its name; sweep takes %s", path, strings.Join(codeExtensions, ", "))
	}
	return nil
}

// readSpec takes --kernel for a file if it has a folder or an extension. The note may be empty.
func readSpec(c *cli.Context, runner *bench.Runner, blocks []kernels.Dim) (spec *kernels.Spec, note string, err error) {
	switch name := c.String("kernel"); {
	case !strings.ContainsAny(name, "./"):
		for _, flag := range sourceFlags() {
			if c.IsSet(flag.Names()[0]) {
				return nil, "", fmt.Errorf("--%s is for a kernel in a file, and %s is no file; leave it out", flag.Names()[0], name)
			}
		}
		spec, err = kernels.Builtin(name)
	case hasExtension(name, specExtensions):
		if spec, err = kernels.Load(name); err == nil {
			if spec.Source = amended(c, spec.Source); spec.Unfinished() {
				note = "note: " + name + " still has lines marked TODO"
			}
		} else if errors.Is(err, fs.ErrNotExist) {
			err = checkCodeFile(name)
		}
	default:
		return assume(c, runner, name, blocks)
	}
	return spec, note, err
}

// inspect compiles at one size, which is all that a signature needs.
func inspect(c *cli.Context, runner *bench.Runner, path string, blocks []kernels.Dim) (*compile.Code, kernels.Source, error) {
	source := amended(c, kernels.Source{Path: path})
	if err := checkCodeFile(path); err != nil {
		return nil, source, err
	}
	var firstErr error
	// A tile's side, which init cannot know of, may be too large at the usual size.
	for _, block := range append(slices.Clone(blocks[:min(1, len(blocks))]), dim.Of(256), dim.Of(16, 16)) {
		code, err := runner.Inspect(c.Context, source.At(block), c.String("device"))
		if err == nil {
			return code, source, nil
		}
		if firstErr = cmp.Or(firstErr, err); !strings.Contains(source.Entry+strings.Join(source.Defines, " "), "block") {
			break
		}
	}
	return nil, source, environment(firstErr)
}

// assume sweeps a file with the spec that init would write, if that has no gaps.
func assume(c *cli.Context, runner *bench.Runner, path string, blocks []kernels.Dim) (*kernels.Spec, string, error) {
	code, source, err := inspect(c, runner, path, blocks)
	if err != nil {
		return nil, "", err
	}
	d := draft.New(code, source)
	if len(d.Doubts) > 0 {
		return nil, "", fmt.Errorf("%s needs a spec:\n  %s\nWrite one to fill in with: %s", code.Name, strings.Join(d.Doubts, "\n  "), initCommandLine(c, path))
	}
	spec, err := kernels.Parse([]byte(d.YAML), "the spec that `sweep init` would write")
	if err != nil {
		return nil, "", err
	}
	return spec, fmt.Sprintf("note: %s has no spec, so sweep assumes one element a thread:\n  %s\nTo change that: %s",
		code.Name, strings.Join(d.Assumed, "\n  "), initCommandLine(c, path)), nil
}

var shellWordPattern = regexp.MustCompile(`^[\w./=:,+-]+$`)

func shellWord(text string) string {
	if shellWordPattern.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// initCommandLine can be pasted into a shell.
func initCommandLine(c *cli.Context, path string) string {
	line := "sweep init " + shellWord(path)
	for _, flag := range sourceFlags() {
		name := flag.Names()[0]
		values := c.StringSlice(name)
		if _, single := flag.(*cli.StringFlag); single && c.IsSet(name) {
			values = []string{c.String(name)}
		}
		for _, value := range values {
			line += " --" + name + " " + shellWord(value)
		}
	}
	return line
}
