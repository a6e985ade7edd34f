package program

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program/callsite"
)

// Launches is what all the processes of a run launched.
type Launches struct {
	Groups []*LaunchGroup // by their time, longest first
	// BusiestProgram names the file of the process with the most GPU time.
	BusiestProgram string
	// LackedDiskSpace means that a process could not record all that it did.
	LackedDiskSpace bool
	// UnrecordedLaunches counts launches beyond the tables' room, and UntimedGraphLaunches those of graphs that could not be followed.
	UnrecordedLaunches, UntimedGraphLaunches int64
	// LaunchFailures counts the launches that the driver refused, and the faults that the program was told of.
	LaunchFailures int64
	FirstFailure   DriverError
	// UnseenReadBacks may have gone to the host, and are not among the run's ReadBacks.
	UnseenReadBacks int64
	// HasUnhookedPlugin means that a library was opened with RTLD_DEEPBIND, and that its launches cannot be seen.
	HasUnhookedPlugin bool

	inGraphs           map[KernelID]bool
	hasUnseenProcesses bool
}

// KernelID tells apart kernels of one name. It is the same in every run.
type KernelID uint64

// Count is how many launches there were.
func (l Launches) Count() int64 {
	return lists.Sum(l.Groups, func(g *LaunchGroup) int64 { return g.Launches })
}

// TotalUS is the sum of the kernels' times.
func (l Launches) TotalUS() float64 {
	return lists.Sum(l.Groups, func(g *LaunchGroup) float64 { return g.TotalUS })
}

// MayMissLaunchesOf reports whether some of a kernel's launches may be missing from the groups.
func (l Launches) MayMissLaunchesOf(kernel KernelID) bool {
	return l.UnrecordedLaunches > 0 || l.LackedDiskSpace || l.hasUnseenProcesses || l.HasUnhookedPlugin || l.UntimedGraphLaunches > 0 && l.inGraphs[kernel]
}

// IsInAGraph reports whether any graph has a node with this kernel.
func (l Launches) IsInAGraph(kernel KernelID) bool { return l.inGraphs[kernel] }

// LaunchGroup is one kernel's launches with one block, and with grids that are within a factor of two.
type LaunchGroup struct {
	Symbol  string
	Kernel  KernelID
	Callers []*Caller
	Tally

	// Typical is the first of the sampled launches that took about the group's mean time.
	Typical   workload.Geometry
	TypicalUS float64
	// ExtremeArguments are of the launches with Typical's geometry, packed as the library has them. PauseAtTypicalLaunches finds them.
	ExtremeArguments [][]byte

	key, typicalOrdinal uint64
	samples             []timeSample
}

// Tally sums up some launches.
type Tally struct {
	Launches int64
	TotalUS  float64 // estimated from samples; 0 if there was none
	// MaxGridSides has the longest side of any grid, along each side.
	MaxGridSides dim.Dim
	// Among the launches: those that were replaced in one turn of a pair, and those that a checking run should have paused at, and did not.
	Paired, MissedPauses int64
}

// Caller is the part of a group that comes from one call stack.
type Caller struct {
	Stack []callsite.Address // innermost first; nil if it is not known
	Tally
	key uint64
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
	groups := map[uint64]*LaunchGroup{}
	l.inGraphs = map[KernelID]bool{}
	usByProgram := map[string]float64{}
	err = eachFile(folder, "table-", func(path string) error {
		t, err := readTable(path)
		if err != nil {
			return fmt.Errorf("reading what the program launched: %w", err)
		}
		launches, us := l.Count(), l.TotalUS()
		l.add(t, groups)
		if name := t.name(uint32(t.ProgramAt)); l.Count() > launches {
			usByProgram[name] += l.TotalUS() - us
			if l.BusiestProgram == "" || usByProgram[name] > usByProgram[l.BusiestProgram] {
				l.BusiestProgram = name
			}
		}
		return nil
	})
	if err != nil {
		return l, err
	}
	data, err := os.ReadFile(filepath.Join(folder, "plan"))
	if err != nil {
		return l, err
	}
	var asLeft runPlan
	_, err = binary.Decode(data, binary.NativeEndian, &asLeft)
	l.LackedDiskSpace = asLeft.LackedRoom > 0
	for _, g := range l.Groups {
		g.chooseTypicalLaunch()
	}
	slices.SortFunc(l.Groups, func(a, b *LaunchGroup) int {
		return cmp.Or(cmp.Compare(b.TotalUS, a.TotalUS), cmp.Compare(a.key, b.key))
	})
	return l, err
}

// usedTable is the part of a process's table that is in use.
type usedTable struct {
	tableHead
	rows   []launchRow
	stacks []stack
	names  string
}

