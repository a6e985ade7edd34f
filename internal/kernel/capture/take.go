package capture

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/blocksweep/blocksweep/internal/kernel/object"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// PausedProgram is a program that waits at a launch, with an idle GPU.
type PausedProgram interface {
	Code() ([]byte, error)
	Arguments() ([][]byte, error)
	// AddressSpace lists, ascending, what the process has mapped or reserved. That includes the GPU's memory.
	AddressSpace() ([]Span, error)
	// Variable returns an empty span for one that the driver has dropped.
	Variable(symbol string) (Span, error)
	Allocation(address uint64) (Allocation, error)
	// Read gives device memory to visit, in pieces whose length is a power of two, but for the last.
	Read(span Span, visit func(piece []byte) error) error
	// Launch makes the launch, and waits for it.
	Launch() error
	// InGraph reports whether the launch is a graph's. Its memory must then be rewound, and put back after the launch.
	InGraph() bool
	Rewind(spans []Span) (putBack func() error, err error)
}

// Allocation is what lies at an address. Its span is empty if that is nothing of CUDA's.
type Allocation struct {
	Span
	// UnsupportedMemoryKind names memory that cannot be replayed, such as "managed memory". It is empty for the GPU's own, and for pinned host memory.
	UnsupportedMemoryKind string
	OnHost                bool
}

// MemoryLimits is the most memory that a capture may hold, by each of its limits. The disk's is asked for.
type MemoryLimits struct {
	AllowedBytes, GPUBytes int64
	BytesInBudget          int64 // that there is time to save; 0 for any
}

// memoryCopiesOnGPU are the live memory and its first content, and for what is written two results to compare with.
const memoryCopiesOnGPU = 3

// SaveOptions say how to save a launch.
type SaveOptions struct {
	MemoryLimits
	Arch int // the GPU's, as in 90
	Code *CodeReader
	// KeepUnreadPointers also saves what the arguments point to and this kernel never reads, since an edited one may.
	KeepUnreadPointers bool
	// FindPoolParts returns the memory that such a launch uses, or nil if it cannot tell. Without it, whole allocations are saved.
	FindPoolParts func(PoolLaunch) ([]Span, error)
}

// SaveLaunch saves a launch into c.Dir, which must not exist. c has what is known without the program, and gets the rest.
// After an error the folder is gone, and the launch may or may not have been made.
func (c *Capture) SaveLaunch(p PausedProgram, o SaveOptions) error {
	if err := os.Mkdir(c.Dir, 0o700); err != nil {
		return err
	}
	code := createDataFile(c.Dir, codeFileName)
	t := &captureWriter{Capture: c, program: p, limits: o.MemoryLimits, beforeFile: createDataFile(c.Dir, beforeFileName), afterFile: createDataFile(c.Dir, afterFileName), hashSeed: maphash.MakeSeed()}
	err := t.saveLaunch(code, o)
	for _, file := range []*dataFile{code, t.beforeFile, t.afterFile} {
		closeErr := file.close()
		err = cmp.Or(err, closeErr)
	}
	if err == nil {
		c.Files = map[string]fileSum{codeFileName: code.fileSum, beforeFileName: t.beforeFile.fileSum, afterFileName: t.afterFile.fileSum}
		err = c.SaveManifest()
	}
	if err != nil {
		Remove(c.Dir)
	}
	return err
}

type captureWriter struct {
	*Capture
	program               PausedProgram
	limits                MemoryLimits
	beforeFile, afterFile *dataFile
	hashSeed              maphash.Seed

	addressSpace, allocations spans
	rewoundSpans              []Span
	regions                   []*regionBeingSaved
	totalBytes                int64
	freeDiskBytes             int64
}

type regionBeingSaved struct {
	workload.Region
	span                                 Span
	chunkHashes                          []uint64 // of each chunk before the launch
	initialFloatVotes, writtenFloatVotes floatVotes
}

