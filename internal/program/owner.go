package program

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program/callsite"
)

// Owner says whose kernel it is. Both are empty for one that the program wrote, and launches itself.
type Owner struct {
	Library    string // that wrote the kernel
	LaunchedBy string // the library that launches one of the program's own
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

// librariesBySymbol tells the kernels of a library that is linked statically, or that another library launches.
var librariesBySymbol = []struct {
	name    string
	pattern *regexp.Regexp // of the demangled name
}{
	{"PyTorch", regexp.MustCompile(`^triton_(?:poi|red|per|tem|for|spl)_`)},
	{"cuBLAS", regexp.MustCompile(`^(?:nvjet_|cublas|sm\d+_xmma_gemm_|(?:maxwell|volta|turing|ampere)_\w*gemm)`)},
	{"cuDNN", regexp.MustCompile(`^cudnn`)}, {"cuSPARSE", regexp.MustCompile(`^cusparse`)}, {"CUTLASS", regexp.MustCompile(`^cutlass(?:::|3x_|_\d)`)},
}

var (
	templateLibraries    = map[string]string{"cub": "CUB", "thrust": "Thrust", "Kokkos": "Kokkos", "RAJA": "RAJA"}
	qualifiedNamePattern = regexp.MustCompile(`(?:^|[^\w:])([A-Za-z_]\w*)`)
	// notTheProgramsPattern matches what a library's template can be given with no code of the program's in it.
	notTheProgramsPattern = regexp.MustCompile(`^(?:cub|thrust|Kokkos|RAJA|camp|cuda|std|__\w+|const|volatile|signed|unsigned|void|bool|true|false|` +
		`(?:u?(?:char|short|int|long|longlong)|float|double)[1-4]?)$`)
)

// Owner goes by the kernel's name, and by who launches it.
func (g *LaunchGroup) Owner() Owner {
	name, launcher := signature.DemangledName(g.Symbol), knownLibraryOf(launchingModule(g.Callers[0].Stack))
	namespace, _, _ := strings.Cut(name, "::")
	template := templateLibraries[namespace]
	if strings.HasPrefix(name, "nccl") { // whoever has linked it, it waits for other GPUs
		return Owner{Library: "NCCL"}
	}
	// These two compile their users' kernels. CuPy starts the names of its own with its name.
	if launcher != "" && launcher != "Triton" && (launcher != "CuPy" || template != "" || strings.HasPrefix(name, "cupy")) {
		return Owner{Library: launcher}
	}
	for _, library := range librariesBySymbol {
		if library.pattern.MatchString(name) {
			return Owner{Library: library.name}
		}
	}
	isTheProgramsCode := func(match []string) bool { return !notTheProgramsPattern.MatchString(match[1]) }
	if template != "" && !slices.ContainsFunc(qualifiedNamePattern.FindAllStringSubmatch(name, -1), isTheProgramsCode) {
		return Owner{Library: template}
	}
	return Owner{LaunchedBy: cmp.Or(launcher, template)}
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
