package compile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

// SourceNames are what the text of a source and its own headers shows. It is empty for a file that cannot be read, which Load reports.
type SourceNames struct {
	Identifiers []string // every name in the source and its headers
	// MacroDefaults are the values of the macros that it defines just once, as a single word or number, under their own #ifndef.
	MacroDefaults map[string]string
}

var (
	defineDirectivePattern = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)`)
	quotedIncludePattern   = regexp.MustCompile(`#[ \t]*include[ \t]*"`)
	macroDefaultPattern    = regexp.MustCompile(`(?m)#[ \t]*if(?:ndef|[ \t]*!\s*defined)[ \t(]+(\w+)[\s)]*#[ \t]*define[ \t]+(\w+)[ \t]+\(?(-?[\w.]+)\)?[ \t]*$`)
)

// timesDefined counts each macro's #define lines.
func timesDefined(text string) map[string]int {
	times := map[string]int{}
	for _, match := range defineDirectivePattern.FindAllStringSubmatch(text, -1) {
		times[match[1]]++
	}
	return times
}

func sourceNamesIn(text string) SourceNames {
	m, times := SourceNames{Identifiers: identifiersIn(text), MacroDefaults: map[string]string{}}, timesDefined(text)
	for _, match := range macroDefaultPattern.FindAllStringSubmatch(text, -1) {
		if match[1] == match[2] && times[match[1]] == 1 {
			m.MacroDefaults[match[1]] = match[3]
		}
	}
	return m
}

func cudaTextWithoutComments(path string) string {
	if !workload.IsCUDASource(path) {
		return ""
	}
	f, _ := readFile(path, limit.SourceBytes)
	return textWithoutComments(f)
}

// SourceNamesWithoutHeaders leaves out the headers, and so needs no compiler.
func SourceNamesWithoutHeaders(path string) SourceNames {
	return sourceNamesIn(cudaTextWithoutComments(path))
}

// SourceNames covers the headers that the source reads with any of these lists of defines. Only a source that includes something needs a compiler.
func (c *Compiler) SourceNames(ctx context.Context, source workload.Source, arch int, defines ...[]string) (SourceNames, error) {
	own := cudaTextWithoutComments(source.Path)
	if !strings.Contains(own, "include") && len(source.Options) == 0 {
		return sourceNamesIn(own), nil
	}
	if err := c.ensureBackend(); err != nil && quotedIncludePattern.MatchString(own) {
		return SourceNames{}, err
	} else if err != nil {
		return sourceNamesIn(own), nil
	}
	var all []sourceFile
	for _, source.Defines = range defines {
		u, err := newUnit(source, cmp.Or(arch, archsToTryWithoutGPU[0]))
		if err != nil {
			return SourceNames{}, err
		}
		read, err := c.backend.preprocess(ctx, u)
		if err != nil {
			return SourceNames{}, err
		}
		for _, f := range read.Own {
			if !slices.ContainsFunc(all, func(known sourceFile) bool { return known.Path == f.Path }) {
				all = append(all, f)
			}
		}
	}
	return sourceNamesIn(textWithoutComments(all...)), nil
}

// MacrosDefinedAndUsedInHeaders lists those that the kernel's file itself defines. inHeaders are those of them, of the defines and of these names that its headers use.
func (c *Code) MacrosDefinedAndUsedInHeaders(names []string) (own, inHeaders []string) {
	if c.unit == nil {
		return nil, nil
	}
	own = slices.Sorted(maps.Keys(timesDefined(textWithoutComments(c.unit.mainFile))))
	names = slices.Concat(names, own, lists.Map(c.unit.source.Defines, defineName))
	if len(names) == 0 {
		return nil, nil
	}
	return own, lists.Filter(identifiersIn(textWithoutComments(c.filesRead.Own[1:]...)), func(word string) bool { return slices.Contains(names, word) })
}

// ExternCNames lists what the kernel's file itself defines as extern "C".
func (c *Code) ExternCNames() []string {
	if c.unit == nil {
		return nil
	}
	return signature.ExternCNames(plainfile.NormalizedText(c.unit.mainFile.Content))
}

// CheckTunedDefine refuses a tuned define that can have no effect, since all its values would then be timed as one code.
func (c *Compiler) CheckTunedDefine(ctx context.Context, code *Code, tuned workload.TunedName) error {
	if code.unit == nil {
		return nil
	}
	path, text, name := code.unit.source.Path, textWithoutComments(code.filesRead.Own...), tuned.Name
	if c.isOverridden(ctx, code, text, name) || timesDefined(text)[name] > 1 && c.samePTXWithDefineReplaced(ctx, code, name, name+"=]") && c.samePTXWithDefineReplaced(ctx, code, name) {
		return fmt.Errorf("%s, so tuning it would change nothing; %s", overrideMessage(path, name), ifndefAdvice(name))
	}
	words := identifiersIn(text)
	if tuned.InFormulas || slices.Contains(words, name) {
		return nil
	}
	for _, value := range []string{tuned.Values[0], tuned.Values[len(tuned.Values)-1]} {
		if !c.samePTXWithDefineReplaced(ctx, code, name, name+"="+value) {
			return nil
		}
	}
	return fmt.Errorf("%s is no parameter, and %s never uses it%s; correct its name, or do not tune it", name, path, suggest.DidYouMean(name, words))
}
