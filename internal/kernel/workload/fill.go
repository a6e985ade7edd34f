package workload

// FillKind is a way to fill an input. bench/internal/gpu/helpers/helpers.cu has the same values.
type FillKind int

// The kinds, with what they make of A and B.
const (
	Ramp          FillKind = iota + 1 // A + i × B; a constant is a level ramp
	Uniform                           // between A and B
	Normal                            // with the mean A and the standard deviation B
	RandomIndices                     // whole numbers from A up to, but without, B
	FromFile                          // File's content
	MadeByKernel                      // by the kernel Entry, with the workload's arguments and a thread for each element
)

// Fill is an input's content. Each lane of a vector counts as one element.
type Fill struct {
	Kind       FillKind
	A, B       float64
	Seed       uint64 // seeds the random kinds
	File       *DataFile
	KernelName string
}

// DataFile is an array on disk, little-endian.
type DataFile struct {
	Path   string
	Offset int64 // of the first element, in bytes
	Length int64 // in elements
}
