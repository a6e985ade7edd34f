package program

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Launches is what all the processes of a run launched.
type Launches struct {
	Groups []*Group // by their time, longest first
	// Lost counts launches beyond the tables' room, and UntimedGraphs those of graphs that could not be taken apart.
	Lost, UntimedGraphs int64
}

// Group is one kernel's launches with one block, and with grids that are within a factor of two.
type Group struct {
	Symbol   string
	Launches int64
	Replaced int64   // among Launches
	TotalUS  float64 // estimated from samples; 0 if there was none

	// Typical is the first of the sampled launches that took about the group's mean time.
	Typical   workload.Geometry
	TypicalUS float64
	// ExtremeArguments are of the launches with Typical's geometry, packed as the library has them. Pause finds them.
	ExtremeArguments [][]byte

	key, ordinal uint64
	samples      []sample
}

// SameAs reports whether two runs' groups are of the same launches.
func (g *Group) SameAs(other *Group) bool { return g.key == other.key }

// Replacement puts another launch in the place of a group's typical one. Under a rule that keeps the threads,
// it also replaces the group's other grids, where the new blocks hold exactly their threads.
type Replacement struct {
	Group *Group
	With  workload.Geometry
	Rule  workload.Rule
}

func (r Replacement) order() order {
	from := r.Group.Typical
	o := order{
		Key: r.Group.key, Action: replaceAction, Grid: toDim3(from.Grid), Shared: uint32(from.SharedBytes),
		NewGrid: toDim3(r.With.Grid), NewBlock: toDim3(r.With.Block), NewShared: uint32(r.With.SharedBytes),
	}
	if r.Rule.Grid == workload.ThreadsFixed {
		o.ThreadsFixed = 1
	}
	return o
}

// eachFile reads the files that a run's processes left under one prefix, and stops at the first error.
func eachFile(folder, prefix string, read func(path string) error) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && err == nil {
			err = read(filepath.Join(folder, entry.Name()))
		}
	}
	return err
}

func readTables(folder string) (l Launches, err error) {
	groups := map[uint64]*Group{}
	err = eachFile(folder, "table-", func(path string) error { return l.addTable(path, groups) })
	for _, g := range l.Groups {
		g.chooseTypical()
	}
	slices.SortFunc(l.Groups, func(a, b *Group) int { return cmp.Or(cmp.Compare(b.TotalUS, a.TotalUS), cmp.Compare(a.key, b.key)) })
	return l, err
}

func (l *Launches) addTable(path string, groups map[uint64]*Group) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	var header tableHeader
	if binary.Read(file, binary.NativeEndian, &header) != nil {
		return nil // the process was killed as it made the file, or the disk is full
	}
	rows := make([]row, min(header.Rows, mostRows))
	if err := binary.Read(file, binary.NativeEndian, rows); err != nil {
		return fmt.Errorf("reading what the program launched: %w", err)
	}
	l.Lost, l.UntimedGraphs = l.Lost+int64(header.LostLaunches), l.UntimedGraphs+int64(header.UntimedGraphLaunches)
	for _, r := range slices.DeleteFunc(rows, func(r row) bool { return r.Launches == 0 }) {
		if groups[r.Key] == nil {
			name := make([]byte, r.NameBytes)
			if _, err := file.ReadAt(name, int64(binary.Size(header)+mostRows*binary.Size(r))+int64(r.NameAt)); err != nil {
				return fmt.Errorf("reading a kernel's name: %w", err)
			}
			groups[r.Key] = &Group{key: r.Key, Symbol: string(name), Typical: workload.Geometry{Grid: r.Grid.dim(), Block: r.Block.dim()}}
			l.Groups = append(l.Groups, groups[r.Key])
		}
		groups[r.Key].add(r)
	}
	return nil
}

func (g *Group) add(r row) {
	meanUS := r.LateUS
	if r.Weight > 0 {
		meanUS = r.WeightedUS / r.Weight
	}
	g.Launches, g.Replaced, g.TotalUS = g.Launches+int64(r.Launches), g.Replaced+int64(r.Replaced), g.TotalUS+meanUS*float64(r.Launches)
	g.samples = append(g.samples, slices.DeleteFunc(r.Samples[:], func(s sample) bool { return s.US == 0 })...)
}

// chooseTypical prefers an early launch, which a second run is surer to reach. It leans to a long one,
// so that a few long launches are not passed over for many short ones.
func (g *Group) chooseTypical() {
	if len(g.samples) == 0 {
		return
	}
	const near = 0.05
	meanUS := g.TotalUS / float64(g.Launches)
	distance := func(s sample) float64 {
		ratio := math.Log(s.US / meanUS)
		return max(ratio, -2*ratio, near)
	}
	s := slices.MinFunc(g.samples, func(a, b sample) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(a.Ordinal, b.Ordinal))
	})
	g.Typical.Grid, g.Typical.SharedBytes, g.TypicalUS, g.ordinal = s.Grid.dim(), int(s.Shared), s.US, s.Ordinal
}
