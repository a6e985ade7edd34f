package compile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

type nvcc struct{ path, version string }

var (
	releasePattern = regexp.MustCompile(`release [\d.]+, V([\d.]+)`)
	// A virtual architecture leaves the rest of the work to the driver.
	virtualArchPattern = regexp.MustCompile(`(?:^|^--?(?:arch|gpu-architecture)=|\bcode=)compute_\w+$`)
	instancePattern    = regexp.MustCompile(`\bsweep_instance\s*=\s*(?:generic\()?([\w$]+)`)

	// These are for the lines of --dryrun.
	dryrunVariablePattern = regexp.MustCompile(`^#\$ (\w+)=(.*)`)
	tempFileNamePattern   = regexp.MustCompile(`tmpxft_\w+`)
)

func findNVCC(program string, toolkits []string) (backend, error) {
	path, err := exec.LookPath(program)
	for i := 0; err != nil && i < len(toolkits); i++ {
		path, err = exec.LookPath(filepath.Join(toolkits[i], "bin", program))
	}
	var output []byte
	if err == nil {
		output, err = exec.Command(path, "--version").Output()
	}
	if release := releasePattern.FindSubmatch(output); err == nil && release != nil {
		return nvcc{path, string(release[1])}, nil
	}
	return nil, fmt.Errorf("%w: %s is no nvcc that runs; give --compiler the path of one, or nvrtc", ErrToolkit, program)
}

func (n nvcc) name() string { return "nvcc " + n.version }

// identity goes by the steps that nvcc would take. They show what a wrapper, nvcc.profile, an options file and the environment add.
func (n nvcc) identity(ctx context.Context, options []string) (id toolchainIdentity, _ error) {
	w, err := n.newFolder(compileUnit{options: options}, "steps.cu")
	if err != nil {
		return id, err
	}
	defer w.Remove()
	log, err := w.runNVCC(ctx, options, "--dryrun", "-c")
	if err != nil && !errors.Is(err, errRejected) { // the compilation reports a bad option
		return id, err
	}
	parts, variables := []string{n.name()}, map[string]string{}
	for line := range strings.Lines(log) {
		if match := dryrunVariablePattern.FindStringSubmatch(line); match != nil {
			variables[match[1]] = strings.TrimSpace(match[2])
		} else {
			parts = append(parts, tempFileNamePattern.ReplaceAllString(line, ""))
		}
		if options, isPTXAS := strings.CutPrefix(line, "#$ ptxas "); isPTXAS {
			id.ptxasOptions = tempFileNamePattern.ReplaceAllString(options, "")
		}
	}
	// A toolkit may be replaced where it lies.
	for _, folder := range append(filepath.SplitList(variables["PATH"]), variables["CICC_PATH"], variables["NVVMIR_LIBRARY_DIR"]) {
		for _, name := range []string{"cicc", "ptxas", "libdevice.10.bc"} {
			parts = append(parts, fileStamp(filepath.Join(folder, name))...)
		}
	}
	id.digest = sha256Hex(fmt.Appendf(nil, "%q", parts))
	return id, nil
}

// fileStamp stands in for the content of a program that is too large to read each time. It is empty if there is none.
func fileStamp(path string) []string {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	return []string{fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())}
}

func (n nvcc) preprocess(ctx context.Context, u compileUnit) (filesRead, error) {
	began := time.Now()
	w, err := n.newFolder(u, "sweep.cu")
	if err != nil {
		return filesRead{}, err
	}
	defer w.Remove()
	// Into a file, nvcc would leave nothing of a source that has an error.
	var text strings.Builder
	w.stdout = &text
	if _, err := w.runNVCC(ctx, u.options, "-E"); err != nil && !errors.Is(err, errRejected) {
		return filesRead{}, err
	}
	return parseFilesRead(u, w.pathReplacer.Replace(text.String()), nil, began), nil
}

func (n nvcc) compile(ctx context.Context, u compileUnit) (made artifact, err error) {
	began := time.Now()
	w, err := n.newFolder(u, "sweep.cu")
	if err != nil {
		return made, err
	}
	defer w.Remove()
	ptx, cubin := filepath.Join(w.Path, "sweep.ptx"), filepath.Join(w.Path, "sweep.cubin")

	// The PTX and the preprocessor's output are among the files that nvcc keeps, which spares running it again.
	step := []string{"-cubin", "-o", cubin}
	virtual := slices.ContainsFunc(u.options, virtualArchPattern.MatchString)
	if virtual {
		step = []string{"-ptx", "-o", ptx}
	}
	log, err := w.runNVCC(ctx, u.options, append(step, "--keep", "--keep-dir", w.Path)...)
	preprocessed, _ := os.ReadFile(filepath.Join(w.Path, "sweep.cpp1.ii")) // with none, nothing is cached
	made.Read = parseFilesRead(u, w.pathReplacer.Replace(string(preprocessed)), nil, began)
	if target := u.archOptionToRaiseSharedLimit(log); errors.Is(err, errRejected) && target != "" {
		w.sourcePath = ptx
		if _, again := w.runNVCC(ctx, slices.Concat([]string{target}, u.options[1:]), step...); !errors.Is(again, errRejected) {
			made.Target, err = target, again
		}
	}
	if errors.Is(err, errRejected) {
		return made, u.rejectionError(log, "")
	} else if err != nil {
		return made, err
	}
	made.Redefined = redefinedMacrosIn(log)
	text, err := os.ReadFile(ptx)
	if match := instancePattern.FindSubmatch(text); match != nil {
		made.Instance = string(match[1])
	}
	if made.PTX = string(text); err == nil && !virtual {
		made.Cubin, err = os.ReadFile(cubin)
	}
	if err != nil {
		return made, fmt.Errorf("%s made no code; check the compiler options (%w)", n.name(), err)
	}
	return made, nil
}
