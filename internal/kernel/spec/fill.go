package spec

import (
	"github.com/blocksweep/blocksweep/internal/formula"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

func (r *bufferReader) readFill(b workload.Buffer, v specValue) workload.Fill {
	var fills []workload.Fill
	for _, key := range []struct {
		name, form string
		kind       workload.FillKind
		values     several[specFormula]
		length     int
	}{
		{"constant", "one number", workload.Ramp, v.ConstantFill, 1}, {"ramp", "[start, step]", workload.Ramp, v.Ramp, 2},
		{"uniform", "[low, high]", workload.Uniform, v.Uniform, 2}, {"normal", "[mean, standard deviation]", workload.Normal, v.Normal, 2},
		{"indices", "[first, end]", workload.RandomIndices, v.RandomIndices, 2},
	} {
		if key.values == nil {
			continue
		}
		if len(key.values) != key.length {
			r.fail(v.Name.Errorf("%s: `%s` takes %s", b.Name, key.name, key.form))
			return workload.Fill{}
		}
		fills = append(fills, numericFill(r.scope, b, key.name, key.kind, key.values))
	}
	if v.FromFile.Text != "" {
		fills = append(fills, workload.Fill{Kind: workload.FromFile, File: r.readDataFile(v.FromFile, b.Type)})
	}
	if v.MadeByKernel.Text != "" {
		fills = append(fills, workload.Fill{Kind: workload.MadeByKernel, KernelName: v.MadeByKernel.Text})
	}
	if v.CopyOf.Text != "" {
		fills = append(fills, r.copiedFill(b, v.CopyOf))
	}
	switch {
	case len(fills) > 1:
		r.fail(v.Name.Errorf("%s is filled in %d ways; keep one", b.Name, len(fills)))
	case len(fills) == 1 && b.Use == workload.Out:
		r.fail(v.Name.Errorf("%s is an output, so it is not filled; if the kernel reads it or adds to it, write `use: in-out`", b.Name))
	case len(fills) == 1:
		return fills[0]
	case b.Use == workload.Out:
	case b.Type.Scalar.IsFloat():
		return workload.Fill{Kind: workload.Uniform, B: 1}
	case v.Length.isSet():
		r.fail(v.Name.Errorf("%s holds integers, which may be indices, so say how to fill it: `indices: [0, n]`, `constant`, `ramp` or `from`", b.Name))
	}
	return workload.Fill{}
}

func (r *bufferReader) copiedFill(b workload.Buffer, of word) workload.Fill {
	for _, other := range r.buffers {
		if other.Name == of.Text && other.Type == b.Type && other.Use != workload.Out && other.Fill.Kind != workload.MadeByKernel {
			return other.Fill
		}
	}
	r.fail(of.Errorf("%s cannot be a copy of %s; name an earlier input of the same type that no kernel makes", b.Name, of.Text))
	return workload.Fill{}
}

func numericFill(sc *scope, b workload.Buffer, key string, kind workload.FillKind, values several[specFormula]) workload.Fill {
	what, scalar := "`"+key+"` of "+b.Name, b.Type.Scalar
	if (kind == workload.Uniform || kind == workload.Normal) && !scalar.IsFloat() {
		sc.fail(values[0].Errorf("%s holds integers, so fill it with `indices: [first, end]`", b.Name))
	}
	f := workload.Fill{Kind: kind, A: sc.evaluateAndCheckFits(what, values[0], scalar)}
	if len(values) == 1 {
		return f
	}
	f.B = sc.evaluate(what, values[1])
	switch last := f.B - formula.OneIf(kind == workload.RandomIndices); {
	case kind == workload.Normal && f.B < 0:
		sc.rejectValue("the standard deviation of "+b.Name, values[1], f.B, "it cannot be negative")
	case kind == workload.Normal, kind == workload.Ramp:
	case last < f.A:
		sc.rejectValue("the end of "+what, values[1], f.B, "it must be above the start")
	case scalar.CheckFits(last) != nil:
		sc.rejectValue("the end of "+what, values[1], f.B, scalar.CheckFits(last).Error())
	}
	return f
}
