package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/tune"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

// This file settles what the untuned kernel is, and whether its output can be trusted as the right one.

const sayWhichIsInUse = "say which launch is in use, and so right, with --current and --set or -D"

// bindOrAssume gives the tuned names that have no value in use one of theirs, if the kernel cannot do without.
func bindOrAssume(ctx context.Context, plan resolvedPlan, t toolchain) (*binding, error) {
	b, err := bind(ctx, plan, t)
	tuned := plan.tuning()
	if !errors.Is(err, ErrInput) || len(tuned.Untuned.Map())-len(tuned.Assumed) == len(tuned.Names) {
		return b, err
	}
	bindAssuming := func(values map[string]string) {
		before := plan.tuning().Untuned
		if assumed, assumeErr := plan.assuming(values); assumeErr == nil && assumed.tuning().Untuned != before {
			plan = assumed
			b, err = bind(ctx, plan, t)
		}
	}
	bindAssuming(map[string]string{})
	if c, found := tune.New(plan.space(), tune.Options{Seed: plan.Seed}).Any(); found && errors.Is(err, errNoUntunedSize) {
		bindAssuming(c.Tuned.Map())
	}
	if _, rejected := errors.AsType[*compile.Error](err); rejected {
		err = fmt.Errorf("%w\nThat is with %s, where the value of %s is only assumed; list another first, or give the one in use with -D",
			err, plan.tuning().Untuned, strings.Join(plan.tuning().Assumed, ", "))
	}
	return b, err
}

// witnesses are the launches that a tuned sweep takes its right output from. The one in use needs no other.
type witnesses struct {
	all []results.Configuration // which must agree
	// doubts has one for each thing that is only assumed.
	doubts []doubt
}

// doubt is lifted by the first of its configurations that can be compared with the untuned kernel.
type doubt struct {
	name           string // empty for the block size
	configurations []results.Configuration
}

func (w witnesses) first() []results.Configuration {
	first := slices.Clone(w.all)
	for _, d := range w.doubts {
		first = append(first, d.configurations[:min(1, len(d.configurations))]...)
	}
	return first
}

func (r resolvedPlan) witnesses() (w witnesses) {
	const mostTries = 8
	t, allows := r.tuning(), r.space().Allows
	usual := cmp.Or(r.Current, (*workload.Kernel)(r.Kernel).Description().UsualBlock)
	far := func(a, b int) float64 { return math.Abs(math.Log2(float64(a) / float64(b))) }
	distance := func(b dim.Dim) float64 {
		return 2*far(b.Count(), usual.Count()) + far(b.X, usual.X) + far(b.Z, usual.Z)
	}
	nearest := slices.SortedStableFunc(slices.Values(r.Blocks), func(a, b dim.Dim) int { return cmp.Compare(distance(a), distance(b)) })
	sizesWith := func(values map[string]string) []results.Configuration {
		return untunedAt(tuning.Of(values), slices.DeleteFunc(slices.Clone(nearest), func(block dim.Dim) bool { return !allows(values, block) }))
	}
	codeOf := func(c results.Configuration) string {
		l, _ := r.launchAt(c, dim.Dim{}) // the plan's check has reported an error
		return keyOf(l)
	}
	switch w.all = sizesWith(t.Untuned.Map()); {
	case len(w.all) == 0:
		return witnesses{all: untunedAt(t.Untuned, []dim.Dim{usual})} // for its reason
	case w.all[0].Block == r.Current:
		w.all = w.all[:1]
	case codeOf(w.all[0]) != codeOf(w.all[len(w.all)-1]):
		w.all, w.doubts = w.all[:1], []doubt{{configurations: w.all[1:min(len(w.all), mostTries)]}}
	}
	for _, name := range t.Names {
		if !slices.Contains(t.Assumed, name.Name) {
			continue
		}
		d, values := doubt{name: name.Name}, t.Untuned.Map()
		assumed := values[name.Name]
		for _, values[name.Name] = range name.Values {
			if values[name.Name] != assumed && len(d.configurations) < mostTries {
				sizes := sizesWith(values)
				d.configurations = append(d.configurations, sizes[:min(1, len(sizes))]...)
			}
		}
		w.doubts = append(w.doubts, d)
	}
	return w
}

// checkWitnesses returns their points, which are not run yet if they agree.
func (t *tunedSweep) checkWitnesses(ctx context.Context) ([]*results.Point, error) {
	w := witnesses{all: []results.Configuration{t.untuned}}
	if t.replayed == nil {
		w = t.plan.witnesses()
	}
	var points []*results.Point
	add := func(configurations ...results.Configuration) error {
		more, err := t.describeAfresh(ctx, configurations...)
		if points = append(points, more...); err != nil {
			return err
		}
		return t.check(ctx, untimed(more))
	}
	if err := add(w.all...); err != nil {
		return nil, err
	}
	for _, d := range w.doubts {
		compared := false
		for _, c := range d.configurations {
			if err := add(c); err != nil {
				return nil, err
			}
			status := points[len(points)-1].Status
			if compared = compared || status == results.NotRun || status == results.Wrong; status == results.NotRun && len(untimed(points)) > 1 {
				break
			}
		}
		if !compared && d.name != "" && t.checker.ComparesSizes() {
			t.unconfirmed = append(t.unconfirmed, d.name)
		}
	}
	return points, t.checker.Settle(ctx)
}

// checkUntuned is false if nothing can be trusted to give the right output.
func (t *tunedSweep) checkUntuned(ctx context.Context) (trusted bool, _ error) {
	witnesses, err := t.checkWitnesses(ctx)
	if err != nil {
		return false, err
	}
	t.checker.Pin()
	right := slices.IndexFunc(witnesses, func(p *results.Point) bool { return p.Status == results.NotRun && p.Tuned == t.untuned.Tuned })
	t.untuned.Block = cmp.Or(t.plan.Current, witnesses[max(0, right)].BlockDim())
	if len(untimed(witnesses)) == 0 && (t.replayed != nil || t.checker.ComparesSizes()) {
		for _, p := range witnesses {
			if p.Status == results.Wrong && len(witnesses) > 1 {
				p.Reason += ". Or " + sayWhichIsInUse
			}
			t.tuner.Add(p, 0)
		}
		t.tuner.Distrust("the untuned kernel that it agreed with has failed since")
		return false, nil
	}
	p, err := t.Screen(ctx, t.untuned, math.Inf(1))
	if err == nil {
		t.tuner.Add(p, t.SteadyMHz())
	}
	return true, err
}

var errDistrusted = errors.New("the untuned kernel is in doubt")

// weighDissent ends the tuning if the first other value of an assumed name that can be compared gives another output.
func (t *tunedSweep) weighDissent(p *results.Point) error {
	values, untuned := p.Tuned.Map(), t.untuned.Tuned.Map()
	differs := func(name string) bool { return values[name] != untuned[name] }
	if p.Status == results.NotRun {
		t.unconfirmed = slices.DeleteFunc(t.unconfirmed, differs)
	} else if p.Status == results.Wrong && slices.ContainsFunc(t.unconfirmed, differs) {
		reason := fmt.Sprintf("%s disagrees (%s), and nothing tells which is right; %s", results.VaryBlock.Name(p), p.Reason, sayWhichIsInUse)
		t.tuner.Distrust(reason)
		return errDistrusted
	}
	return nil
}