func (t *captureWriter) saveLaunch(code *dataFile, o SaveOptions) (err error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(t.Dir, &disk); err != nil {
		return err
	}
	t.freeDiskBytes = int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the types differ between systems
	if t.Arguments, err = t.program.Arguments(); err != nil {
		return err
	}
	if t.addressSpace, err = t.program.AddressSpace(); err != nil {
		return err
	}
	m, err := t.saveCode(code, o)
	if err != nil {
		return err
	}
	variables, err := t.addVariables(m.loaded)
	if err != nil {
		return err
	}
	parts, err := t.findPoolParts(o.FindPoolParts, func() string { return m.trustedPTX(o.Arch).PTX })
	if err != nil {
		return err
	} else if parts != nil {
		return t.savePoolParts(parts)
	}
	if err := t.followArguments(); err != nil {
		return err
	}
	if t.program.InGraph() {
		putBack, rewindErr := t.rewindGraphMemory(variables)
		if rewindErr != nil {
			return rewindErr
		}
		defer func() {
			putBackErr := putBack()
			err = cmp.Or(err, putBackErr)
		}()
	}
	return t.saveMemoryAroundLaunch()
}

// rewindGraphMemory gives a graph's kernel the memory that it had in the graph. The launch that follows is one too many, so all that it can change must be put back.
func (t *captureWriter) rewindGraphMemory(variables []workload.Region) (putBack func() error, err error) {
	reached, err := FindReachableMemory(t.program, t.WithUnreadWordsZeroed(t.Arguments), variables, t.limits.AllowedBytes)
	if slices.ContainsFunc(reached.Regions, func(r workload.Region) bool { return r.OnHost }) { // which the host may be writing as it is put back
		reached.UnsupportedMemoryKind = pinnedMemory
	}
	if foreign := cmp.Or(reached.UnsupportedMemoryKind, t.NotCaptured); err == nil && foreign != "" && foreign != PointersToCode {
		err = fmt.Errorf("it is part of a graph, and may use %s; profile the program without its graphs", foreign)
	}
	if err != nil {
		return nil, err
	}
	t.rewoundSpans = lists.Map(reached.Regions, SpanOf)
	return t.program.Rewind(t.rewoundSpans)
}

func (t *captureWriter) saveMemoryAroundLaunch() error {
	for i := 0; i < len(t.regions); i++ { //nolint:intrange // it grows as pointers are found
		if err := t.saveBeforeLaunch(t.regions[i]); err != nil {
			return err
		}
	}
	if t.program.InGraph() && slices.ContainsFunc(t.regions, func(r *regionBeingSaved) bool { return !slices.Contains(t.rewoundSpans, r.span) }) {
		return errors.New("it follows pointers that its graph writes; profile the program without its graphs")
	}
	if err := t.program.Launch(); err != nil {
		return err
	}
	for _, r := range t.regions {
		if err := t.saveChanges(r); err != nil {
			return err
		}
	}
	t.recordRegionsWithTypes()
	return nil
}

func (t *captureWriter) followArguments() error {
	for i, argument := range t.WithUnreadWordsZeroed(t.Arguments) {
		for _, address := range pointersIn(argument, t.addressSpace) {
			foreign, err := t.addAllocationAt(address)
			if err != nil {
				return err
			}
			// In a struct it may be a field that the kernel never uses, or padding. The replay will show.
			if foreign != "" && len(argument) == 8 {
				return fmt.Errorf("argument %d points to %s; give the kernel memory from cudaMalloc, or write a spec with `sweep init`", i+1, foreign)
			}
		}
	}
	return nil
}

// addAllocationAt adds the allocation at an address, if there is one and it is new.
func (t *captureWriter) addAllocationAt(address uint64) (foreign string, err error) {
	if t.allocations.contains(address) {
		return "", nil
	}
	a, err := t.program.Allocation(address)
	if err != nil || a == (Allocation{}) {
		return "", err
	}
	if a.UnsupportedMemoryKind != "" {
		t.NotCaptured = a.UnsupportedMemoryKind
		return a.UnsupportedMemoryKind, nil
	}
	t.allocations.add(a.Span)
	return "", t.addRegion(&regionBeingSaved{span: a.Span, Region: workload.Region{Address: a.Start, OnHost: a.OnHost}})
}

