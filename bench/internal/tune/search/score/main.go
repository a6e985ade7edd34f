// Command score runs sweep's search on spaces that were measured in full, and prints how near it comes to their optima.
// docs/development.md gives the files' format.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/tune/search"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
)

var evaluationCounts = [...]int{50, 100, 200}

func main() {
	log.SetFlags(0)
	seeds, first := flag.Int("seeds", 20, "searches of each space"), flag.Int("first-seed", 1, "the seed of the first")
	ahead := flag.Int("ahead", 0, "configurations that are under way at once; 0 for as many as under --budget N")
	flag.Parse()
	paths, _ := filepath.Glob(filepath.Join(flag.Arg(0), "*.csv")) // a bad pattern matches nothing
	if flag.Arg(0) == "" || len(paths) == 0 {
		log.Fatalf("%q holds no .csv file; name a folder of recorded spaces, as in make bench-search SPACES=DIR", flag.Arg(0))
	}
	fmt.Printf("Optimum time ÷ best time found after %v evaluations: the median of %d seeds\n", evaluationCounts, *seeds)
	var means [len(evaluationCounts)]float64
	for _, path := range paths {
		space, err := load(path)
		if err != nil {
			log.Fatalf("%s: %v", path, err)
		}
		medians, each := space.score(*first, *seeds, *ahead)
		fmt.Printf("%-28s %.3f %.3f %.3f   %5.2f ms an evaluation\n", strings.TrimSuffix(filepath.Base(path), ".csv"), medians[0], medians[1], medians[2], each.Seconds()*1e3)
		for i, median := range medians {
			means[i] += median / float64(len(paths))
		}
	}
	fmt.Printf("mean %.3f %.3f %.3f\n", means[0], means[1], means[2])
}

// score also returns the search's own time for one evaluation.
func (r recordedSpace) score(first, seeds, ahead int) (medians [len(evaluationCounts)]float64, each time.Duration) {
	found, took := make([][]float64, seeds), make([]float64, seeds)
	_ = lists.InParallel(found, func(i int, _ []float64) error { // none fails
		began := time.Now()
		found[i] = r.search(uint64(first+i), ahead)
		took[i] = float64(time.Since(began)) / float64(len(found[i]))
		return nil
	})
	for i, mark := range evaluationCounts {
		medians[i] = stats.Median(lists.Map(found, func(best []float64) float64 { return r.bestTime / best[min(mark, len(best))-1] }))
	}
	return medians, time.Duration(stats.Median(took))
}

// search returns the best time after each evaluation. As in a sweep, a time comes in only after later configurations have been chosen.
func (r recordedSpace) search(seed uint64, ahead int) (best []float64) {
	s, fastest := search.New(r.Space, seed), math.Inf(1)
	var underWay []search.Index
	for len(best) < evaluationCounts[len(evaluationCounts)-1] {
		for len(underWay) < cmp.Or(ahead, search.MaxInFlight(len(best))) {
			next, ok := s.Next(func(search.Index) bool { return true })
			if !ok {
				break
			}
			underWay = append(underWay, next)
		}
		if len(underWay) == 0 {
			break
		}
		s.RecordTime(underWay[0], r.times[underWay[0]])
		fastest, underWay = min(fastest, r.times[underWay[0]]), underWay[1:]
		best = append(best, fastest)
	}
	return best
}
