package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/tune/tuner"
	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

// This file settles what the untuned kernel is, and whether its output can be trusted as the right one.

const launchInUseAdvice = "say which launch is in use, and so right, with --current and --set or -D"

var errNoUntunedSize = errors.New("no block size is left for the untuned kernel")

func buildUntuned(ctx context.Context, plan build.Plan, tools build.Toolchain) (*build.Build, error) {
	b, err := build.New(ctx, plan, tools)
	if e, ok := errors.AsType[*build.NoSizeError](err); ok {
		return nil, build.BlameInput(fmt.Errorf("%w (%s), because %s; choose other sizes, or give the values in use with --set or -D",
			errNoUntunedSize, cmp.Or(e.First.Tuned.String(), "as it is"), e.Reason))
	}
	return b, err
}

// Build gives the tuned names that have no value in use one of theirs, if the kernel cannot do without.
func (t *Strategy) Build(ctx context.Context, plan build.Plan, tools build.Toolchain) (*build.Build, error) {
	b, err := buildUntuned(ctx, plan, tools)
	tuned := plan.Tuning()
	if !errors.Is(err, blame.ErrInput) || len(tuned.UntunedValues.Map())-len(tuned.AssumedNames) == len(tuned.Names) {
		return b, err
	}
	buildAssuming := func(values map[string]string) {
		before := plan.Tuning().UntunedValues
		if assumed, assumeErr := plan.WithAssumedValues(values); assumeErr == nil && assumed.Tuning().UntunedValues != before {
			plan = assumed
			b, err = buildUntuned(ctx, plan, tools)
		}
	}
	buildAssuming(map[string]string{})
	if c, found := tuner.New(spaceOf(plan), tuner.Options{Seed: t.Seed}).AnyConfiguration(); found && errors.Is(err, errNoUntunedSize) {
		buildAssuming(c.Tuned.Map())
	}
	if _, rejected := errors.AsType[*compile.Error](err); rejected {
		err = fmt.Errorf("%w\nThat is with %s, where the value of %s is only assumed; list another first, or give the one in use with -D",
			err, plan.Tuning().UntunedValues, strings.Join(plan.Tuning().AssumedNames, ", "))
	}
	return b, err
}

// referenceLaunches are the launches that a tuning takes its right output from. The one in use needs no other.
type referenceLaunches struct {
	mustAgree   []results.Configuration
	assumptions []assumption
}

// assumption is confirmed by the first of its configurations that can be compared with the untuned kernel.
type assumption struct {
	tunedName    string // empty for the block size
	alternatives []results.Configuration
}

func (r referenceLaunches) toBuildFirst() []results.Configuration {
	first := slices.Clone(r.mustAgree)
	for _, a := range r.assumptions {
		first = append(first, lists.First(a.alternatives, 1)...)
	}
	return first
}

func referenceLaunchesOf(plan build.Plan) (r referenceLaunches) {
	if right := plan.Subject.KnownGoodBlock; right != (dim.Dim{}) {
		return referenceLaunches{mustAgree: build.ConfigurationsAtBlocks(plan.Tuning().UntunedValues, []dim.Dim{right})}
	}
	const mostTries = 8
	t, allows := plan.Tuning(), spaceOf(plan).Allows
	usual := cmp.Or(plan.CurrentBlock, plan.Kernel.Description().DefaultBlock)
	far := func(a, b int) float64 { return math.Abs(math.Log2(float64(a) / float64(b))) }
	distance := func(b dim.Dim) float64 {
		return 2*far(b.Count(), usual.Count()) + far(b.X, usual.X) + far(b.Z, usual.Z)
	}
	nearest := slices.SortedStableFunc(slices.Values(plan.Blocks), lists.By(distance))
	sizesWith := func(values map[string]string) []results.Configuration {
		return build.ConfigurationsAtBlocks(tuning.ValuesOf(values), lists.Filter(nearest, func(block dim.Dim) bool { return allows(values, block) }))
	}
	codeOf := func(c results.Configuration) string {
		l, _ := plan.LaunchAt(c) // the plan's check has reported an error
		return build.CodeKey(l)
	}
	switch r.mustAgree = sizesWith(t.UntunedValues.Map()); {
	case len(r.mustAgree) == 0:
		return referenceLaunches{mustAgree: build.ConfigurationsAtBlocks(t.UntunedValues, []dim.Dim{usual})} // for its reason
	case r.mustAgree[0].Block == plan.CurrentBlock:
		r.mustAgree = r.mustAgree[:1]
	case codeOf(r.mustAgree[0]) != codeOf(r.mustAgree[len(r.mustAgree)-1]):
		r.mustAgree, r.assumptions = r.mustAgree[:1], []assumption{{alternatives: r.mustAgree[1:min(len(r.mustAgree), mostTries)]}}
	}
	for _, name := range t.Names {
		if !slices.Contains(t.AssumedNames, name.Name) {
			continue
		}
		a, values := assumption{tunedName: name.Name}, t.UntunedValues.Map()
		assumed := values[name.Name]
		for _, values[name.Name] = range name.Values {
			if values[name.Name] != assumed && len(a.alternatives) < mostTries {
				sizes := sizesWith(values)
				a.alternatives = append(a.alternatives, lists.First(sizes, 1)...)
			}
		}
		r.assumptions = append(r.assumptions, a)
	}
	return r
}

