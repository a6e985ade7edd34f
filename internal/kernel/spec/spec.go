// Package spec reads the YAML that describes a kernel and its arguments in terms of parameters, and produces workloads from it.
// docs/spec.md lists the keys.
package spec

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/yamlfile"
)

// Schema is the JSON Schema of a spec, for editors.
//
//go:embed spec.schema.json
var Schema string

// Spec describes a kernel and its arguments for any values of its parameters.
type Spec struct {
	workload.Description
	Source workload.Source

	file         specFile
	nameInErrors string // for messages
	dir          string
	cpuReference CPUReference
	usesSMs      bool // in the YAML
}

// Load reads a spec from a YAML file.
func Load(path string) (*Spec, error) {
	data, err := plainfile.Read(path, limit.YAMLBytes)
	if err != nil {
		return nil, err
	}
	return Parse(data, path)
}

var suitePattern = regexp.MustCompile(`(?m)^kernels:`)

// Parse reads a spec as if it were in this file. The paths in it are relative to that file's folder.
func Parse(data []byte, path string) (*Spec, error) {
	text := plainfile.NormalizedText(data)
	s := &Spec{nameInErrors: path, dir: filepath.Dir(path), usesSMs: mentionsSMs(text)}
	var err error
	s.file, err = yamlfile.Decode[specFile](text, "docs/spec.md lists the keys, and `sweep init FILE` writes a spec to start from")
	if err != nil && suitePattern.MatchString(text) {
		err = errors.New("it has `kernels`, and a suite is run with `sweep run`")
	} else if err == nil {
		err = lists.RunUntilError(s.file.checkLaunchKeys, s.file.checkTermAndNameLimits, s.file.checkNames, s.readBlocks, s.readTuning)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s.Name, s.About, s.SpecYAML = cmp.Or(s.file.Name, plainfile.Stem(path)), s.file.About, text
	s.DefaultBlock = defaultBlock(s.Blocks)
	for _, p := range s.file.Parameters {
		s.Parameters = append(s.Parameters, workload.Parameter{Name: p.Name.Text, About: p.Value.About, Default: p.Value.Default.Text})
	}
	s.Source = workload.Source{
		Path: s.resolvePath(s.file.File), Entry: s.file.Entry, Include: lists.Map(yamlfile.Texts(s.file.Include), s.resolvePath),
		Defines: yamlfile.FormatDefines(s.file.Defines), Options: yamlfile.Texts(s.file.CompilerOptions),
	}
	return s, nil
}

func (s *Spec) resolvePath(name string) string { return plainfile.ResolvePath(s.dir, name) }

func (s *Spec) readBlocks() (err error) {
	if current := s.file.CurrentBlock; current.Line > 0 {
		sides, err := dim.Parse(current.Text)
		if err != nil {
			return current.Errorf("current: %w", err)
		}
		s.CurrentBlock = dim.Of(sides...)
	}
	if len(s.file.Blocks) > 0 {
		if s.Blocks, err = dim.ParseList(strings.Join(yamlfile.Texts(s.file.Blocks), ",")); err != nil {
			return s.file.Blocks[0].Errorf("blocks: %w", err)
		}
		return nil
	}
	s.Blocks, err = dim.ParseList([]string{"32..1024:32", "8..1024x1..128", "8..64x1..32x1..16"}[max(len(s.file.Threads), 1)-1])
	s.Blocks = slices.DeleteFunc(s.Blocks, func(block dim.Dim) bool { return block.Count() < 32 })
	return err
}

// defaultBlock is 256, 32x8, or what is nearest to those.
func defaultBlock(blocks []dim.Dim) dim.Dim {
	far := func(a, b int) int { return 1000 * max(a, b) / min(a, b) }
	return slices.MinFunc(blocks, func(a, b dim.Dim) int {
		return cmp.Or(far(a.Count(), 256)-far(b.Count(), 256), far(a.X, 32)-far(b.X, 32))
	})
}
