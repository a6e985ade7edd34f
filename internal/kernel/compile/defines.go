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
	"github.com/blocksweep/blocksweep/internal/suggest"
)

// definedAgain is the file name under which a unit repeats its defines after the source.
// A compiler warns there exactly if the source has given one of them another value.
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

// CheckOverrides refuses a source that overrides a define which follows the block size, since all sizes would then run one size's code.
// The source's defines are as the user wrote them.
func (c *Code) CheckOverrides(source workload.Source) error {
	for _, define := range source.Defines {
		if name := defineName(define); slices.Contains(c.overridden, name) && workload.FollowsBlock(define) {
			return fmt.Errorf("%s, so it would be the same at every block size; %s", overrides(source.Path, name), guardAdvice(name))
		}
	}
	return nil
}

func overrides(path, name string) string {
	return fmt.Sprintf("%s overrides the define %s with a #define of its own", path, name)
}

func guardAdvice(name string) string { return "put that between #ifndef " + name + " and #endif" }

// IneffectiveDefines describes the defines that the source overrides, or never uses.
func (c *Compiler) IneffectiveDefines(ctx context.Context, code *Code) (complaints []string) {
	if code.unit == nil || len(code.unit.source.Defines) == 0 {
		return nil
	}
	source, words := code.unit.source, code.unit.words()
	var names []string
	for _, define := range source.Defines {
		name := defineName(define)
		switch {
		case slices.Contains(names, name):
		case slices.Contains(code.overridden, name):
			complaints = append(complaints, overrides(source.Path, name)+"; "+guardAdvice(name))
		case !slices.Contains(words, name) && c.sameWithout(ctx, code, name):
			complaints = append(complaints, fmt.Sprintf("%s never uses the define %s%s; correct its name, or leave it out", source.Path, name, suggest.Hint(name, words)))
		}
		names = append(names, name)
	}
	return complaints
}

// words lists the names in the user's files.
func (u unit) words() (words []string) {
	for _, f := range u.files {
		words = append(words, wordPattern.FindAllString(commentPattern.ReplaceAllString(plainfile.Text(f.content), " "), -1)...)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// pathHashPattern matches what nvcc puts into the names of static things, which changes with its temporary folder.
var pathHashPattern = regexp.MustCompile(`(?:INTERNAL|GLOBAL__N_)_\w+|sweep\d+`)

// sameWithout asks the compiler, because a define may be meant for the toolkit's headers, or for another define.
func (c *Compiler) sameWithout(ctx context.Context, code *Code, name string) bool {
	source := code.unit.source
	source.Defines = slices.DeleteFunc(slices.Clone(source.Defines), func(define string) bool { return defineName(define) == name })
	without, err := c.loadCUDA(ctx, source, code.unit.arch)
	return err == nil && code.SameAs(without)
}

// SameAs reports whether two compilations of one source made the same code.
func (c *Code) SameAs(other *Code) bool {
	return pathHashPattern.ReplaceAllString(c.PTX, "") == pathHashPattern.ReplaceAllString(other.PTX, "")
}
