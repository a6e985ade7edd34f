// Package t1 turns a tuning problem in the Auto-Tuning Association's T1 format into a spec. docs/tuning.md says what it takes.
package t1

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
)

const problemSizeName = "ProblemSize"

// file has the schema's keys that matter here, and those that Kernel Tuner adds.
type file struct {
	ConfigurationSpace struct {
		TuningParameters []struct {
			Name            string
			Values, Default pythonExpr
		}
		Conditions []struct{ Expression pythonExpr }
	}
	Budget []struct {
		Type        string
		BudgetValue float64
	}
	KernelSpecification struct {
		Language, KernelName, KernelFile, GlobalSizeType string
		CompilerOptions                                  []string
		SharedMemory, ProblemSize                        pythonExpr
		GlobalSize, LocalSize                            struct{ X, Y, Z pythonExpr }
		GridDivX, GridDivY, GridDivZ                     []pythonExpr
		Arguments, ReferenceArguments                    []argument
	}
}

// pythonExpr is an expression. A number or a list may stand in JSON itself.
type pythonExpr string

func (p *pythonExpr) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(p))
	}
	*p = pythonExpr(data)
	return nil
}

// IsT1Path reports whether a path is taken for a T1 file.
func IsT1Path(path string) bool { return plainfile.HasExtension(path, []string{".json"}) }

// ConvertToSpec returns the YAML of a spec whose paths are relative to a folder. The compiler finds the kernel's headers, with these include folders.
func ConvertToSpec(ctx context.Context, path, folder string, compiler *compile.Compiler, include []string) ([]byte, error) {
	data, err := plainfile.Read(path, limit.YAMLBytes)
	if err != nil {
		return nil, err
	}
	c := converter{evaluator: evaluator{valueLists: map[string][]string{}}, t1Folder: filepath.Dir(path), specFolder: folder}
	c.findIdentifiers = func(defines ...[]string) ([]string, error) {
		source := workload.Source{Path: c.kernelPath, Include: include, Options: c.spec.CompilerOptions}
		macros, err := compiler.SourceNames(ctx, source, 0, defines...)
		return macros.Identifiers, err
	}
	text := plainfile.NormalizedText(data)
	if err := json.Unmarshal([]byte(text), &c.file); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", plainfile.LineAt(text, int(syntax.Offset)), err)
		}
		return nil, fmt.Errorf("%s: %w; a .json kernel is a tuning problem in the T1 format", path, err)
	}
	c.nameCountsInT1File, c.defaults = map[string]int{}, map[string]string{}
	for _, word := range workload.NamePattern.FindAllString(text, -1) {
		c.nameCountsInT1File[word]++
	}
	err = lists.RunUntilError(c.readKernelKeys, c.readParameters, c.readBlocks, c.readConditions, c.readGrid, c.readArguments, c.readBudget)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return yaml.MarshalWithOptions(c.spec, yaml.IndentSequence(true))
}

// specKeys are those of a spec that a T1 file can fill.
type specKeys struct {
	File            string          `yaml:"file"`
	Entry           string          `yaml:"entry"`
	CompilerOptions []string        `yaml:"compiler_options,omitempty,flow"`
	Defines         yaml.MapSlice   `yaml:"defines,omitempty"`
	Parameters      yaml.MapSlice   `yaml:"parameters,omitempty"`
	Derived         yaml.MapSlice   `yaml:"derived,omitempty"`
	Tune            yaml.MapSlice   `yaml:"tune,omitempty"`
	Budget          string          `yaml:"budget,omitempty"`
	CurrentBlock    string          `yaml:"current,omitempty"`
	Blocks          string          `yaml:"blocks"`
	Constraints     []string        `yaml:"constraints,omitempty"`
	Threads         []string        `yaml:"threads,omitempty"`
	Grid            []string        `yaml:"grid"`
	SharedBytes     string          `yaml:"dynamic_shared,omitempty"`
	Arguments       []specValueKeys `yaml:"arguments"`
	Constants       []specValueKeys `yaml:"constants,omitempty"`
}

type converter struct {
	file
	evaluator
	t1Folder, specFolder string
	kernelPath           string // of the file that is compiled
	findIdentifiers      func(defines ...[]string) ([]string, error)
	sourceIdentifiers    []string          // of the source and its headers
	nameCountsInT1File   map[string]int    // how often the file has each word
	defaults             map[string]string // by parameter, for those that have one among their values
	spec                 specKeys
}

// parseAndUse parses an expression, and hands it on.
func (c *converter) parseAndUse(what string, text pythonExpr, use func(node)) error {
	n, err := parsePython(string(text))
	if err == nil {
		use(n)
	}
	if err = cmp.Or(err, c.err); err != nil {
		return fmt.Errorf("%s is %q, and %w; write it more plainly", what, text, err)
	}
	return nil
}

func (c *converter) formulaOf(what string, text pythonExpr) (formula string, err error) {
	err = c.parseAndUse(what, text, func(n node) { formula = c.toFormula(n) })
	return formula, err
}

// findFile looks where Kernel Tuner does: beside the T1 file, in the folder above it, and in the current one.
func (c *converter) findFile(name string) string {
	for _, dir := range []string{c.t1Folder, filepath.Join(c.t1Folder, ".."), "."} {
		if _, err := os.Stat(plainfile.ResolvePath(dir, name)); err == nil {
			return plainfile.ResolvePath(dir, name)
		}
	}
	return plainfile.ResolvePath(c.t1Folder, name)
}

func (c *converter) readKernelKeys() error {
	k := c.KernelSpecification
	switch {
	case k.KernelFile == "" || k.KernelName == "":
		return errors.New("it has no KernelSpecification with a KernelFile and a KernelName; a .json kernel is a tuning problem in the T1 format")
	case !strings.EqualFold(k.Language, "CUDA"):
		return fmt.Errorf("its Language is %q, and sweep runs only CUDA", k.Language)
	case !workload.IsCUDASource(k.KernelFile):
		return fmt.Errorf("its KernelFile is %s; name a .cu file", k.KernelFile)
	}
	path, err := c.unhipifiedPath(c.findFile(k.KernelFile))
	if err != nil {
		return err
	}
	c.kernelPath = path
	c.spec.File, c.spec.Entry, c.spec.CompilerOptions = plainfile.RelativeToUnlessAbs(c.specFolder, path), k.KernelName, k.CompilerOptions
	_, err = plainfile.Stat(path)
	return err
}

// defineIfUsed leaves out what the source never names, which could only cost compilations.
func (c *converter) defineIfUsed(name, value string) {
	if slices.Contains(c.sourceIdentifiers, name) {
		c.spec.Defines = append(c.spec.Defines, yaml.MapItem{Key: name, Value: value})
	}
}

func (c *converter) readBudget() error {
	for _, b := range lists.First(c.Budget, 1) {
		switch b.Type {
		case "ConfigurationCount":
			c.spec.Budget = formatNumber(min(b.BudgetValue, limit.TriedConfigurations))
		case "TuningDuration":
			c.spec.Budget = strconv.FormatFloat(b.BudgetValue, 'f', -1, 64) + "s"
		default:
			return fmt.Errorf("its Budget is a %s; give a ConfigurationCount or a TuningDuration", b.Type)
		}
	}
	return nil
}
