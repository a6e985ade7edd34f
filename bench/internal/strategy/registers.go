package strategy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

func init() {
	Register(Axis{
		Name: results.VaryRegisters, Sweep: sweepRegisters, OneBlockSize: true, Check: checkRegisterCaps, NeedsPTXPhrase: "compiled under register caps",
		CheckWhenUnused: func(c AxisOptions) error {
			if len(c.RegisterCaps) > 0 {
				return errors.New("register caps apply only when the registers vary; add --vary registers")
			}
			return nil
		},
	})
}

// minRegisterCap is the fewest registers that the compiler accepts for recent GPUs.
const minRegisterCap, registerCapStep = 24, 8

func checkRegisterCaps(c AxisOptions, w *workload.Workload) (*workload.Workload, error) {
	for i, registers := range c.RegisterCaps {
		if registers < limit.MinRegisters || registers > limit.Registers {
			return nil, fmt.Errorf("a cap of %d registers is outside %d to %d", registers, limit.MinRegisters, limit.Registers)
		}
		if slices.Contains(c.RegisterCaps[:i], registers) {
			return nil, fmt.Errorf("the cap of %d registers is listed twice; list it once and raise the repeats", registers)
		}
	}
	return w, nil
}

// sweepRegisters goes on if the block is too large for the kernel's own registers, since it may fit under a cap.
func sweepRegisters(ctx context.Context, e Engine, c AxisOptions) error {
	configurations, caps := c.Configurations(), c.RegisterCaps
	uncapped, err := e.Describe(ctx, configurations...)
	if err != nil {
		return err
	}
	if len(caps) == 0 {
		for registers := (uncapped[0].Registers - 1) / registerCapStep * registerCapStep; registers >= minRegisterCap; registers -= registerCapStep {
			caps = append(caps, registers)
		}
	}
	for _, registers := range caps {
		configurations = append(configurations, results.Configuration{Block: c.Blocks[0], RegisterCap: registers})
	}
	return e.Evaluate(ctx, propose(MayBeFastest, configurations...), ifSeveralPass(padToLowestOccupancy))
}

// padToLowestOccupancy pads each cap back down to the lowest occupancy, where only the code differs.
func padToLowestOccupancy(passed []*results.Point) (series []PaddingSeries, _ error) {
	lowest := slices.Min(lists.Map(passed, func(p *results.Point) int { return p.Occupancy.BlocksPerSM }))
	for _, p := range passed {
		series = append(series, PaddingSeries{Base: p, BlocksPerSM: slices.Compact([]int{p.Occupancy.BlocksPerSM, lowest})})
	}
	return series, nil
}
