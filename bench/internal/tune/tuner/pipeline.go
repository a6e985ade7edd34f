package tuner

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/tune/search"
	"github.com/blocksweep/blocksweep/results"
)

const (
	noteEvery = 100 * time.Millisecond
	// mostWaiting is how much may be compiled ahead of a GPU that is the slower of the two. More would be chosen on older news.
	mostWaiting = 4
	// freeEvery is how many configurations' code gathers, in this process and on the GPU, before most of it is freed.
	freeEvery = 256
)

// phase is a stretch of screening.
type phase struct {
	// next takes a configuration from the searcher. underWay have been taken before, and have no point yet.
	next func(underWay int) (search.Index, bool)
	// over ends the phase at once, and drops what is still compiling.
	over func() bool
	// inOrder makes the choices depend on the times alone, and not on which compiler finishes first.
	inOrder bool
}

type job struct {
	search.Index
	results.Configuration
	took time.Duration // to compile
}

// pipeline compiles on all cores, while the goroutine that runs it feeds the GPU.
type pipeline struct {
	*Tuner
	phase
	underWay  []*job // in the order started
	waiting   []*job // those that are compiled
	compiled  chan *job
	compiling atomic.Int32
	compilers sync.WaitGroup
}

func (t *Tuner) screen(ctx context.Context, ph phase) error {
	p := &pipeline{Tuner: t, phase: ph, compiled: make(chan *job, t.Cores+search.MostAhead)}
	compiling, cancel := context.WithCancel(ctx)
	defer p.dropUnderWay()
	defer cancel()
	ticker := time.NewTicker(noteEvery)
	defer ticker.Stop()
	for !p.over() && ctx.Err() == nil {
		p.startCompiles(compiling)
		if len(p.underWay) == 0 {
			break
		}
		if j := p.nextCompiled(); j != nil {
			if err := p.screenOne(ctx, j); err != nil {
				return err
			}
		} else {
			select {
			case j := <-p.compiled:
				p.waiting = append(p.waiting, j)
			case <-ticker.C:
			case <-ctx.Done():
			}
		}
		if err := t.engine.Note(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (p *pipeline) hasRoom() bool {
	if p.inOrder {
		return len(p.underWay) < search.MaxInFlight(p.Tried)
	}
	compiling := int(p.compiling.Load())
	return compiling < p.Cores && len(p.underWay)-compiling < mostWaiting
}

func (p *pipeline) startCompiles(ctx context.Context) {
	for p.hasRoom() {
		i, ok := p.next(len(p.underWay))
		if !ok {
			return
		}
		j := &job{Index: i, Configuration: p.space.configuration(i)}
		compile := p.engine.Compiler(j.Configuration)
		p.underWay = append(p.underWay, j)
		p.compiling.Add(1)
		p.compilers.Go(func() {
			began := time.Now()
			compile(ctx)
			j.took = time.Since(began)
			p.compiling.Add(-1)
			p.compiled <- j
		})
	}
}

// nextCompiled returns nil if the GPU must wait.
func (p *pipeline) nextCompiled() *job {
	for len(p.compiled) > 0 {
		p.waiting = append(p.waiting, <-p.compiled)
	}
	switch {
	case p.inOrder && slices.Contains(p.waiting, p.underWay[0]):
		return p.underWay[0]
	case p.inOrder || len(p.waiting) == 0:
		return nil
	}
	return p.waiting[0]
}

func (p *pipeline) screenOne(ctx context.Context, j *job) error {
	began := time.Now()
	point, err := p.engine.Screen(ctx, j.Configuration, p.BestUS())
	if err != nil {
		return err
	}
	p.gpuTime, p.screens = p.gpuTime+time.Since(began), p.screens+1
	isJob := func(other *job) bool { return other == j }
	p.underWay, p.waiting = slices.DeleteFunc(p.underWay, isJob), slices.DeleteFunc(p.waiting, isJob)
	p.costs.note(j.Index, j.took)
	p.Add(point)
	if p.screens%freeEvery == 0 {
		keep := p.worthKeeping()
		for _, j := range p.underWay {
			keep = append(keep, j.Configuration)
		}
		p.engine.KeepOnly(ctx, keep)
	}
	return nil
}

func (p *pipeline) dropUnderWay() {
	p.compilers.Wait()
	for _, j := range p.underWay {
		p.searcher.Release(j.Index)
	}
}

// worthKeeping are the configurations that would be timed at the end, if that came now.
func (p *pipeline) worthKeeping() []results.Configuration {
	if len(p.fastest) == 0 {
		return nil
	}
	return append(p.finalists(), p.curveConfigurations(p.fastest[0].Configuration)...)
}
