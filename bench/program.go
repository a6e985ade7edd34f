package bench

import (
	"context"

	"github.com/blocksweep/blocksweep/bench/internal/extent"
	"github.com/blocksweep/blocksweep/bench/internal/verify/proof"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

// Prove is the last stage of `sweep profile`: it tries the candidates of some edits in the program, and gives each its verdict.
// It also returns a run that had all the advice in place, if there is any.
func Prove(ctx context.Context, running *program.Program, request program.ProofRequest) (results.Proof, *program.Outcome, error) {
	return proof.Run(ctx, running, request)
}

// FindPoolParts is for `sweep profile`: it returns the memory that a paused launch uses, or nil if it cannot tell.
func FindPoolParts(paused *program.Paused, launch capture.PoolLaunch) ([]capture.Span, error) {
	return extent.Find(paused, launch)
}
