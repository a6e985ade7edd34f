// Package suitefile reads a suite, and multiplies its kernels, problem sizes, ranges and cache states out into sweeps.
package suitefile

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/request"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/yamlfile"
	"github.com/blocksweep/blocksweep/results"
)

const keysHelp = "docs/suites.md lists the keys, such as a kernel's `sizes: [2^20, 2^24]` and `blocks: 32..1024:64`"

// Suite is a file's sweeps, in order.
type Suite struct {
	Name   string
	Sweeps []Sweep
}

// Sweep is one curve.
type Sweep struct {
	// Sweep has its names and its threshold. Its ID follows its Label and nothing else, so that a baseline outlives other edits.
	results.Sweep
	Line    int
	Request request.Request
}

// Load reads a suite. The paths in it are relative to its folder.
func Load(path string) (*Suite, error) {
	data, err := plainfile.Read(path, limit.YAMLBytes)
	if err != nil {
		return nil, err
	}
	suite, err := parseSuite(data, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return suite, nil
}

var specFileKeyPattern = regexp.MustCompile(`(?m)^file:`)

func parseSuite(data []byte, path string) (*Suite, error) {
	text := plainfile.NormalizedText(data)
	file, err := yamlfile.Decode[suiteKeys](text, keysHelp)
	if err != nil && specFileKeyPattern.MatchString(text) {
		return nil, errors.New("it has a `file`, so it is a spec and not a suite; sweep it with `sweep --kernel`")
	} else if err != nil {
		return nil, err
	}
	if len(file.Kernels) == 0 {
		return nil, errors.New("it has no `kernels`; list some, as in `kernels: [saxpy, softmax.yaml]`")
	}
	e := sweepBuilder{dir: filepath.Dir(path), defaults: file.Defaults, lineByID: map[string]int{}, parsedBlocks: map[*word][]dim.Dim{}}
	for _, kernel := range file.Kernels {
		if e.addKernel(kernel); e.err != nil {
			return nil, e.err
		}
	}
	return &Suite{Name: cmp.Or(file.Name.Text, plainfile.Stem(path)), Sweeps: e.sweeps}, nil
}
