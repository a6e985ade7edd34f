package program

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program/callsite"
)

// mapping is a line of /proc/PID/maps.
type mapping struct {
	capture.Span
	path string
}

func (p *Paused) mappings() (all []mapping, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.pid))
	for line := range strings.Lines(string(text)) {
		var m mapping
		if _, err := fmt.Sscanf(line, "%x-%x", &m.Start, &m.End); err != nil {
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

// Origin is where a kernel's code came from, in terms that outlast the process.
type Origin struct {
	// These are files: the one that holds the code, and the one that loaded it. They are empty for other memory.
	codeFile, loaderFile string
	stack                []callsite.Address // of a launch
}

// Origin takes the stack of one of the kernel's launches.
func (p *Paused) Origin(stack []callsite.Address) Origin {
	all, _ := p.mappings() // with none, nothing is said of the origin
	find := func(address uint64) string {
		return lists.Find(all, func(m mapping) bool { return address >= m.Start && address < m.End }).path
	}
	return Origin{codeFile: find(p.description.CodeAddress), loaderFile: find(p.description.LoaderAddress), stack: stack}
}

var knownLibraries = []struct {
	name    string
	pattern *regexp.Regexp // of a file's path
}{
	{"cuBLAS", regexp.MustCompile(`/libcublas[^/]*$`)}, {"cuDNN", regexp.MustCompile(`/libcudnn[^/]*$`)}, {"cuFFT", regexp.MustCompile(`/libcufft[^/]*$`)},
	{"cuSPARSE", regexp.MustCompile(`/libcusparse[^/]*$`)}, {"cuSOLVER", regexp.MustCompile(`/libcusolver[^/]*$`)},
	{"cuRAND", regexp.MustCompile(`/libcurand[^/]*$`)}, {"NCCL", regexp.MustCompile(`/libnccl[^/]*$`)},
	{"Triton", regexp.MustCompile(`/(?:__triton_launcher|cuda_utils)[^/]*$`)}, {"PyTorch", regexp.MustCompile(`/libtorch[^/]*$`)},
	{"JAX", regexp.MustCompile(`/(?:jaxlib|jax_plugins|jax_cuda\w*)/`)}, {"CuPy", regexp.MustCompile(`/cupy(?:_backends)?/.*\.so$`)},
}

// OwningLibrary names the library that a kernel belongs to, or that compiled it. It is empty for the program's own.
func (o Origin) OwningLibrary(symbol string) string {
	files := []string{o.codeFile}
	if o.codeFile == "" { // code that is made or unpacked at run time belongs to whoever loaded or launched it
		files = []string{o.loaderFile, launchingModule(o.stack)}
	}
	for _, file := range files {
		if owner := knownLibraryOf(file); owner != "" {
			return owner
		}
	}
	namespace, _, _ := strings.Cut(signature.DemangledName(symbol), "::")
	return map[string]string{"cub": "CUB", "thrust": "Thrust", "cutlass": "CUTLASS", "Kokkos": "Kokkos"}[namespace]
}

// launchingModule is the first caller beyond the shared CUDA runtime.
func launchingModule(stack []callsite.Address) string {
	return lists.Find(stack, func(call callsite.Address) bool { return !strings.HasPrefix(filepath.Base(call.Module), "libcudart") }).Module
}

// IsFromKnownLibrary reports whether a known library makes the launch, so that no line of the user's does.
func (c *Caller) IsFromKnownLibrary() bool {
	return knownLibraryOf(launchingModule(c.Stack)) != ""
}

func knownLibraryOf(path string) string {
	for _, owner := range knownLibraries {
		if owner.pattern.MatchString(path) {
			return owner.name
		}
	}
	return ""
}
