package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// TunedKind is what a tuned name changes.
type TunedKind string

// The kinds.
const (
	SpecParameter TunedKind = "parameter"
	Define        TunedKind = "define"
	// Placeholder stands in the template arguments, in a define's value or in formulas, and is no macro itself.
	Placeholder  TunedKind = "placeholder"
	RegisterCap  TunedKind = "registers"
	EntryVariant TunedKind = "entry"
)

// TunedName is a name with its values.
type TunedName struct {
	tuning.Axis
	Kind       TunedKind
	InFormulas bool
}

// Tuning is the part of a Workload that depends on tuned names.
type Tuning struct {
	Names []TunedName
	// UntunedValues has the values in use, at which Workload.LaunchAt launches. It lacks a macro that is left to the source.
	UntunedValues tuning.Values
	// AssumedNames are the names whose value in use is not known, so that one of their values stands in for it.
	AssumedNames []string

	// LaunchAt is Workload.LaunchAt with other values. The cluster is zero unless the code fixes one.
	LaunchAt func(values tuning.Values, block, cluster dim.Dim) (Launch, error)
	// MeetsConstraints is false where LaunchAt would refuse by a constraint, and is much quicker. Several goroutines may call it at once.
	MeetsConstraints func(values map[string]string, block dim.Dim) bool
	// MayMeetConstraints is false if MeetsConstraints is, whatever the values that are not chosen. NamesPerConstraint has the names that each condition depends on.
	// Both are nil with no constraints.
	MayMeetConstraints func(tuning.PartialConfiguration) bool
	NamesPerConstraint [][]string
}

// SpecNames is what a producer knows of the names that may be tuned.
type SpecNames struct {
	Parameters map[string]string // with the values in use
	InFormulas []string
}

// NewTuning finds out what each tuned name changes, and its value in use. The producer sets the functions.
func NewTuning(source Source, choices ProblemOptions, known SpecNames) (*Tuning, error) {
	t, untuned := &Tuning{}, map[string]string{}
	for _, axis := range choices.Tune {
		name := TunedName{Axis: axis, InFormulas: slices.Contains(known.InFormulas, axis.Name)}
		value, err := name.setKindAndFindValue(source, choices, known)
		if err != nil {
			return nil, err
		}
		if value == "" && (choices.AssumedValues != nil || name.Kind == Placeholder || name.InFormulas) {
			value, t.AssumedNames = cmp.Or(choices.AssumedValues[axis.Name], axis.Values[0]), append(t.AssumedNames, axis.Name)
		}
		if t.Names = append(t.Names, name); value != "" {
			untuned[axis.Name] = value
		}
	}
	t.UntunedValues = tuning.ValuesOf(untuned)
	return t, nil
}

// setKindAndFindValue sets the Kind, and returns the value in use if that is known.
func (n *TunedName) setKindAndFindValue(source Source, choices ProblemOptions, known SpecNames) (inUse string, err error) {
	defined, isDefined := source.defineValue(n.Name)
	switch value, isParameter := known.Parameters[n.Name]; {
	case isParameter && !n.InFormulas && !source.usesName(n.Name, choices.Tune):
		return "", fmt.Errorf("nothing uses the parameter %s, so tuning it would change nothing; to make it a macro, add `%[1]s: %[1]s` under `defines`", n.Name)
	case isParameter:
		n.Kind = SpecParameter
		return value, nil
	case n.Name == tuning.RegisterCapAxis:
		n.Kind = RegisterCap
		return tuning.NoRegisterCap, checkRegisterCaps(n.Values)
	case n.Name == tuning.EntryAxis:
		n.Kind = EntryVariant
		return source.Entry, nil
	case DefineDependsOnBlock("_=" + n.Name):
		return "", fmt.Errorf("%s is tuned already; choose its sizes with --blocks, or `blocks` in a spec", n.Name)
	case isDefined && DefineDependsOnBlock("_="+defined):
		return "", fmt.Errorf("%s follows the block size, which is tuned already; choose its sizes with --blocks", n.Name)
	case isDefined:
		for _, other := range NamePattern.FindAllString(defined, -1) {
			if _, follows := known.Parameters[other]; follows {
				return "", fmt.Errorf("the define %s follows the spec's %s; tune that instead", n.Name, other)
			}
		}
		n.Kind = Define
		return defined, nil
	case source.usesName(n.Name, choices.Tune), n.InFormulas && !IsCUDASource(source.Path):
		n.Kind = Placeholder
		return "", nil
	case !IsCUDASource(source.Path):
		return "", fmt.Errorf("%s is no parameter, and the code is compiled already, so it takes no define; "+
			"name the .cu file (for a capture with --source), or tune registers or entry", n.Name)
	}
	n.Kind = Define
	return choices.MacroDefaults[n.Name], nil
}

func checkRegisterCaps(values []string) error {
	for _, value := range values {
		if n, err := strconv.Atoi(value); value != tuning.NoRegisterCap && (err != nil || n < limit.MinRegisters || n > limit.Registers) {
			return fmt.Errorf("registers cannot be %s; a cap is from %d to %d, or %s", value, limit.MinRegisters, limit.Registers, tuning.NoRegisterCap)
		}
	}
	return nil
}

var defineOptionPattern = regexp.MustCompile(`(?:^|\s)(?:-D|--define-macro)[\s=]*(\S+)`)

// defineValue returns the value of the last define of a name, be it among the compiler's options.
func (s Source) defineValue(name string) (value string, found bool) {
	var defines []string
	for _, match := range defineOptionPattern.FindAllStringSubmatch(strings.Join(s.Options, " "), -1) {
		defines = append(defines, strings.Split(match[1], ",")...)
	}
	for _, define := range slices.Backward(append(defines, s.Defines...)) {
		if own, value := SplitDefine(define); own == name {
			return value, true
		}
	}
	return "", false
}

// usesName reports whether a name stands in a define's value, or in the template arguments of the entry or of a variant.
func (s Source) usesName(name string, axes []tuning.Axis) (found bool) {
	entries := []string{s.Entry}
	if i := slices.IndexFunc(axes, func(a tuning.Axis) bool { return a.Name == tuning.EntryAxis }); i >= 0 {
		entries = append(entries, axes[i].Values...)
	}
	for _, s.Entry = range entries {
		SubstituteNames(s, func(word string) string {
			found = found || word == name
			return word
		})
	}
	return found
}

// Apply returns the source and the register cap under these values. The producer puts in a spec's parameters. t may be nil.
func (t *Tuning) Apply(source Source, values map[string]string) (_ Source, registerCap int) {
	if t == nil {
		return source, 0
	}
	words := map[string]string{}
	source.Defines = slices.Clone(source.Defines)
	for _, n := range t.Names {
		switch value := values[n.Name]; {
		case value == "" || n.Kind == SpecParameter:
		case n.Kind == EntryVariant:
			source.Entry = value
		case n.Kind == RegisterCap:
			registerCap, _ = strconv.Atoi(value) // 0 for none
		case n.Kind == Define:
			source.Defines = slices.DeleteFunc(source.Defines, func(define string) bool { return strings.HasPrefix(define+"=", n.Name+"=") })
			source.Defines = append(source.Defines, n.Name+"="+value)
			fallthrough
		default:
			words[n.Name] = value
		}
	}
	return SubstituteNames(source, func(name string) string { return cmp.Or(words[name], name) }), registerCap
}

// IsTuned reports whether a name is tuned.
func (t *Tuning) IsTuned(name string) bool {
	return slices.ContainsFunc(t.Names, func(n TunedName) bool { return n.Name == name })
}
