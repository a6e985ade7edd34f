// Package strategy has a file for each axis of a sweep. An axis proposes configurations and experiments,
// and an Engine checks and times them. To measure along a new axis takes one more file here, which calls Register.
// To store and show its runs, package results must know it too.
package strategy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// AxisOptions are what the user has asked of the axes.
type AxisOptions struct {
	Blocks       []dim.Dim
	BlocksPerSM  int
	RegisterCaps []int
}

// Axis is one kind of sweep. Only Name and Sweep are required.
type Axis struct {
	Name results.Axis
	// Sweep calls Engine.Evaluate, once or more.
	Sweep func(ctx context.Context, e Engine, c AxisOptions) error

	// OneBlockSize means that it keeps one block size, and that only the GPU decides how many points there are.
	OneBlockSize bool
	// CountsWorkAtEveryPoint means that the model needs each point's counts. Otherwise only the best is counted, for its bound.
	CountsWorkAtEveryPoint bool
	// Check needs no GPU. It returns the workload to start with.
	Check func(c AxisOptions, w *workload.Workload) (*workload.Workload, error)
	// CheckWhenUnused refuses this axis's own choices when another axis is swept.
	CheckWhenUnused func(c AxisOptions) error
	// NeedsPTXPhrase completes "it holds no PTX, so it cannot be …".
	NeedsPTXPhrase string
	// ShortKernelAdvice takes the usual advice's place when the kernel is too short for the timer.
	ShortKernelAdvice string
}

// Engine is a sweep under way.
type Engine interface {
	Device() results.Device
	// Describe compiles configurations and asks the driver about them, with no launch. It gives the same point for one each time.
	Describe(ctx context.Context, configurations ...results.Configuration) ([]*results.Point, error)
	// SuggestedBlock returns the block size that the driver picks for the highest occupancy, if it can be compared with the others.
	SuggestedBlock() (c results.Configuration, ok bool)
	// IsCooperative reports whether the kernel's whole grid must be resident.
	IsCooperative() bool
	// ResizeProblem resizes the problem. It must come before Evaluate, and forgets what has been described.
	ResizeProblem(ctx context.Context, threads int64) error

	// Evaluate checks the proposals, and times those that pass beside the experiments, which may be nil. All go into the record.
	Evaluate(ctx context.Context, proposals []Proposal, experiments PaddingPlanner) error

	// LastTimeUS is the time of a point's check or last sample.
	LastTimeUS(p *results.Point) float64
	// DispatchUS times the start of a point's blocks once, with an empty kernel.
	DispatchUS(ctx context.Context, p *results.Point) (float64, error)
}

// Proposal is a configuration to evaluate.
type Proposal struct {
	results.Configuration
	Role Role
}

// Role is what a Proposal is for.
type Role int

// The roles.
const (
	MayBeFastest     Role = iota // may be the fastest, so it is sampled until that is clear
	CurveOnly                    // is a point of the run, but a short time is no win
	DriverSuggestion             // is the driver's suggestion, and is judged by the others
	Rival                        // is a MayBeFastest with no part in the experiments
)

// PaddingPlanner chooses what to pad, once the checks have shown which of the proposed points are right.
type PaddingPlanner func(passed []*results.Point) ([]PaddingSeries, error)

// PaddingSeries repeats a point with unused shared memory.
type PaddingSeries struct {
	Base *results.Point
	// BlocksPerSM are the resident blocks to leave, from the base's own down.
	BlocksPerSM []int
	// AsResultPoints puts the series among the run's points, and not among its experiments.
	AsResultPoints bool
}

var axes []Axis

// Register is for an init function.
func Register(axis Axis) { axes = append(axes, axis) }

// FindAndCheckAxis finds an axis, and checks the choices against it. It returns the workload to start with.
func FindAndCheckAxis(name results.Axis, c AxisOptions, w *workload.Workload) (Axis, *workload.Workload, error) {
	i := slices.IndexFunc(axes, func(a Axis) bool { return a.Name == name })
	if i < 0 {
		names := lists.Map(axes, func(a Axis) string { return string(a.Name) })
		return Axis{}, nil, fmt.Errorf("cannot vary %q; choose %s or %s", name, strings.Join(names[:len(names)-1], ", "), names[len(names)-1])
	}
	axis := axes[i]
	if axis.OneBlockSize && len(c.Blocks) > 1 {
		return axis, nil, fmt.Errorf("varying the %s takes one block size, not %d; give one, as in --blocks 256", name, len(c.Blocks))
	}
	for _, other := range axes {
		if other.Name != name && other.CheckWhenUnused != nil {
			if err := other.CheckWhenUnused(c); err != nil {
				return axis, nil, err
			}
		}
	}
	if axis.Check == nil {
		return axis, w, nil
	}
	w, err := axis.Check(c, w)
	return axis, w, err
}

// TakesOneBlockSize is false for a name that is no axis.
func TakesOneBlockSize(name results.Axis) bool {
	return slices.ContainsFunc(axes, func(a Axis) bool { return a.Name == name && a.OneBlockSize })
}

// Configurations returns the block sizes that were asked for.
func (c AxisOptions) Configurations() []results.Configuration {
	return lists.Map(c.Blocks, func(block dim.Dim) results.Configuration { return results.Configuration{Block: block} })
}

// ConfigurationsOf leaves out the roles.
func ConfigurationsOf(proposals []Proposal) []results.Configuration {
	return lists.Map(proposals, func(p Proposal) results.Configuration { return p.Configuration })
}

func propose(role Role, configurations ...results.Configuration) []Proposal {
	return lists.Map(configurations, func(c results.Configuration) Proposal { return Proposal{c, role} })
}
