package compile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/plainfile"
)

// unit is one compilation. The compiler gets a few lines that include the user's file, which itself is never changed.
// That also keeps paths and defines off nvcc's command line, which it hands to a shell.
type unit struct {
	source   workload.Source
	text     string
	instance string // a template to instantiate, if not empty
	include  []string
	options  []string
	arch     int  // the GPU's; 0 if the user's options name one, and otherwise the first option names it
	tuned    bool // see ForTuning

	files     []file // the source, and the headers that it reaches outside the toolkit's and the system's folders
	cacheable bool   // files is all of them
}

type file struct {
	path    string
	content []byte
}

var (
	definePattern      = regexp.MustCompile(`^[A-Za-z_]\w*(?:\([\w\s,.]*\))?$`)
	archPattern        = regexp.MustCompile(`^--?(?:arch|gpu-architecture|gencode|generate-code)\b`)
	includePattern     = regexp.MustCompile(`#[ \t]*include(?:_next)?\b[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>|\S)`)
	unknownArchPattern = regexp.MustCompile(`(?i)unsupported gpu architecture|not defined for option 'gpu-architecture'|invalid value for --gpu-architecture`)
	// These can bring in files that the scan for headers does not see.
	hiddenFilesPattern = regexp.MustCompile(`(?:^|[\s,=])--?(?:I|isystem|iquote|include|pre-include|system-include|optf|options-file)`)
)

