package compile

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

// definedAgain is the file name under which a unit repeats its defines after the source.
// A compiler warns there if the source has left one of them with another value.
const definedAgain = "sweep-defines"

var (
	redefinedPattern = regexp.MustCompile(`(?m)^` + definedAgain + `\W.*(?:["'‘](\w+)["'’] (?:macro )?redefined|redefinition of macro "(\w+)")`)
	wordPattern      = regexp.MustCompile(`\b[A-Za-z_]\w*`)
	commentPattern   = regexp.MustCompile(`//[^\n]*|(?s:/\*.*?\*/)`)
)

func redefinedIn(log string) (names []string) {
	for _, match := range redefinedPattern.FindAllStringSubmatch(log, -1) {
		names = append(names, match[1]+match[2])
	}
	return names
}

// withoutRedefined drops those warnings from a log, since they are about sweep's own text.
func withoutRedefined(log string) string {
	lines := strings.SplitAfter(log, "\n")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, definedAgain) }), "")
}

func defineName(define string) string {
	name, _, _ := strings.Cut(define, "=")
	return signature.Base(name)
}

// CheckDefines describes the defines that the source overrides, or never uses. written has them before their formulas became numbers.
// Overriding one that follows the block size is an error, since all sizes would then run one size's code.
func (c *Compiler) CheckDefines(ctx context.Context, code *Code, written []string) (complaints []string, err error) {
	if code.unit == nil || len(written) == 0 {
		return nil, nil
	}
	path, texts := code.unit.source.Path, code.read.texts()
	words := wordsIn(texts)
	var names []string
	for _, define := range written {
		name := defineName(define)
		followsBlock := func(other string) bool { return defineName(other) == name && workload.FollowsBlock(other) }
		switch {
		case slices.Contains(names, name), define == workload.KernelTunerDefine:
		case c.isOverridden(ctx, code, texts, name):
			if slices.ContainsFunc(written, followsBlock) {
				return nil, fmt.Errorf("%s, so it would be the same at every block size; %s", overrides(path, name), guardAdvice(name))
			}
			complaints = append(complaints, overrides(path, name)+"; "+guardAdvice(name))
		case slices.Contains(code.overridden, name):
			complaints = append(complaints, overrides(path, name)+" part of the way through; check that the kernel comes before that")
		case !slices.Contains(words, name) && c.sameWith(ctx, code, name):
			complaints = append(complaints, fmt.Sprintf("%s never uses the define %s%s; correct its name, or leave it out", path, name, suggest.Hint(name, words)))
		}
		names = append(names, name)
	}
	return complaints, nil
}

// isOverridden asks whether the code stays the same with a value that cannot compile. The compiler's own warning would not do:
// -w or a last #undef silences it, and it also comes for a #define after the kernel.
func (c *Compiler) isOverridden(ctx context.Context, code *Code, texts []string, name string) bool {
	has := func(directive string) bool {
		pattern := regexp.MustCompile(`(?m)^\s*#\s*` + directive + regexp.QuoteMeta(name) + `\b`)
		return slices.ContainsFunc(texts, pattern.MatchString)
	}
	suspect := slices.Contains(code.overridden, name) || has(`define\s+`) && (!has(`if.*\b`) || has(`undef\s+`))
	return suspect && c.sameWith(ctx, code, name, name+"=]") && c.sameWith(ctx, code, name)
}

func overrides(path, name string) string {
	return fmt.Sprintf("%s overrides the define %s with a #define of its own", path, name)
}

func guardAdvice(name string) string { return "put that between #ifndef " + name + " and #endif" }

// texts are the user's files without their comments.
func (r reading) texts() (texts []string) {
	for _, f := range r.Own {
		texts = append(texts, f.text())
	}
	return texts
}

// text leaves out the comments.
func (f file) text() string { return commentPattern.ReplaceAllString(plainfile.Text(f.Content), " ") }

func wordsIn(texts []string) (words []string) {
	for _, text := range texts {
		words = append(words, wordPattern.FindAllString(text, -1)...)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// sameWith compiles with others in a define's place, or with none. A define may be meant for the toolkit's headers, or for another define.
func (c *Compiler) sameWith(ctx context.Context, code *Code, name string, others ...string) bool {
	source := code.unit.source
	source.Defines = slices.DeleteFunc(slices.Clone(source.Defines), func(define string) bool { return defineName(define) == name })
	source.Defines = append(source.Defines, others...)
	changed, err := c.loadCUDA(ctx, source, code.unit.arch)
	return err == nil && code.SameAs(changed)
}
