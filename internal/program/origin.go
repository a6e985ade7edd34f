package program

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/plainfile"
)

// mapping is a line of /proc/PID/maps.
type mapping struct {
	capture.Span
	offset uint64
	path   string
}

func (p *Paused) mappings() (all []mapping, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.pid))
	for line := range strings.Lines(string(text)) {
		var m mapping
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s %x", &m.Start, &m.End, &access, &m.offset); err != nil {
			return nil, err
		}
		if i := strings.Index(line, "/"); i >= 0 {
			m.path = strings.TrimSuffix(line[i:], "\n")
		}
		all = append(all, m)
	}
	return all, err
}

// AddressSpace lists what the process has mapped or reserved.
func (p *Paused) AddressSpace() (spans []capture.Span, err error) {
	all, err := p.mappings()
	for _, m := range all {
		if last := len(spans) - 1; last >= 0 && spans[last].End == m.Start {
			spans[last].End = m.End
		} else {
			spans = append(spans, m.Span)
		}
	}
	return spans, err
}

// Origin is where a launch came from, in terms that outlast the process.
type Origin struct {
	code, loader place
	callers      []place // innermost first
	inGraph      bool
}

// place is a byte of a file. It is zero for any other memory.
type place struct {
	path   string
	offset uint64
}

// Origin leaves out the calls in sweep's own library.
func (p *Paused) Origin() Origin {
	all, _ := p.mappings() // with none, nothing is said of the origin
	find := func(address uint64) place {
		if i := slices.IndexFunc(all, func(m mapping) bool { return address >= m.Start && address < m.End && m.path != "" }); i >= 0 {
			return place{all[i].path, address - all[i].Start + all[i].offset}
		}
		return place{}
	}
	d := p.described
	o := Origin{code: find(d.CodeAddress), loader: find(d.LoaderAddress), inGraph: d.InGraph != 0}
	for _, address := range d.Frames {
		if caller := find(address - 1); address != 0 && caller.path != find(d.Frames[0]).path { // the byte before is in the call
			o.callers = append(o.callers, caller)
		}
	}
	return o
}

var owners = []struct {
	name    string
	pattern *regexp.Regexp // of a file's path
}{
	{"cuBLAS", regexp.MustCompile(`/libcublas[^/]*$`)}, {"cuDNN", regexp.MustCompile(`/libcudnn[^/]*$`)}, {"cuFFT", regexp.MustCompile(`/libcufft[^/]*$`)},
	{"cuSPARSE", regexp.MustCompile(`/libcusparse[^/]*$`)}, {"cuSOLVER", regexp.MustCompile(`/libcusolver[^/]*$`)},
	{"cuRAND", regexp.MustCompile(`/libcurand[^/]*$`)}, {"NCCL", regexp.MustCompile(`/libnccl[^/]*$`)},
	{"Triton", regexp.MustCompile(`/(?:__triton_launcher|cuda_utils)[^/]*$`)}, {"PyTorch", regexp.MustCompile(`/libtorch[^/]*$`)},
	{"JAX", regexp.MustCompile(`/(?:jaxlib|jax_plugins|jax_cuda\w*)/`)}, {"CuPy", regexp.MustCompile(`/cupy(?:_backends)?/.*\.so$`)},
}

// Owner names the library that a kernel belongs to, or that compiled it. It is empty for the program's own.
func (o Origin) Owner(symbol string) string {
	files := []place{o.code}
	if o.code.path == "" { // code that is made or unpacked at run time belongs to whoever loaded or launched it
		files = []place{o.loader, o.launcher()}
	}
	for _, file := range files {
		if owner := ownerOf(file.path); owner != "" {
			return owner
		}
	}
	namespace, _, _ := strings.Cut(signature.Name(symbol), "::")
	return map[string]string{"cub": "CUB", "thrust": "Thrust", "cutlass": "CUTLASS"}[namespace]
}

