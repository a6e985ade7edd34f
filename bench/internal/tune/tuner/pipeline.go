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
	reportInterval = 100 * time.Millisecond
	// maxCompiledAhead is how much may be compiled ahead of a GPU that is the slower of the two. More would be chosen on older news.
	maxCompiledAhead = 4
	// configurationsPerCodeFree is how many configurations' code gathers, in this process and on the GPU, before most of it is freed.
	configurationsPerCodeFree = 256
)

// phase is a stretch of screening.
type phase struct {
	// next takes a configuration from the searcher. underWay have been taken before, and have no point yet.
	next func(underWay int) (search.Index, bool)
	// isOver ends the phase at once, and drops what is still compiling.
	isOver func() bool
	// inOrder makes the choices depend on the times alone, and not on which compiler finishes first.
	inOrder bool
}

type compileJob struct {
	search.Index
	results.Configuration
	compileTime time.Duration
}

// pipeline compiles on all cores, while the goroutine that runs it feeds the GPU.
type pipeline struct {
	*Tuner
	phase
	inFlight    []*compileJob // in the order started
	readyForGPU []*compileJob // those that are compiled
	compiled    chan *compileJob
	compiling   atomic.Int32
	compilers   sync.WaitGroup
}

func (t *Tuner) screen(ctx context.Context, ph phase) error {
	p := &pipeline{Tuner: t, phase: ph, compiled: make(chan *compileJob, t.Cores+search.InFlightLimit)}
	compiling, cancel := context.WithCancel(ctx)
	defer p.dropInFlight()
	defer cancel()
	ticker := time.NewTicker(reportInterval)
	defer ticker.Stop()
	for !p.isOver() && ctx.Err() == nil {
		p.startCompiles(compiling)
		if len(p.inFlight) == 0 {
			break
		}
		if j := p.nextCompiled(); j != nil {
			if err := p.screenOne(ctx, j); err != nil {
				return err
			}
		} else {
			select {
			case j := <-p.compiled:
				p.readyForGPU = append(p.readyForGPU, j)
			case <-ticker.C:
			case <-ctx.Done():
			}
		}
		if err := t.engine.ReportAndSave(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (p *pipeline) mayStartCompile() bool {
	if p.inOrder {
		return len(p.inFlight) < search.MaxInFlight(p.Tried)
	}
	compiling := int(p.compiling.Load())
	return compiling < p.Cores && len(p.inFlight)-compiling < maxCompiledAhead
}

func (p *pipeline) startCompiles(ctx context.Context) {
	for p.mayStartCompile() {
		i, ok := p.next(len(p.inFlight))
		if !ok {
			return
		}
		j := &compileJob{Index: i, Configuration: p.space.configuration(i)}
		compile := p.engine.CompileFunc(j.Configuration)
		p.inFlight = append(p.inFlight, j)
		p.compiling.Add(1)
		p.compilers.Go(func() {
			began := time.Now()
			compile(ctx)
			j.compileTime = time.Since(began)
			p.compiling.Add(-1)
			p.compiled <- j
		})
	}
}

// nextCompiled returns nil if the GPU must wait.
func (p *pipeline) nextCompiled() *compileJob {
	for len(p.compiled) > 0 {
		p.readyForGPU = append(p.readyForGPU, <-p.compiled)
	}
	switch {
	case p.inOrder && slices.Contains(p.readyForGPU, p.inFlight[0]):
		return p.inFlight[0]
	case p.inOrder || len(p.readyForGPU) == 0:
		return nil
	}
	return p.readyForGPU[0]
}

func (p *pipeline) screenOne(ctx context.Context, j *compileJob) error {
	began := time.Now()
	point, err := p.engine.Screen(ctx, j.Configuration, p.BestUS())
	if err != nil {
		return err
	}
	p.screeningTime, p.screenedCount = p.screeningTime+time.Since(began), p.screenedCount+1
	isJob := func(other *compileJob) bool { return other == j }
	p.inFlight, p.readyForGPU = slices.DeleteFunc(p.inFlight, isJob), slices.DeleteFunc(p.readyForGPU, isJob)
	p.costs.learn(j.Index, j.compileTime)
	p.Add(point)
	if p.screenedCount%configurationsPerCodeFree == 0 {
		keep := p.worthKeeping()
		for _, j := range p.inFlight {
			keep = append(keep, j.Configuration)
		}
		p.engine.KeepOnly(ctx, keep)
	}
	return nil
}

func (p *pipeline) dropInFlight() {
	p.compilers.Wait()
	for _, j := range p.inFlight {
		p.searcher.MarkUntried(j.Index)
	}
}

// worthKeeping are the configurations that would be timed at the end, if that came now.
func (p *pipeline) worthKeeping() []results.Configuration {
	if len(p.fastestFirst) == 0 {
		return nil
	}
	return append(p.finalists(), p.curveConfigurations(p.fastestFirst[0].Configuration)...)
}
