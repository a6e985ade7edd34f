package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/internal/parse"
)

// countFlag is a string, so that it can be written as 2^26.
func countFlag(name, usage, defaultText string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, DefaultText: defaultText}
}

func switchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// flagReader reads counts and keeps the first error, so that a run of them is checked once.
type flagReader struct {
	c   *cli.Context
	err error
}

func (r *flagReader) fail(err error) { r.err = cmp.Or(r.err, err) }

// count returns 0 for a flag that is not set.
func (r *flagReader) count(name string, least, most int64) int64 {
	if !r.c.IsSet(name) {
		return 0
	}
	return r.parse(name, r.c.String(name), least, most)
}

func (r *flagReader) parse(name, text string, least, most int64) int64 {
	n, err := parse.CountWithin(text, least, most)
	r.check(name, err)
	return n
}

func (r *flagReader) check(name string, err error) {
	if err != nil {
		r.fail(fmt.Errorf("--%s: %w", name, err))
	}
}

// list reads counts that are separated by commas.
func (r *flagReader) list(name string, most int64) (counts []int) {
	if !r.c.IsSet(name) {
		return nil
	}
	for text := range strings.SplitSeq(r.c.String(name), ",") {
		if _, err := parse.Count(text); err != nil {
			r.fail(fmt.Errorf("--%s: %q is not a whole number; separate the values with commas, as in 32,64", name, text))
		}
		counts = append(counts, int(r.parse(name, text, 1, most)))
	}
	return counts
}

var (
	specExtensions = []string{".yaml", ".yml"}
	codeExtensions = []string{".cu", ".cuh", ".ptx", ".cubin", ".fatbin"}
)

func hasExtension(path string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

var shellWordPattern = regexp.MustCompile(`^[\w./=:,+-]+$`)

func shellWord(text string) string {
	if shellWordPattern.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
