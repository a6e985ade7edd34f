// Package engine evaluates the configurations that a strategy proposes. It has them built, verified and measured, and fills the record.
// It knows no kind of subject, strategy or measurement: this file has the seam for each.
package engine

import (
	"context"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/results"
)

// Strategy decides which configurations a sweep evaluates.
type Strategy interface {
	// Prepare may start work in the background. It is left out if there is no GPU.
	Prepare(ctx context.Context, plan build.Plan, t build.Toolchain) error
	// Build is build.New, or a few tries at it.
	Build(ctx context.Context, plan build.Plan, t build.Toolchain) (*build.Build, error)
	// Start comes before the worker has the job. An error leaves no record.
	Start(ctx context.Context, s *Sweep) error
	// Run proposes configurations to Sweep.Evaluate.
	Run(ctx context.Context, s *Sweep) error
	// Record adds what is the strategy's own, also to a partial record.
	Record(run *results.Run)
}

// Subject is one kind of thing to sweep, such as a kernel with typed buffers, or a captured launch.
type Subject struct {
	build.Subject
	// NewVerifier is called whenever the sweep has a new Build, before the worker has its job.
	NewVerifier func(s *Sweep) Verifier
}

// Verifier decides which points compute the right result. It gives the others their status and reason, and leaves the right ones alone.
// An error means that no point can go on. Embed VerifierDefaults to leave out all but Check.
type Verifier interface {
	// Start comes once the worker has the job.
	Start(ctx context.Context) error
	// Check may also fail points that it has passed before, until FinalizeVerdicts.
	Check(ctx context.Context, points []*results.Point) error
	// FinalizeVerdicts follows the Check of the requested points. No later one may overturn them.
	FinalizeVerdicts(ctx context.Context) error
	// CheckBounds is for points that have passed Check. See Sweep.RunBoundsCopy.
	CheckBounds(ctx context.Context, points []*results.Point) error

	// FreezeReference makes the points that have agreed so far the measure of all later ones, which do not join them.
	FreezeReference()
	// AgreedPoints returns the points that it may launch again.
	AgreedPoints() []*results.Point
	// HasOutputWithoutReference reports whether some output has nothing to be checked against but another launch.
	HasOutputWithoutReference() bool

	// BuffersToCopyForBatch returns the memory that each launch of a batch needs its own copy of, or why a batch would not do the checked work.
	BuffersToCopyForBatch() (copied []gpu.CopiedBuffer, refused string)
	// IsRightOnBatchCopies reports whether the kernel gives its result on those of a batch of this many.
	IsRightOnBatchCopies(ctx context.Context, launches int) (bool, error)

	// Record adds what the checks have found.
	Record(run *results.Run)
	// Warn calls Sweep.Warn about a finished run.
	Warn(run *results.Run)
}

// VerifierDefaults are those of a Verifier that judges each point by itself, and allows no batches.
type VerifierDefaults struct{}

//revive:disable:exported Verifier describes them.

func (VerifierDefaults) Start(context.Context) error                         { return nil }
func (VerifierDefaults) FinalizeVerdicts(context.Context) error              { return nil }
func (VerifierDefaults) CheckBounds(context.Context, []*results.Point) error { return nil }
func (VerifierDefaults) FreezeReference()                                    {}
func (VerifierDefaults) AgreedPoints() []*results.Point                      { return nil }
func (VerifierDefaults) HasOutputWithoutReference() bool                     { return false }
func (VerifierDefaults) BuffersToCopyForBatch() ([]gpu.CopiedBuffer, string) {
	return nil, "nothing checks what a batch does"
}
func (VerifierDefaults) IsRightOnBatchCopies(context.Context, int) (bool, error) { return true, nil }
func (VerifierDefaults) Record(*results.Run)                                     {}
func (VerifierDefaults) Warn(*results.Run)                                       {}

//revive:enable:exported

// ChangedVariableReason is the reason why BuffersToCopyForBatch refuses such a kernel.
func ChangedVariableReason(symbol string) string {
	return "it changes the variable " + signature.VariableName(symbol) + ", which cannot be restored between launches; pass that in a buffer"
}

// Measurer adds one kind of fact to points. Each field may be nil. Where a fact cannot be had, it calls Sweep.Warn and returns no error.
type Measurer struct {
	// Prepare comes before a round's checks, to start work in the background.
	Prepare func(ctx context.Context, s *Sweep, r *Round)
	// Measure follows the round's checks, and the measurers before it.
	Measure func(ctx context.Context, s *Sweep, r *Round) error
	// AfterRounds may load the GPU in a way that the samples' telemetry must not show.
	AfterRounds func(ctx context.Context, s *Sweep) error
	// Finish gets the record of a sweep that has ended well.
	Finish func(ctx context.Context, s *Sweep, run *results.Run) error
}
