package suitefile

import (
	"math/bits"
	"strconv"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/blocksweep/blocksweep/internal/yamlfile"
)

type (
	word  = yamlfile.Word
	words = yamlfile.OneOrMany[word]
)

// suiteKeys is a suite's YAML. docs/suites.md lists the same keys.
type suiteKeys struct {
	Name     word                           `yaml:"name"`
	Defaults settingKeys                    `yaml:",inline"`
	Kernels  yamlfile.OneOrMany[kernelKeys] `yaml:"kernels"`
}

// settingKeys may stand at the top, for every kernel, or with one.
type settingKeys struct {
	Blocks              words                      `yaml:"blocks"`
	BlockRanges         yamlfile.OrderedMap[words] `yaml:"ranges"`
	RegressionThreshold word                       `yaml:"threshold"`
	Cache               words                      `yaml:"cache"`
	Timing              word                       `yaml:"timing"`
	Energy              *bool                      `yaml:"energy"`
	Counters            *bool                      `yaml:"counters"`
	Repeats             word                       `yaml:"repeats"`
	Seed                word                       `yaml:"seed"`
	LaunchTimeout       word                       `yaml:"timeout"`
	NoSpareThreads      *bool                      `yaml:"exact"`

	Budget         word `yaml:"budget"`
	CompileTimeout word `yaml:"compile_timeout"`
}

type kernelKeys struct {
	Kernel word `yaml:"kernel"`
	Name   word `yaml:"name"`

	Source          word                      `yaml:"source"`
	CurrentBlock    word                      `yaml:"current"`
	Entry           word                      `yaml:"entry"`
	Include         words                     `yaml:"include"`
	Defines         yamlfile.OrderedMap[word] `yaml:"defines"`
	CompilerOptions words                     `yaml:"compiler_options"`

	FixedParameters yamlfile.OrderedMap[word]       `yaml:"set"`
	ProblemSizes    yamlfile.OneOrMany[problemSize] `yaml:"sizes"`
	Tune            yamlfile.OrderedMap[words]      `yaml:"tune"`

	Vary           word        `yaml:"vary"`
	MaxBlocksPerSM word        `yaml:"blocks_per_sm"`
	RegisterCaps   words       `yaml:"registers"`
	Settings       settingKeys `yaml:",inline"`
}

// UnmarshalYAML also takes the kernel alone.
func (k *kernelKeys) UnmarshalYAML(node ast.Node) error {
	if _, ok := node.(ast.MapNode); !ok {
		return k.Kernel.UnmarshalYAML(node)
	}
	type keys kernelKeys
	k.Kernel = yamlfile.EmptyWordAt(node)
	return yaml.NodeToValue(node, (*keys)(k))
}

// problemSize is the parameters of one problem.
type problemSize struct {
	values      yamlfile.OrderedMap[word]
	hasNoBraces bool // one name and its value
	// endsCommaSplitNumber means that it ends a power of two that was written with commas, as in 16,777,216. Other such lists are as good as any.
	endsCommaSplitNumber bool
}

// threadsKey can be no parameter's name, since a spec may not define it.
const threadsKey = "threads"

// UnmarshalYAML also takes a thread count alone.
func (s *problemSize) UnmarshalYAML(node ast.Node) error {
	if mapping, ok := node.(*ast.MappingNode); ok {
		s.hasNoBraces = len(mapping.Values) == 1 && mapping.Start.Type != token.MappingStartType
		return s.values.UnmarshalYAML(node)
	}
	s.endsCommaSplitNumber = endsCommaSplitPowerOfTwo(node.GetToken())
	s.values = yamlfile.OrderedMap[word]{{Name: word{Text: threadsKey, Line: yamlfile.EmptyWordAt(node).Line}}}
	return s.values[0].Value.UnmarshalYAML(node)
}

func endsCommaSplitPowerOfTwo(t *token.Token) bool {
	for digits := t.Value; len(t.Value) == 3 && t.Origin == t.Value && t.Prev != nil && t.Prev.Type == token.CollectEntryType && t.Prev.Prev != nil; {
		t = t.Prev.Prev
		digits = t.Value + digits
		n, err := strconv.ParseUint(digits, 10, 64)
		if err != nil || len(t.Value) > 3 {
			return false
		} else if bits.OnesCount64(n) == 1 {
			return true
		}
	}
	return false
}
