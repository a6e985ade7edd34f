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
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/internal/yamlfile"
)

// Schema is the JSON Schema of a spec, for editors.
//
//go:embed spec.schema.json
var Schema string

// Spec describes a kernel and its arguments for any values of its parameters.
type Spec struct {
	Source workload.Source

	file    specFile
	text    string // empty for a built-in
	origin  string // for messages
	dir     string
	blocks  []dim.Dim
	current dim.Dim
	tune    []tuning.Axis
	budget  tuning.Budget
	expect  Expect

	builtinText string
	namesSMs    bool // in the YAML, which a built-in does not keep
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
	s := &Spec{text: plainfile.Text(data), origin: path, dir: filepath.Dir(path)}
	s.namesSMs = namesSMs(s.text)
	var err error
	s.file, err = yamlfile.Decode[specFile](s.text, "docs/spec.md lists the keys, and `sweep init FILE` writes a spec to start from")
	if err != nil && suitePattern.MatchString(s.text) {
		err = errors.New("it has `kernels`, and a suite is run with `sweep run`")
	}
	if err == nil {
		err = s.file.validate()
	}
	if err == nil {
		err = s.readBlocks()
	}
	if err == nil {
		err = s.readTuning()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s.file.Name = cmp.Or(s.file.Name, plainfile.Stem(path))
	s.Source = workload.Source{Path: s.path(s.file.File), Entry: s.file.Entry}
	for _, folder := range s.file.Include {
		s.Source.Include = append(s.Source.Include, s.path(folder.Text))
	}
	s.Source.Defines, s.Source.Options = yamlfile.Defines(s.file.Defines), yamlfile.Texts(s.file.Options)
	return s, nil
}

func (s *Spec) path(name string) string { return plainfile.From(s.dir, name) }

func (s *Spec) readBlocks() (err error) {
	if current := s.file.Current; current.Line > 0 {
		sides, err := dim.Parse(current.Text)
		if err != nil {
			return current.Errorf("current: %w", err)
		}
		s.current = dim.Of(sides...)
	}
	if len(s.file.Blocks) > 0 {
		if s.blocks, err = dim.ParseList(strings.Join(yamlfile.Texts(s.file.Blocks), ",")); err != nil {
			return s.file.Blocks[0].Errorf("blocks: %w", err)
		}
		return nil
	}
	s.blocks, err = dim.ParseList([]string{"32..1024:32", "8..1024x1..128", "8..64x1..32x1..16"}[max(len(s.file.Threads), 1)-1])
	s.blocks = slices.DeleteFunc(s.blocks, func(block dim.Dim) bool { return block.Count() < 32 })
	return err
}

// Name returns the spec's own name, or else its file's.
func (s *Spec) Name() string { return s.file.Name }

// Parameters lists what users may set.
func (s *Spec) Parameters() []workload.Parameter {
	list := make([]workload.Parameter, len(s.file.Parameters))
	for i, p := range s.file.Parameters {
		list[i] = workload.Parameter{Name: p.Name.Text, About: p.Value.About, Default: p.Value.Default.Text}
	}
	return list
}
