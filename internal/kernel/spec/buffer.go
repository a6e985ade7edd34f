package spec

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/seeded"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// bufferReader gathers the buffers among a spec's arguments and constants.
type bufferReader struct {
	*scope
	spec           *Spec
	seed           uint64
	buffers        []workload.Buffer
	lengthFormulas []specFormula
}

// addBuffers also checks the keys of the values that are no buffers.
func (r *bufferReader) addBuffers(prefix string, values []specValue) {
	for i, v := range values {
		name := prefix + v.Name.Text
		rest := v
		rest.Name, rest.Type, rest.Value, rest.Fields = word{}, word{}, nil, nil
		if v.Restore != nil && !*v.Restore {
			rest.Restore = nil
		}
		switch {
		case v.Name.Text == "":
			r.failf("argument, field or constant number %d has no `name`", i+1)
		case slices.ContainsFunc(values[:i], func(other specValue) bool { return other.Name.Text == v.Name.Text }):
			r.fail(v.Name.Errorf("%s is listed twice; give each its own name", name))
		case v.isBuffer():
			r.buffers, r.lengthFormulas = append(r.buffers, r.readBuffer(name, v)), append(r.lengthFormulas, v.Length)
		case !reflect.ValueOf(rest).IsZero() || v.Value != nil && v.Fields != nil:
			r.fail(v.Name.Errorf("%s mixes keys: a number has a `value`, a struct has `fields`, and only a buffer has the others", name))
		}
		r.addBuffers(name+".", v.Fields)
	}
}

func (r *bufferReader) readBuffer(name string, v specValue) workload.Buffer {
	b := workload.Buffer{
		Name: name, Type: v.elementType(r.scope),
		Use:   parseOneOf(r.scope, v.Use, "use", workload.In, workload.Out, workload.InOut),
		Check: parseOneOf(r.scope, v.Check, "check", workload.CompareElements, workload.CompareSum, workload.CompareMin, workload.CompareMax, workload.CompareNothing),
	}
	if r.err != nil {
		return b
	}
	if v.Restore != nil {
		b.Restore = map[bool]workload.RestorePolicy{true: workload.RestoreAlways, false: workload.RestoreNever}[*v.Restore]
	}
	b.Tolerance = b.Type.Scalar.DefaultTolerance()
	if v.Tolerance.isSet() {
		b.Tolerance = r.evaluateNonNegative("tolerance", v.Tolerance)
	} else if all := r.spec.file.Tolerance; all.isSet() && b.Type.Scalar.IsFloat() {
		b.Tolerance = r.evaluateNonNegative("tolerance", all)
	}
	b.ToleranceScale = r.evaluateNonNegative("scale", v.ToleranceScale)
	if b.Fill = r.readFill(b, v); v.CopyOf.Text == "" {
		b.Fill.Seed = seeded.BufferSeed(r.seed, len(r.buffers))
	}
	if v.ExpectedFile.Text != "" {
		b.ExpectedFile = r.readDataFile(v.ExpectedFile, b.Type)
	}
	switch {
	case !v.Length.isSet() && b.Fill.File == nil && b.ExpectedFile == nil:
		r.fail(v.Name.Errorf("%s needs a `length` if it is a buffer, or a `value` if it is a number", name))
	case b.Use == workload.In && (v.Check.Text != "" || b.ExpectedFile != nil || v.Tolerance.isSet() || v.ToleranceScale.isSet()):
		r.fail(v.Name.Errorf("%s is an input, so it is not checked; add `use: out` or `use: in-out`", name))
	case b.Restore == workload.RestoreAlways && b.Use != workload.InOut:
		r.fail(v.Name.Errorf("%s is restored only if it has `use: in-out`", name))
	case b.Check == workload.CompareNothing && b.ExpectedFile != nil:
		r.fail(v.Name.Errorf("%s has both `expected` and `check: none`; remove one", name))
	}
	if b.Use == workload.In {
		b.Check = workload.CompareNothing
	}
	return b
}

// parseOneOf returns the first choice for a key that is absent.
func parseOneOf[T ~string](sc *scope, w word, key string, choices ...T) T {
	chosen := cmp.Or(T(strings.ToLower(w.Text)), choices[0])
	if !slices.Contains(choices, chosen) {
		sc.fail(w.Errorf("%s is %q; choose one of %v", key, w.Text, choices))
	}
	return chosen
}

// bufferLength is that of the buffer's file, unless the spec gives one.
func (w *problem) bufferLength(sc *scope, index int) int64 {
	b, f := w.Buffers[index], w.lengthFormulas[index]
	files := []*workload.DataFile{b.Fill.File}
	if !b.Check.IsReduction() || !f.isSet() {
		files = append(files, b.ExpectedFile)
	}
	var length int64
	if f.isSet() {
		length = sc.evaluateWhole("the length of "+b.Name, f, 1, limit.Count/int64(b.Type.Bytes()))
	}
	for _, file := range files {
		if file == nil {
			continue
		}
		if length = cmp.Or(length, file.Length); length != file.Length {
			sc.failf("%s has %s, and %s holds %s; make them agree, or leave `length` out",
				b.Name, count.Of(length, "element"), file.Path, count.WithCommas(file.Length))
		}
	}
	return length
}
