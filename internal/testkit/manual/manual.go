// Package manual finds the files and the commands in the README and the docs, so that tests can follow them.
// Only tests import it.
package manual

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Block is commands that stand together, and may depend on each other.
type Block struct {
	Page     string
	Commands []string
	Inline   bool // it stands in a sentence, where it may be only a synopsis
}

var (
	fencePattern    = regexp.MustCompile("(?s)```(\\w+)(?: (\\S+))?\n(.*?)```")
	indentedPattern = regexp.MustCompile(`(?m)(?:^    \S.*\n)+`)
	inlinePattern   = regexp.MustCompile("`((?:sweep|make|go) [^`]+)`")
	// Blocks of output, formulas and drawings start otherwise.
	commandPattern = regexp.MustCompile(`^(?:[a-z][\w*/.-]* (?:-|\w+=|[a-z.]\S*(?: [^=]|$))|\w+=)`)
)

// Read returns the example files, which name themselves in their first line or after their fence, and the commands. root is the repository.
func Read(root string) (files map[string]string, blocks []Block, err error) {
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md")) // the pattern is well formed
	files = map[string]string{}
	for _, path := range append(pages, filepath.Join(root, "README.md")) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, nil, err
		}
		add := func(text string, inline bool) {
			block := Block{Page: filepath.Base(path), Inline: inline}
			for line := range strings.Lines(text) {
				block.Commands = append(block.Commands, strings.TrimSpace(line))
			}
			if inline || commandPattern.MatchString(block.Commands[0]) {
				blocks = append(blocks, block)
			}
		}
		for _, fence := range fencePattern.FindAllStringSubmatch(string(data), -1) {
			if fence[1] == "sh" {
				add(fence[3], false)
			} else {
				files[cmp.Or(fence[2], strings.Fields(fence[3])[1])] = fence[3]
			}
		}
		prose := fencePattern.ReplaceAllString(string(data), "")
		for _, text := range indentedPattern.FindAllString(prose, -1) {
			add(text, false)
		}
		for _, span := range inlinePattern.FindAllStringSubmatch(prose, -1) {
			add(strings.ReplaceAll(span[1], `\|`, "|"), true)
		}
	}
	return files, blocks, nil
}
