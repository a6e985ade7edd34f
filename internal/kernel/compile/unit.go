package compile

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
)

// compileUnit is one compilation. The compiler gets a few lines that include the user's file, which itself is never changed.
// That also keeps paths and defines off nvcc's command line, which it hands to a shell.
type compileUnit struct {
	source           workload.Source
	wrapperText      string
	templateInstance string // a template to instantiate, if not empty
	includeDirs      []string
	options          []string
	arch             int        // the GPU's; 0 if the user's options name one, and otherwise the first option names it
	isTuning         bool       // see ForTuning
	mainFile         sourceFile // the source as it was before the compiler ran
}

var (
	macroNamePattern   = regexp.MustCompile(`^[A-Za-z_]\w*(?:\([\w\s,.]*\))?$`)
	archOptionPattern  = regexp.MustCompile(`^--?(?:arch|gpu-architecture|gencode|generate-code)\b`)
	unknownArchPattern = regexp.MustCompile(`(?i)unsupported gpu architecture|not defined for option 'gpu-architecture'|invalid value for --gpu-architecture`)
)

func newUnit(source workload.Source, arch int) (compileUnit, error) {
	u := compileUnit{source: source, options: source.Options}
	if !slices.ContainsFunc(u.options, archOptionPattern.MatchString) {
		u.arch = arch
		u.options = append([]string{fmt.Sprintf("-arch=sm_%d", arch)}, u.options...)
	}
	for _, folder := range source.Include {
		absolute, err := filepath.Abs(folder)
		if info, _ := os.Stat(absolute); err != nil || info == nil || !info.IsDir() {
			return u, fmt.Errorf("the include folder %s does not exist; check its path", folder)
		}
		u.includeDirs = append(u.includeDirs, absolute)
	}
	var again string
	for i, define := range source.Defines {
		name, value := workload.SplitDefine(define)
		if !macroNamePattern.MatchString(name) || strings.ContainsAny(value, "\r\n") || strings.HasSuffix(value, `\`) {
			return u, fmt.Errorf("cannot define %q; write NAME or NAME=VALUE, on one line", define)
		}
		if workload.IsConstexpr(source, define) {
			u.wrapperText += fmt.Sprintf("constexpr int %s = %s;\n", name, value)
			continue
		}
		u.wrapperText += fmt.Sprintf("#undef %s\n#define %s %s\n", defineName(define), name, value)
		if !slices.ContainsFunc(source.Defines[i+1:], func(later string) bool { return defineName(later) == defineName(define) }) {
			again += fmt.Sprintf("#line 1 %q\n#define %s %s\n", repeatedDefinesFile, name, value)
		}
	}
	path, err := filepath.Abs(source.Path)
	if err != nil {
		return u, err
	}
	if strings.ContainsAny(path, "\"\r\n") {
		return u, fmt.Errorf("a compiler cannot include %q, whose path has a quotation mark or a line break; rename it", path)
	}
	u.wrapperText += "#include \"" + path + "\"\n" + again
	u.mainFile, err = readFile(path, limit.SourceBytes)
	return u, err
}

// key covers all that sweep hands to the compiler.
func (u compileUnit) key() string {
	return sha256Hex(fmt.Appendf(nil, "%q %q %q %q %t %s", u.wrapperText, u.templateInstance, u.includeDirs, u.options, u.isTuning, u.mainFile.SHA256))
}

// isTemplateInstance is false for a name with parameters, which picks one of the overloads that the file has already.
func isTemplateInstance(entry string) bool { return strings.HasSuffix(strings.TrimSpace(entry), ">") }

// addSignatureProbe makes the instance a kernel whose symbol has a function's type mangled into it.
func (u *compileUnit) addSignatureProbe(entry string) {
	u.wrapperText += "template <class F> __global__ void sweep_signature() {}\n"
	u.templateInstance = "sweep_signature<decltype(" + entry + ")>"
}

// rejectionError adds the likely next step to a compiler's log.
func (u compileUnit) rejectionError(log, hint string) error {
	if u.arch != 0 && unknownArchPattern.MatchString(log) {
		fix := "Install a newer toolkit, or leave the rest to the driver with --compiler-option=-arch=compute_80"
		if u.arch < 75 {
			fix = "CUDA 13 has dropped it, so install a CUDA 12 toolkit"
		}
		return fmt.Errorf("%w: the compiler does not know this GPU, sm_%d. %s", ErrToolkit, u.arch, fix)
	}
	switch {
	case hint != "":
	case strings.Contains(log, "No such file") || strings.Contains(log, "open source file"):
		hint = "Name the header's folder with --include, or under `include` in a spec."
	case u.templateInstance != "" && (strings.Contains(log, "entry(1)") || strings.Contains(log, "__nv_name_map")):
		hint = "Give the entry with its namespace and all its template arguments, as in 'ns::reduce<float, 256>'."
	case slices.ContainsFunc(u.options, func(option string) bool { return strings.Contains(option, " -") }):
		hint = "Give each compiler option by itself: repeat the flag, or write a list in the spec."
	case strings.Contains(log, "is undefined"):
		hint = "A macro is set with --define NAME=VALUE; --define NAME=block gives it each block size."
	}
	return &Error{Path: u.source.Path, Log: dropRedefinitionWarnings(log), Hint: hint}
}
