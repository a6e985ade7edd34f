package compile

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

// repeatedDefinesFile is the file name under which a unit repeats its defines after the source.
// A compiler warns there if the source has left one of them with another value.
const repeatedDefinesFile = "sweep-defines"

var (
	redefinedPattern = regexp.MustCompile(`(?m)^` + repeatedDefinesFile + `\W.*(?:["'‘](\w+)["'’] (?:macro )?redefined|redefinition of macro "(\w+)")`)
	commentPattern   = regexp.MustCompile(`//[^\n]*|(?s:/\*.*?\*/)`)
)

func redefinedMacrosIn(log string) []string {
	return lists.Map(redefinedPattern.FindAllStringSubmatch(log, -1), func(match []string) string { return match[1] + match[2] })
}

// dropRedefinitionWarnings drops those warnings from a log, since they are about sweep's own text.
func dropRedefinitionWarnings(log string) string {
	lines := strings.SplitAfter(log, "\n")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, repeatedDefinesFile) }), "")
}

func defineName(define string) string {
	name, _, _ := strings.Cut(define, "=")
	return signature.BaseName(name)
}

// CheckDefines describes the defines that the source overrides, or never uses. written has them before their formulas became numbers.
// Overriding one that follows the block size is an error, since all sizes would then run one size's code.
func (c *Compiler) CheckDefines(ctx context.Context, code *Code, written []string) (warnings []string, err error) {
	if code.unit == nil || len(written) == 0 {
		return nil, nil
	}
	path, text := code.unit.source.Path, textWithoutComments(code.filesRead.Own...)
	words := identifiersIn(text)
	var names []string
	for _, define := range written {
		name := defineName(define)
		followsBlock := func(other string) bool { return defineName(other) == name && workload.DefineDependsOnBlock(other) }
		switch {
		case slices.Contains(names, name), define == workload.KernelTunerDefine:
		case c.isOverridden(ctx, code, text, name):
			if slices.ContainsFunc(written, followsBlock) {
				return nil, fmt.Errorf("%s, so it would be the same at every block size; %s", overrideMessage(path, name), ifndefAdvice(name))
			}
			warnings = append(warnings, overrideMessage(path, name)+"; "+ifndefAdvice(name))
		case slices.Contains(code.redefinedMacros, name):
			warnings = append(warnings, overrideMessage(path, name)+" part of the way through; check that the kernel comes before that")
		case !slices.Contains(words, name) && c.samePTXWithDefineReplaced(ctx, code, name):
			warnings = append(warnings, fmt.Sprintf("%s never uses the define %s%s; correct its name, or leave it out", path, name, suggest.DidYouMean(name, words)))
		}
		names = append(names, name)
	}
	return warnings, nil
}

// isOverridden asks whether the code stays the same with a value that cannot compile. The compiler's own warning would not do:
// -w or a last #undef silences it, and it also comes for a #define after the kernel.
func (c *Compiler) isOverridden(ctx context.Context, code *Code, text, name string) bool {
	has := func(directive string) bool {
		return regexp.MustCompile(`(?m)^\s*#\s*` + directive + regexp.QuoteMeta(name) + `\b`).MatchString(text)
	}
	suspect := slices.Contains(code.redefinedMacros, name) || has(`define\s+`) && (!has(`if.*\b`) || has(`undef\s+`))
	return suspect && c.samePTXWithDefineReplaced(ctx, code, name, name+"=]") && c.samePTXWithDefineReplaced(ctx, code, name)
}

func overrideMessage(path, name string) string {
	return fmt.Sprintf("%s overrides the define %s with a #define of its own", path, name)
}

func ifndefAdvice(name string) string { return "put that between #ifndef " + name + " and #endif" }

// textWithoutComments joins files, and leaves out their comments.
func textWithoutComments(files ...sourceFile) string {
	return strings.Join(lists.Map(files, func(f sourceFile) string {
		return commentPattern.ReplaceAllString(plainfile.NormalizedText(f.Content), " ")
	}), "\n")
}

func identifiersIn(text string) []string {
	return lists.SortedDistinct(workload.NamePattern.FindAllString(text, -1))
}

// samePTXWithDefineReplaced compiles with others in a define's place, or with none. A define may be meant for the toolkit's headers, or for another define.
func (c *Compiler) samePTXWithDefineReplaced(ctx context.Context, code *Code, name string, others ...string) bool {
	source := code.unit.source
	source.Defines = slices.DeleteFunc(slices.Clone(source.Defines), func(define string) bool { return defineName(define) == name })
	source.Defines = append(source.Defines, others...)
	changed, err := c.loadCUDA(ctx, source, code.unit.arch)
	return err == nil && code.HasSamePTX(changed)
}