// checkReferenceLaunches returns its points, which are not run yet if they agree.
func (t *Strategy) checkReferenceLaunches(ctx context.Context, screen *screener) ([]*results.Point, error) {
	r := referenceLaunchesOf(t.plan())
	var points []*results.Point
	add := func(configurations ...results.Configuration) error {
		more, err := screen.describeAndForget(ctx, configurations...)
		points = append(points, more...)
		if err != nil {
			return err
		}
		return t.sweep.Verifier.Check(ctx, engine.PendingPoints(more))
	}
	if err := add(r.mustAgree...); err != nil {
		return nil, err
	}
	for _, a := range r.assumptions {
		compared := false
		for _, c := range a.alternatives {
			if err := add(c); err != nil {
				return nil, err
			}
			status := points[len(points)-1].Status
			compared = compared || status == results.NotRun || status == results.Wrong
			if status == results.NotRun && len(engine.PendingPoints(points)) > 1 {
				break
			}
		}
		if !compared && a.tunedName != "" && t.sweep.Verifier.HasOutputWithoutReference() {
			t.unconfirmedNames = append(t.unconfirmedNames, a.tunedName)
		}
	}
	return points, t.sweep.Verifier.FinalizeVerdicts(ctx)
}

// checkUntuned is false if nothing can be trusted to give the right output.
func (t *Strategy) checkUntuned(ctx context.Context, screen *screener) (trusted bool, _ error) {
	points, err := t.checkReferenceLaunches(ctx, screen)
	if err != nil {
		return false, err
	}
	t.sweep.Verifier.FreezeReference()
	right := slices.IndexFunc(points, func(p *results.Point) bool { return p.Status == results.NotRun && p.Tuned == t.untuned.Tuned })
	t.untuned.Block = cmp.Or(t.plan().CurrentBlock, points[max(0, right)].BlockDim())
	if len(engine.PendingPoints(points)) == 0 && t.sweep.Verifier.HasOutputWithoutReference() {
		for _, p := range points {
			if p.Status == results.Wrong && len(points) > 1 {
				p.Reason += ". Or " + launchInUseAdvice
			}
			t.tuner.Add(p)
		}
		t.tuner.MarkTimedPointsWrong("the untuned kernel that it agreed with has failed since")
		return false, nil
	}
	p, err := screen.Screen(ctx, t.untuned, math.Inf(1))
	if err == nil {
		t.tuner.Add(p)
	}
	return true, err
}

var errUntunedInDoubt = errors.New("the untuned kernel is in doubt")

// checkAssumedValues ends the tuning if the first other value of an assumed name that can be compared gives another output.
func (t *Strategy) checkAssumedValues(p *results.Point) error {
	values, untuned := p.Tuned.Map(), t.untuned.Tuned.Map()
	differs := func(name string) bool { return values[name] != untuned[name] }
	if p.Status == results.NotRun {
		t.unconfirmedNames = slices.DeleteFunc(t.unconfirmedNames, differs)
	} else if p.Status == results.Wrong && slices.ContainsFunc(t.unconfirmedNames, differs) {
		reason := fmt.Sprintf("%s disagrees (%s), and nothing tells which is right; %s", results.VaryBlock.PointName(p), p.Reason, launchInUseAdvice)
		t.tuner.MarkTimedPointsWrong(reason)
		return errUntunedInDoubt
	}
	return nil
}
