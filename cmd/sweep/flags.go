package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/cmdline"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/text/parse"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
	"github.com/blocksweep/blocksweep/kernels"
)

// valueFlag is a string even for a count, so that it can be written as 2^26.
func valueFlag(name, usage, defaultText string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, DefaultText: defaultText}
}

func listFlag(name, usage string) cli.Flag { return &cli.StringSliceFlag{Name: name, Usage: usage} }

func boolFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// flagReader reads counts and keeps the first error, so that a run of them is checked once.
type flagReader struct {
	c   *cli.Context
	err error
}

func (r *flagReader) keepFirstError(err error) { r.err = cmp.Or(r.err, err) }

// readCount returns 0 for a flag that is not set.
func (r *flagReader) readCount(name string, least, most int64) int64 {
	return parseFlag(r, name, func(text string) (int64, error) { return parse.CountWithin(text, least, most) })
}

func (r *flagReader) keepFirstFlagError(name string, err error) {
	if err != nil {
		r.keepFirstError(fmt.Errorf("--%s: %w", name, err))
	}
}

// parseFlag returns the zero value for a flag that is not set.
func parseFlag[T any](r *flagReader, name string, read func(string) (T, error)) (value T) {
	if !r.c.IsSet(name) {
		return value
	}
	value, err := read(r.c.String(name))
	r.keepFirstFlagError(name, err)
	return value
}

// percent returns nil for a flag that is not set.
func (r *flagReader) percent(name string) *float64 {
	if !r.c.IsSet(name) {
		return nil
	}
	return new(parseFlag(r, name, parse.Percent))
}

// readCountList reads counts that are separated by commas.
func (r *flagReader) readCountList(name string, most int64) (counts []int) {
	if !r.c.IsSet(name) {
		return nil
	}
	for text := range strings.SplitSeq(r.c.String(name), ",") {
		if _, err := parse.Count(text); err != nil {
			r.keepFirstError(fmt.Errorf("--%s: %q is not a whole number; separate the values with commas, as in 32,64", name, text))
		}
		n, err := parse.CountWithin(text, 1, most)
		r.keepFirstFlagError(name, err)
		counts = append(counts, int(n))
	}
	return counts
}

// refusingArguments catches a mistyped command, or a value that lost its flag.
func refusingArguments(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.Args().Present() {
			return strayArgumentError(c)
		}
		return action(c)
	}
}

func strayArgumentError(c *cli.Context) error {
	first, hint := c.Args().First(), ""
	if c.Command.Name == c.App.Name {
		if plainfile.HasExtension(first, slices.Concat(plainfile.CodeExtensions, plainfile.SpecExtensions)) || slices.Contains(kernels.Builtins(), strings.ToLower(first)) {
			return fmt.Errorf("%q is neither a command nor a flag; to sweep it, write --kernel %s", first, shellescape.Quote(first))
		}
		hint = suggest.DidYouMean(first, append(cmdline.CommandNames(c.App), "--version"))
	}
	if first != "" && unicode.IsDigit(rune(first[0])) {
		hint = " (a list has commas and no spaces)"
	}
	return usageError(c, fmt.Sprintf("%q is neither a command nor a flag%s", first, hint))
}

// refuseFlagsBeforeCommand catches `sweep --out DIR report RUN`, where the flag would be silently ignored.
func refuseFlagsBeforeCommand(c *cli.Context) error {
	if names := c.Lineage()[1].LocalFlagNames(); len(names) > 0 {
		return usageError(c, fmt.Sprintf("--%s stands before %q; a command's flags go after it", names[0], c.Command.Name))
	}
	return nil
}