func newUnit(source workload.Source, arch int) (unit, error) {
	u := unit{source: source, options: source.Options}
	if !slices.ContainsFunc(u.options, archPattern.MatchString) {
		u.arch = arch
		u.options = append([]string{fmt.Sprintf("-arch=sm_%d", arch)}, u.options...)
	}
	for _, folder := range source.Include {
		absolute, err := filepath.Abs(folder)
		if info, _ := os.Stat(absolute); err != nil || info == nil || !info.IsDir() {
			return u, fmt.Errorf("the include folder %s does not exist; check its path", folder)
		}
		u.include = append(u.include, absolute)
	}
	var again string
	for i, define := range source.Defines {
		name, value, hasValue := strings.Cut(define, "=")
		if !definePattern.MatchString(name) || strings.ContainsAny(value, "\r\n") || strings.HasSuffix(value, `\`) {
			return u, fmt.Errorf("cannot define %q; write NAME or NAME=VALUE, on one line", define)
		}
		if !hasValue {
			value = "1"
		}
		if workload.IsConstexpr(source, define) {
			u.text += fmt.Sprintf("constexpr int %s = %s;\n", name, value)
			continue
		}
		u.text += fmt.Sprintf("#undef %s\n#define %s %s\n", defineName(define), name, value)
		if !slices.ContainsFunc(source.Defines[i+1:], func(later string) bool { return defineName(later) == defineName(define) }) {
			again += fmt.Sprintf("#line 1 %q\n#define %s %s\n", definedAgain, name, value)
		}
	}
	path, err := filepath.Abs(source.Path)
	if err != nil {
		return u, err
	}
	if strings.ContainsAny(path, "\"\r\n") {
		return u, fmt.Errorf("a compiler cannot include %q, whose path has a quotation mark or a line break; rename it", path)
	}
	u.text += "#include \"" + path + "\"\n" + again
	u.cacheable = !hiddenFilesPattern.MatchString(strings.Join(slices.Concat(u.options, environment()), " "))
	if err := u.scan(path); err != nil {
		return u, err
	}
	if plainfile.UTF16(u.files[0].content) {
		return u, errors.New(inUTF16(source.Path))
	}
	return u, nil
}

func inUTF16(path string) string {
	return path + ": line 1: it is saved as UTF-16, which compilers do not read; save it as UTF-8, or convert it with iconv -f UTF-16 -t UTF-8"
}

// environment is what changes a compilation from outside.
func environment() (values []string) {
	for _, name := range []string{"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"} {
		values = append(values, os.Getenv(name))
	}
	return values
}

// scan follows every #include, whatever its #if, to every place where it might be found. Too many files only cost a compilation.
func (u *unit) scan(path string) error {
	content, err := plainfile.Read(path, limit.SourceBytes)
	if err != nil {
		return err
	}
	u.files = append(u.files, file{path, content})
	for _, match := range includePattern.FindAllSubmatch(content, -1) {
		name := string(match[1]) + string(match[2])
		u.cacheable = u.cacheable && name != "" // a macro names the file
		folders := slices.Concat([]string{filepath.Dir(path)}, u.include, filepath.SplitList(os.Getenv("CPATH")), filepath.SplitList(os.Getenv("CPLUS_INCLUDE_PATH")))
		if filepath.IsAbs(name) {
			folders = []string{"/"}
		}
		for _, folder := range folders {
			// As for the compiler, a folder's links are resolved before .. is, and a header that is a link stays in its folder.
			within, base := filepath.Split(folder + "/" + name)
			within, err := filepath.EvalSymlinks(within)
			header := filepath.Join(within, base)
			if err != nil || slices.ContainsFunc(u.files, func(f file) bool { return f.path == header }) {
				continue
			}
			// The compiler will say so if it needs one that cannot be read. It may well read one that is too large to hash.
			if _, err := plainfile.Stat(header); err == nil && u.scan(header) != nil {
				u.cacheable = false
			}
		}
	}
	return nil
}

// unchanged is false if a file was edited while the compiler ran.
func (u unit) unchanged() bool {
	return !slices.ContainsFunc(u.files, func(f file) bool {
		now, err := plainfile.Read(f.path, limit.SourceBytes)
		return err != nil || !bytes.Equal(now, f.content)
	})
}

// SourceDigest changes with the content of any file that the code was made from, even where an #if left that out.
func (c *Code) SourceDigest() string {
	if c.unit == nil {
		return c.SHA256()
	}
	hash := sha256.New()
	for _, f := range c.unit.files {
		_, _ = fmt.Fprintf(hash, "%x", sha256.Sum256(f.content))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (u unit) digest(compiler string) string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %q %q %q %q %q", compiler, u.text, u.instance, u.include, u.options, environment())
	if u.tuned {
		_, _ = fmt.Fprint(hash, "tuned")
	}
	for _, f := range u.files {
		_, _ = fmt.Fprintf(hash, "%q %x", f.path, sha256.Sum256(f.content))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (u unit) declarations() (found []signature.Declaration) {
	for _, f := range u.files {
		found = append(found, signature.Declarations(plainfile.Text(f.content))...)
	}
	return found
}

// isInstance is false for a name with parameters, which picks one of the overloads that the file has already.
func isInstance(entry string) bool { return strings.HasSuffix(strings.TrimSpace(entry), ">") }

// addSignature makes the instance a kernel whose symbol has a function's type mangled into it.
func (u *unit) addSignature(entry string) {
	u.text += "template <class F> __global__ void sweep_signature() {}\n"
	u.instance = "sweep_signature<decltype(" + entry + ")>"
}

// rejected adds the likely next step to a compiler's log.
func (u unit) rejected(log, hint string) error {
	if u.arch != 0 && unknownArchPattern.MatchString(log) {
		fix := "Install a newer toolkit, or leave the rest to the driver with --compiler-option=-arch=compute_80"
		if u.arch < 75 {
			fix = "CUDA 13 has dropped it, so install a CUDA 12 toolkit"
		}
		return fmt.Errorf("%w: the compiler does not know this GPU, sm_%d. %s", ErrToolkit, u.arch, fix)
	}
	switch wide := slices.IndexFunc(u.files, func(f file) bool { return plainfile.UTF16(f.content) }); {
	case wide >= 0:
		hint = inUTF16(u.files[wide].path)
	case hint != "":
	case strings.Contains(log, "No such file") || strings.Contains(log, "open source file"):
		hint = "Name the header's folder with --include, or under `include` in a spec."
	case u.instance != "" && (strings.Contains(log, "entry(1)") || strings.Contains(log, "__nv_name_map")):
		hint = "Give the entry with its namespace and all its template arguments, as in 'ns::reduce<float, 256>'."
	case slices.ContainsFunc(u.options, func(option string) bool { return strings.Contains(option, " -") }):
		hint = "Give each compiler option by itself: repeat the flag, or write a list in the spec."
	case strings.Contains(log, "is undefined"):
		hint = "A macro is set with --define NAME=VALUE; --define NAME=block gives it each block size."
	}
	return &Error{Path: u.source.Path, Log: withoutRedefined(log), Hint: hint}
}
