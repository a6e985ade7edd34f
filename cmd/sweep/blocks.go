package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/internal/dim"
)

func blockFlags() []cli.Flag {
	return []cli.Flag{
		valueFlag("from", "first block `SIZE`, or shape such as 8x1", "32"),
		valueFlag("to", "last block `SIZE` or shape", "1024"),
		valueFlag("step", "`THREADS` between sizes, or a shape's steps such as 8x2", "32; a shape's sides double"),
		valueFlag("blocks", "a `LIST` instead of a range: 8,32,128 or 16x16,32x8; a side such as 8..64 doubles", ""),
	}
}

func (r *flagReader) hasBlockRange() bool {
	return slices.ContainsFunc([]string{"from", "to", "step"}, r.c.IsSet)
}

// blockSizes returns the sizes, and a note for the user if the range does not end where it was asked to.
func (r *flagReader) blockSizes() (blocks []dim.Dim, note string) {
	if !r.c.IsSet("blocks") {
		return r.blockRange()
	}
	if r.hasBlockRange() {
		r.keepFirstError(errors.New("--blocks and a range (--from, --to, --step) both choose the sizes; give one of them"))
	}
	return parseFlag(r, "blocks", dim.ParseList), ""
}

// blockShape is zero for a flag that is not set.
func (r *flagReader) blockShape(name string) dim.Dim {
	if sides := parseFlag(r, name, dim.Parse); sides != nil {
		return dim.Of(sides...)
	}
	return dim.Dim{}
}

func (r *flagReader) blockRange() (blocks []dim.Dim, note string) {
	from, to, step := parseFlag(r, "from", dim.Parse), parseFlag(r, "to", dim.Parse), parseFlag(r, "step", dim.Parse)
	ranges := []dim.SideRange{{From: 32, To: dim.MaxBlockThreads, Step: 32}}
	if rank := max(len(from), len(to), len(step)); rank > 1 {
		if len(from) != rank || len(to) != rank || step != nil && len(step) != rank {
			r.keepFirstError(errors.New("a range of shapes needs --from and --to, with as many sides in each and in --step, as in --from 8x1 --to 128x32"))
		}
		ranges = make([]dim.SideRange, rank)
	}
	for i := range ranges {
		side := &ranges[i]
		for field, given := range map[*int][]int{&side.From: from, &side.To: to, &side.Step: step} {
			if i < len(given) {
				*field = given[i]
			}
		}
		if side.From > side.To {
			r.keepFirstError(fmt.Errorf("--from %d is above --to %d; the range must go upwards", side.From, side.To))
		}
	}
	if r.err != nil {
		return nil, ""
	}
	blocks, err := dim.ExpandRanges(ranges...)
	if err != nil {
		r.keepFirstError(err)
	} else if only, last := ranges[0], blocks[len(blocks)-1].X; len(ranges) == 1 && last != only.To {
		note = fmt.Sprintf("note: %d is not on a step of %d from %d, so the last size is %d", only.To, only.Step, only.From, last)
	}
	return blocks, note
}