func (t *captureWriter) addRegion(r *regionBeingSaved) error {
	r.Bytes = int64(r.span.End - r.span.Start)
	t.regions, t.totalBytes = append(t.regions, r), t.totalBytes+r.Bytes
	reaches := "it reaches at least " + count.Bytes(t.totalBytes)
	switch {
	case len(t.regions) > limit.CaptureAllocations:
		return errTooManyAllocations
	case t.totalBytes > t.limits.AllowedBytes:
		return fmt.Errorf("%s, and the limit is %s; raise --max-bytes, or profile a smaller problem", reaches, count.Bytes(t.limits.AllowedBytes))
	case t.limits.BytesInBudget > 0 && t.totalBytes > t.limits.BytesInBudget:
		return fmt.Errorf("%s, which the budget has no time left to save; raise --budget", reaches)
	case memoryCopiesOnGPU*t.totalBytes > t.limits.GPUBytes:
		return fmt.Errorf("%s, and the GPU has no room for the %d copies that checking takes; profile a smaller problem", reaches, memoryCopiesOnGPU)
	case 2*t.totalBytes > t.freeDiskBytes:
		return fmt.Errorf("%s, to be saved before and after, and the disk has %s free; "+
			"set TMPDIR to a folder with room, or give --keep-captures and an --out that has it", reaches, count.Bytes(t.freeDiskBytes))
	}
	return nil
}

// PointersToCode is what a capture may lack of a kernel that calls through pointers. They lead into the program's own copy of the code.
const PointersToCode = "pointers to device functions"

func (t *captureWriter) saveCode(file *dataFile, o SaveOptions) (*module, error) {
	if t.Attributes.JITOptions[workload.JITGlobalSymbolCount] > 0 {
		return nil, errors.New("its code is linked to the host's memory with CU_JIT_GLOBAL_SYMBOL_NAMES; pass that data in an argument")
	}
	delete(t.Attributes.JITOptions, workload.JITGlobalSymbolCount)
	image, err := t.program.Code()
	if err != nil {
		return nil, err
	}
	m, err := o.Code.read(image, o.Arch)
	if err != nil {
		return nil, err
	}
	file.append(m.image)
	isStruct := func(argument []byte) bool { return len(argument) > 8 }
	if !o.KeepUnreadPointers && slices.ContainsFunc(t.Arguments, isStruct) {
		t.unreadWords = m.trustedPTX(o.Arch).UnreadParameterWords(t.Symbol)
	}
	loaded := m.loaded
	entry, _ := loaded.Entry(t.Symbol) // the replay reports a kernel that is not there
	// Only a tile kernel can be launched with a block of one thread though its code requires more.
	if t.Launch.Block.Count() == 1 && slices.ContainsFunc(entry.RequiredBlock, func(side int) bool { return side > 1 }) {
		return nil, fmt.Errorf("its code %w", object.ErrTileIR)
	}
	if t.IgnoresThreadIdx = entry.IgnoresThreadIdx; loaded.CallsThroughPointers {
		t.NotCaptured = cmp.Or(t.NotCaptured, PointersToCode)
	}
	return m, nil
}

func (t *captureWriter) addVariables(loaded *object.Object) (variables []workload.Region, err error) {
	for _, v := range loaded.Variables {
		// Strings and tables of functions hold addresses that a new module has its own of.
		if !v.PointsToCode && !strings.ContainsAny(v.Name, "$.") && !strings.HasPrefix(v.Name, "_ZTV") && !strings.HasPrefix(v.Name, "__unnamed_") {
			variables = append(variables, workload.Region{Symbol: v.Name, ReadOnly: v.InConstantMemory})
		}
	}
	variables, err = LocateVariables(t.program, variables)
	for i := 0; i < len(variables) && err == nil; i++ {
		err = t.addVariable(variables[i])
	}
	return variables, err
}

func (t *captureWriter) addVariable(v workload.Region) error {
	a, err := t.program.Allocation(v.Address)
	if err != nil || a.UnsupportedMemoryKind != "" {
		return cmp.Or(err, fmt.Errorf("the variable %s is in %s; make it a __device__ variable, or write a spec with `sweep init`", signature.VariableName(v.Symbol), a.UnsupportedMemoryKind))
	}
	return t.addRegion(&regionBeingSaved{span: SpanOf(v), Region: workload.Region{Symbol: v.Symbol, ReadOnly: v.ReadOnly}})
}

