package compile

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/suggest"
)

// Macros is what a source's own text says of them. It is empty for a file that cannot be read, which Load reports.
type Macros struct {
	Words []string // every name in the source and its headers
	// Defaults are the values of those that it defines just once, as a single word or number, under their own #ifndef.
	Defaults map[string]string
}

var (
	macroPattern   = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)`)
	defaultPattern = regexp.MustCompile(`(?m)#[ \t]*if(?:ndef|[ \t]*!\s*defined)[ \t(]+(\w+)[\s)]*#[ \t]*define[ \t]+(\w+)[ \t]+\(?(-?[\w.]+)\)?[ \t]*$`)
)

func timesDefined(texts []string, name string) int {
	return len(slices.DeleteFunc(macroPattern.FindAllStringSubmatch(strings.Join(texts, "\n"), -1), func(match []string) bool { return match[1] != name }))
}

// ReadMacros runs no compiler. It looks for the defaults of these names.
func ReadMacros(source workload.Source, names ...string) Macros {
	m := Macros{Defaults: map[string]string{}}
	if !workload.IsCUDA(source.Path) {
		return m
	}
	u, _ := newUnit(source, 0)
	texts := u.texts()
	for _, match := range defaultPattern.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		if slices.Contains(names, match[1]) && match[1] == match[2] && timesDefined(texts, match[1]) == 1 {
			m.Defaults[match[1]] = match[3]
		}
	}
	m.Words = wordsIn(texts)
	return m
}

// OwnMacros lists those that the kernel's file itself defines. inHeaders are those of them, of the defines and of these names that its headers use.
func (c *Code) OwnMacros(names []string) (own, inHeaders []string) {
	if c.unit == nil {
		return nil, nil
	}
	for _, match := range macroPattern.FindAllStringSubmatch(c.unit.files[0].text(), -1) {
		own = append(own, match[1])
	}
	own = slices.Compact(slices.Sorted(slices.Values(own)))
	names = slices.Concat(names, own)
	for _, define := range c.unit.source.Defines {
		names = append(names, defineName(define))
	}
	if len(names) == 0 {
		return nil, nil
	}
	return own, slices.DeleteFunc(wordsIn(c.unit.texts()[1:]), func(word string) bool { return !slices.Contains(names, word) })
}

// CheckTuned refuses a tuned define that can have no effect, since all its values would then be timed as one code.
func (c *Compiler) CheckTuned(ctx context.Context, code *Code, tuned workload.Tuned) error {
	if code.unit == nil {
		return nil
	}
	path, texts, name := code.unit.source.Path, code.unit.texts(), tuned.Name
	if c.isOverridden(ctx, code, texts, name) || timesDefined(texts, name) > 1 && c.sameWith(ctx, code, name, name+"=]") && c.sameWith(ctx, code, name) {
		return fmt.Errorf("%s, so tuning it would change nothing; %s", overrides(path, name), guardAdvice(name))
	}
	words := wordsIn(texts)
	if tuned.InFormulas || slices.Contains(words, name) {
		return nil
	}
	for _, value := range []string{tuned.Values[0], tuned.Values[len(tuned.Values)-1]} {
		if !c.sameWith(ctx, code, name, name+"="+value) {
			return nil
		}
	}
	return fmt.Errorf("%s is no parameter, and %s never uses it%s; correct its name, or do not tune it", name, path, suggest.Hint(name, words))
}
