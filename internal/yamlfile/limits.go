package yamlfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/token"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// checkTextLimits and checkTokenLimits come before the parser, whose cost they bound.
func checkTextLimits(text string) error {
	switch nul := strings.IndexByte(text, 0); {
	case len(text) > limit.YAMLBytes:
		return fmt.Errorf("it is larger than the limit of %s; split it", count.Bytes(limit.YAMLBytes))
	case nul >= 0:
		return fmt.Errorf("line %d: it has a zero byte, so it is no text; save it as UTF-8", plainfile.LineAt(text, nul))
	case strings.Count(text, "\n") > limit.YAMLLines:
		return fmt.Errorf("it has more than the limit of %s; split it", count.Of(limit.YAMLLines, "line"))
	}
	return nil
}

func checkTokenLimits(tokens token.Tokens) error {
	var indents []int // of the lists and mappings that are open, outside brackets
	brackets, values := 0, 0
	open := func(column int) {
		if brackets == 0 {
			indents = append(slices.DeleteFunc(indents, func(indent int) bool { return indent >= column }), column)
		}
	}
	for _, t := range tokens {
		at := Word{Line: t.Position.Line}
		switch t.Type {
		case token.TagType: // the decoder would pass over it without a word
			return at.Errorf("YAML takes a leading ! for a tag; write not, or put the value in quotes")
		case token.SequenceStartType, token.MappingStartType:
			brackets, values = brackets+1, values+1
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		case token.SequenceEntryType, token.MappingKeyType:
			open(t.Position.Column)
		case token.MappingValueType:
			if t.Prev != nil && len(t.Prev.Value) > limit.YAMLKeyLength {
				return at.Errorf("a key is longer than the limit of %d bytes; shorten it", limit.YAMLKeyLength)
			} else if t.Prev != nil {
				open(t.Prev.Position.Column)
			}
		case token.CollectEntryType, token.CommentType:
		default:
			values++
		}
		if err := checkDepthAndValueCount(at, len(indents)+brackets, values); err != nil {
			return err
		}
	}
	return nil
}

func checkDepthAndValueCount(at Word, depth, values int) error {
	switch {
	case depth > limit.YAMLDepth:
		return at.Errorf("it is nested deeper than the limit of %d; check the brackets and the indentation", limit.YAMLDepth)
	case values > limit.YAMLValues:
		return at.Errorf("with its aliases written out, it has more than the limit of %s; split it", count.Of(limit.YAMLValues, "value"))
	}
	return nil
}