// saveBeforeLaunch writes each piece while it is searched. The pointers are followed afterwards, when the program is free to answer.
func (t *captureWriter) saveBeforeLaunch(r *regionBeingSaved) error {
	r.FileOffset = t.beforeFile.Bytes
	unknown := map[uint64]bool{} // to the 256 bytes that allocations are aligned to
	err := t.program.Read(r.span, func(piece []byte) error {
		var writing sync.WaitGroup
		defer writing.Wait()
		writing.Go(func() {
			for chunk := range slices.Chunk(piece, chunkBytes) {
				t.beforeFile.append(chunk)
			}
		})
		for chunk := range slices.Chunk(piece, chunkBytes) {
			r.chunkHashes = append(r.chunkHashes, maphash.Bytes(t.hashSeed, chunk))
			r.initialFloatVotes.add(chunk)
			for _, address := range pointersIn(chunk, t.addressSpace) {
				if !t.allocations.contains(address) && len(unknown) < maxUnknownPointers {
					unknown[address&^255] = true
				}
			}
		}
		return nil
	})
	for address := range unknown {
		if err == nil {
			_, err = t.addAllocationAt(address)
		}
	}
	if len(unknown) == maxUnknownPointers && err == nil {
		err = t.followSavedPointers(r)
	}
	return cmp.Or(err, t.beforeFile.err)
}

// maxUnknownPointers bounds the host's memory for an array of pointers.
const maxUnknownPointers = 1 << 14

// followSavedPointers follows each pointer of a region as it is met. Most are known by now.
func (t *captureWriter) followSavedPointers(r *regionBeingSaved) error {
	chunk, refused := make([]byte, chunkBytes), 0
	for at := int64(0); at < r.Bytes && refused < maxUnknownPointers; at += chunkBytes {
		n, _ := t.beforeFile.file.ReadAt(chunk[:min(chunkBytes, r.Bytes-at)], r.FileOffset+at) // zeros at the end are not written yet
		for _, address := range pointersIn(chunk[:n], t.addressSpace) {
			if _, err := t.addAllocationAt(address); err != nil {
				return err
			}
			if !t.allocations.contains(address) { // so these are the host's pointers, or no pointers at all
				refused++
			}
		}
	}
	return nil
}

func (t *captureWriter) saveChanges(r *regionBeingSaved) error {
	var at int64
	return t.program.Read(r.span, func(piece []byte) error {
		for chunk := range slices.Chunk(piece, chunkBytes) {
			if maphash.Bytes(t.hashSeed, chunk) != r.chunkHashes[at/chunkBytes] {
				r.writtenFloatVotes.add(chunk)
				offset, last := t.afterFile.append(chunk), len(r.Changes)-1
				if last < 0 || r.Changes[last].RegionOffset+r.Changes[last].Bytes != at {
					r.Changes, last = append(r.Changes, workload.ChangedRange{RegionOffset: at, FileOffset: offset}), last+1
				}
				r.Changes[last].Bytes += int64(len(chunk))
			}
			at += int64(len(chunk))
		}
		return t.afterFile.err
	})
}

// recordRegionsWithTypes takes a region's type from the kernel's signature where it can, and otherwise from its content.
func (t *captureWriter) recordRegionsWithTypes() {
	for _, r := range t.regions {
		if r.GuessedFloatType = r.initialFloatVotes.likelyType(); r.writtenFloatVotes.nonzeroWords > 0 {
			r.GuessedFloatType = r.writtenFloatVotes.likelyType()
		}
		if declared := parametersPointingInto(r.span, t.Symbol, t.Arguments); declared != nil {
			r.ReadOnly = r.Changes == nil && !slices.ContainsFunc(declared, func(p signature.Parameter) bool { return !p.PointsToConst })
			r.GuessedFloatType = declaredFloatType(declared, r.GuessedFloatType)
		}
		t.Regions = append(t.Regions, r.Region)
	}
	slices.SortFunc(t.Regions, func(a, b workload.Region) int {
		return cmp.Or(cmp.Compare(a.Symbol, b.Symbol), cmp.Compare(a.Address, b.Address))
	})
}
