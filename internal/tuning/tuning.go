// Package tuning has the names that are tuned, their values, and the budget of a search.
package tuning

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/parse"
)

// These names mean something with no spec's help.
const (
	RegisterCapAxis = "registers"
	EntryAxis       = "entry"
	// NoRegisterCap is a value of Registers.
	NoRegisterCap = "none"
)

// Axis is a name, and the values to try for it.
type Axis struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

var (
	namePattern  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	rangePattern = regexp.MustCompile(`^([^.:]+)\.\.([^.:]+)(?::(.+))?$`)
)

// ParseAxis reads lists such as 1,2,4 or 8..64 or 'k<float, 2>,plain'. A range doubles, unless it has a step as in 0..3:1.
func ParseAxis(name string, lists ...string) (Axis, error) {
	a := Axis{Name: strings.TrimSpace(name)}
	for _, list := range lists {
		for _, item := range splitOutsideBrackets(list) {
			values, err := expandRange(strings.TrimSpace(item))
			if err != nil {
				return a, fmt.Errorf("%s: %w", a.Name, err)
			}
			if a.Values = append(a.Values, values...); len(a.Values) > limit.ValuesPerTunedName {
				return a, a.Check()
			}
		}
	}
	return a, a.Check()
}

// splitOutsideBrackets splits at the commas that are outside brackets.
func splitOutsideBrackets(list string) (all []string) {
	depth, start := 0, 0
	for i, r := range strings.ReplaceAll(list, "<<", "..") { // a shift opens nothing
		switch {
		case strings.ContainsRune("<([{", r):
			depth++
		case strings.ContainsRune(">)]}", r):
			depth = max(0, depth-1)
		case r == ',' && depth == 0:
			all, start = append(all, list[start:i]), i+1
		}
	}
	return append(all, list[start:])
}

// CountAsDecimal spells a count such as 2^10 or 1_024 as C does. Any other value stays as it is.
func CountAsDecimal(value string) string {
	if n, err := parse.Count(value); err == nil && strings.ContainsAny(value, "^_<*") {
		return strconv.FormatInt(n, 10)
	}
	return value
}

func expandRange(item string) (values []string, err error) {
	if !strings.Contains(item, "..") {
		return []string{CountAsDecimal(item)}, nil
	}
	var ends [3]int64
	match := rangePattern.FindStringSubmatch(item)
	for i := 0; match != nil && i < len(ends) && match[i+1] != "" && err == nil; i++ {
		ends[i], err = parse.Count(match[i+1])
	}
	from, to, step := ends[0], ends[1], ends[2]
	if match == nil || err != nil || from > to || match[3] != "" && step == 0 {
		return nil, fmt.Errorf("%q is no range; write 1..8, which doubles, or 0..3:1, which adds", item)
	}
	if step == 0 && (from == 0 || to%from != 0 || (to/from)&(to/from-1) != 0) {
		return nil, fmt.Errorf("a range doubles, which does not lead from %d to %d; for every number write %[1]d..%d:1", from, to)
	}
	for v := from; v <= to && len(values) <= limit.ValuesPerTunedName; v += cmp.Or(step, v) {
		values = append(values, strconv.FormatInt(v, 10))
	}
	return values, nil
}

// Check finds what is wrong whatever the kernel.
func (a Axis) Check() error {
	switch {
	case !namePattern.MatchString(a.Name):
		return fmt.Errorf("%q cannot be tuned; a name has letters, digits and _", a.Name)
	case len(a.Values) > limit.ValuesPerTunedName:
		return fmt.Errorf("%s has more than the limit of %s; use a larger step", a.Name, count.Of(limit.ValuesPerTunedName, "value"))
	case len(a.Values) == 0 || slices.Contains(a.Values, ""):
		return fmt.Errorf("%s lacks a value; write them as in 1,2,4", a.Name)
	}
	for i, value := range a.Values {
		if strings.ContainsFunc(value, unicode.IsControl) || strings.HasSuffix(value, `\`) {
			return fmt.Errorf("%s cannot be %q; write each value on one line", a.Name, value)
		}
		if slices.Contains(a.Values[:i], value) {
			return fmt.Errorf("%s has the value %s twice; list it once", a.Name, value)
		}
	}
	return nil
}

// MergeAxes returns the axes of both lists. Where they share a name, the later list's values count.
func MergeAxes(earlier, later []Axis) ([]Axis, error) {
	all := slices.Clone(earlier)
	for i, a := range later {
		named := func(other Axis) bool { return other.Name == a.Name }
		if err := a.Check(); err != nil {
			return nil, err
		} else if slices.ContainsFunc(later[:i], named) {
			return nil, fmt.Errorf("%s is tuned twice; give all its values in one list", a.Name)
		}
		if at := slices.IndexFunc(all, named); at >= 0 {
			all[at] = a
		} else {
			all = append(all, a)
		}
	}
	if len(all) > limit.TunedNames {
		return nil, fmt.Errorf("%s is more than the limit of %d; tune fewer", count.Of(len(all), "tuned name"), limit.TunedNames)
	}
	return all, nil
}

// NumberOrNaN returns a value as a number, or NaN for a word.
func NumberOrNaN(value string) float64 {
	v, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsInf(v, 0) {
		return math.NaN()
	}
	return v
}

// Budget bounds a search by one of its fields. The zero value is the default.
type Budget struct {
	Configurations int
	Time           time.Duration
}

// DefaultBudgetTime is the budget unless another is given.
const DefaultBudgetTime = time.Minute

// ParseBudget reads 200 or 90s.
func ParseBudget(text string) (Budget, error) {
	if _, err := parse.Count(text); !errors.Is(err, parse.ErrNotCount) {
		n, err := parse.CountWithin(text, 1, limit.TriedConfigurations)
		return Budget{Configurations: int(n)}, err
	}
	d, err := parse.Duration(strings.TrimSpace(text))
	if err != nil {
		return Budget{}, fmt.Errorf("%q is neither a count of configurations nor a time; write one such as 200 or 90s", text)
	}
	return Budget{Time: d}, nil
}