func readTable(path string) (t usedTable, err error) {
	file, err := os.Open(path)
	if err != nil {
		return t, err
	}
	defer func() { _ = file.Close() }() // it was only read
	if binary.Read(file, binary.NativeEndian, &t.tableHead) != nil {
		return usedTable{}, nil // the process was killed as it made the file
	}
	t.rows, t.stacks = make([]launchRow, min(t.RowCount, mostRows)), make([]stack, min(t.StackCount, mostStacks))
	names := make([]byte, min(t.NameBytes, nameBytes))
	var whole *table
	parts := map[uintptr]any{unsafe.Offsetof(whole.Rows): t.rows, unsafe.Offsetof(whole.Stacks): t.stacks, unsafe.Offsetof(whole.Names): names}
	for at, list := range parts {
		if err := binary.Read(io.NewSectionReader(file, int64(at), math.MaxInt32), binary.NativeEndian, list); err != nil {
			return usedTable{}, err
		}
	}
	t.names = string(names)
	return t, nil
}

func (t usedTable) name(at uint32) string {
	name, _, _ := strings.Cut(t.names[min(int(at), len(t.names)):], "\x00")
	return name
}

func (t usedTable) callerOf(r launchRow) *Caller {
	if r.Stack == 0 || int(r.Stack) > len(t.stacks) {
		return &Caller{}
	}
	s := t.stacks[r.Stack-1]
	c := &Caller{key: s.Key}
	for _, frame := range s.Frames {
		if frame.Address != 0 {
			c.Stack = append(c.Stack, callsite.Address{Module: t.name(frame.ModuleAt), ReturnAddress: uint64(frame.Address)})
		}
	}
	return c
}

func (l *Launches) add(t usedTable, groups map[uint64]*LaunchGroup) {
	l.UnrecordedLaunches, l.UntimedGraphLaunches = l.UnrecordedLaunches+int64(t.LostLaunches), l.UntimedGraphLaunches+int64(t.UntimedGraphLaunches)
	l.LaunchFailures, l.FirstFailure = l.LaunchFailures+int64(t.Failures), cmp.Or(l.FirstFailure, DriverError(t.FirstFailure))
	l.UnseenReadBacks += int64(t.UnseenCopies)
	l.HasUnhookedPlugin = l.HasUnhookedPlugin || t.HasUnhookedPlugin != 0
	for _, r := range t.rows {
		if r.InGraph != 0 {
			l.inGraphs[KernelID(r.Kernel)] = true
		}
		if r.Launches == 0 {
			continue
		}
		g, caller := groups[r.Key], t.callerOf(r)
		if g == nil {
			g = &LaunchGroup{key: r.Key, Kernel: KernelID(r.Kernel), Symbol: t.name(r.NameAt), Typical: workload.Geometry{Grid: r.Grid.dim(), Block: r.Block.dim()}}
			groups[r.Key], l.Groups = g, append(l.Groups, g)
		}
		if known := lists.Find(g.Callers, func(c *Caller) bool { return c.key == caller.key }); known != nil {
			caller = known
		} else {
			g.Callers = append(g.Callers, caller)
		}
		g.add(r)
		caller.add(r)
		g.samples = append(g.samples, slices.DeleteFunc(r.Samples[:], func(s timeSample) bool { return s.US == 0 })...)
	}
}

func (t *Tally) add(r launchRow) {
	meanUS := r.LateUS
	if r.Weight > 0 {
		meanUS = r.WeightedUS / r.Weight
	}
	t.Launches, t.TotalUS = t.Launches+int64(r.Launches), t.TotalUS+meanUS*float64(r.Launches)
	t.Paired, t.MissedPauses = t.Paired+int64(r.Paired), t.MissedPauses+int64(r.UncheckedKinds)
	grid := r.LongestGrid.dim()
	t.MaxGridSides = dim.Dim{X: max(t.MaxGridSides.X, grid.X), Y: max(t.MaxGridSides.Y, grid.Y), Z: max(t.MaxGridSides.Z, grid.Z)}
}

// chooseTypicalLaunch prefers an early launch, which a second run is surer to reach. It leans to a long one,
// so that a few long launches are not passed over for many short ones.
func (g *LaunchGroup) chooseTypicalLaunch() {
	if len(g.samples) == 0 {
		return
	}
	const near = 0.05
	meanUS := g.TotalUS / float64(g.Launches)
	distance := func(s timeSample) float64 {
		ratio := math.Log(s.US / meanUS)
		return max(ratio, -2*ratio, near)
	}
	s := slices.MinFunc(g.samples, func(a, b timeSample) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(a.Ordinal, b.Ordinal))
	})
	g.Typical.Grid, g.Typical.SharedBytes, g.TypicalUS, g.typicalOrdinal = s.Grid.dim(), int(s.Shared), s.US, s.Ordinal
}