// launcher is the first caller beyond the shared CUDA runtime.
func (o Origin) launcher() place {
	if i := slices.IndexFunc(o.callers, func(p place) bool { return !strings.HasPrefix(filepath.Base(p.path), "libcudart") }); i >= 0 {
		return o.callers[i]
	}
	return place{}
}

func ownerOf(path string) string {
	for _, owner := range owners {
		if owner.pattern.MatchString(path) {
			return owner.name
		}
	}
	return ""
}

// Site returns the file and line of the launch, as FILE:LINE. It is empty if the caller has no debug information,
// and for a graph, which is launched from elsewhere than where it is made.
func (o Origin) Site(symbol string) string {
	path := o.launcher().path
	if o.inGraph || ownerOf(path) != "" {
		return ""
	}
	return siteIn(path, o.callers, signature.Base(signature.Name(symbol)))
}

// generatedPattern matches the files between a <<< >>> and the driver: the toolkit's headers, and nvcc's stubs.
var generatedPattern = regexp.MustCompile(`\.stub\.c$|/cuda_runtime\.h$|/crt/\w+\.h$`)

// siteIn takes the innermost call that is neither generated nor in the host function that nvcc makes under the kernel's name.
func siteIn(path string, callers []place, kernel string) string {
	file, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }() // it was only read
	data, err := file.DWARF()
	if err != nil {
		return ""
	}
	for _, caller := range callers {
		i := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && caller.offset-p.Off < p.Filesz })
		if caller.path != path || i < 0 {
			continue
		}
		for _, f := range framesAt(data, caller.offset-file.Progs[i].Off+file.Progs[i].Vaddr) {
			if signature.Base(f.function) != kernel && !strings.Contains(f.function, "__device_stub_") && !generatedPattern.MatchString(f.file) {
				return fmt.Sprintf("%s:%d", f.file, f.line)
			}
		}
	}
	return ""
}

type frame struct {
	function, file string
	line           int
}

// framesAt returns the function at an address and those that it is inlined into, innermost first.
func framesAt(data *dwarf.Data, address uint64) (frames []frame) {
	reader := data.Reader()
	unit, err := reader.SeekPC(address)
	if err != nil {
		return nil
	}
	lines, err := data.LineReader(unit)
	if lines == nil || err != nil {
		return nil
	}
	// LineReader.SeekPC takes the sequences to be in the order of their addresses, and gcc puts main's last.
	var at, next dwarf.LineEntry
	for at.File == nil || at.EndSequence || address < at.Address || address >= next.Address {
		if at = next; lines.Next(&next) != nil {
			return nil
		}
	}
	folder, _ := unit.Val(dwarf.AttrCompDir).(string)
	for entry, err := reader.Next(); err == nil && entry != nil && entry.Tag != dwarf.TagCompileUnit; entry, err = reader.Next() {
		if entry.Tag != dwarf.TagSubprogram && entry.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, _ := data.Ranges(entry) // a declaration has none
		if !slices.ContainsFunc(ranges, func(r [2]uint64) bool { return address >= r[0] && address < r[1] }) {
			continue
		}
		file, _ := entry.Val(dwarf.AttrCallFile).(int64)
		line, _ := entry.Val(dwarf.AttrCallLine).(int64)
		if files := lines.Files(); len(frames) > 0 && int(file) < len(files) && files[file] != nil {
			frames[0].file, frames[0].line = plainfile.From(folder, files[file].Name), int(line)
		}
		frames = slices.Insert(frames, 0, frame{functionName(data, entry), plainfile.From(folder, at.File.Name), at.Line})
	}
	return frames
}

func functionName(data *dwarf.Data, entry *dwarf.Entry) string {
	for reader, hops := data.Reader(), 0; entry != nil && hops < 4; hops++ {
		if name, ok := entry.Val(dwarf.AttrName).(string); ok {
			return name
		}
		next, ok := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if !ok {
			next, _ = entry.Val(dwarf.AttrSpecification).(dwarf.Offset)
		}
		reader.Seek(next)
		entry, _ = reader.Next() // nil on an error
	}
	return ""
}
