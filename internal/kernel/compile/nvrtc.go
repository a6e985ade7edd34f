package compile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/cgo/nvrtc"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/scratch"
)

type nvrtcCompiler struct {
	library            *nvrtc.Library
	toolkitIncludeDirs []string // the toolkit's
}

var hostCodePattern = regexp.MustCompile(`host functions are not allowed|"main"|open source file "(?:std\w+\.h|math\.h|assert\.h|string\.h|\w+)"`)

func findNVRTC(toolkits []string) (backend, error) {
	var folders []string
	for _, root := range toolkits {
		folders = append(folders, filepath.Join(root, "lib64"), filepath.Join(root, "lib"))
	}
	library, err := nvrtc.Open(folders)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; put the toolkit in CUDA_HOME, or the library's folder in LD_LIBRARY_PATH", ErrToolkit, err)
	}
	r := nvrtcCompiler{library: library}
	path, _ := filepath.EvalSymlinks(library.Path)
	for _, root := range append([]string{filepath.Dir(filepath.Dir(path))}, toolkits...) {
		include := filepath.Join(root, "include")
		if _, err := os.Stat(filepath.Join(include, "cuda_fp16.h")); err == nil {
			r.toolkitIncludeDirs = []string{include, filepath.Join(include, "cccl")}
			break
		}
	}
	return r, nil
}

func (r nvrtcCompiler) name() string {
	return fmt.Sprintf("NVRTC %d.%d", r.library.Major, r.library.Minor)
}

func (r nvrtcCompiler) identity(context.Context, []string) (toolchainIdentity, error) {
	return toolchainIdentity{digest: fmt.Sprint(r.name(), fileStamp(r.library.Path), r.toolkitIncludeDirs)}, nil
}

// preprocess hands options to NVRTC's front end that its manual does not list. If they give no output, nothing is cached.
func (r nvrtcCompiler) preprocess(ctx context.Context, u compileUnit) (filesRead, error) {
	began := time.Now()
	// NVRTC reads no file by itself, and this pass would add half to the time of a small kernel.
	if all := fmt.Sprint(u.source.Defines, u.options) + string(u.mainFile.Content); !strings.Contains(all, "include") && !strings.Contains(all, "embed") {
		return parseFilesRead(u, u.wrapperText, nil, began), nil
	}
	folder, err := scratch.New()
	if err != nil {
		return filesRead{}, fmt.Errorf("%w: %w", errTransient, err)
	}
	defer folder.Remove()
	path := filepath.Join(folder.Path, "sweep.ii")
	_, _ = r.run(ctx, u, "-Xcudafe=--preprocess", "-Xcudafe=--output="+path) // it fails even if all is well, since it makes no code
	if err := folder.CheckFreeSpace(); err != nil {
		return filesRead{}, fmt.Errorf("%w: %w", errTransient, err)
	}
	toolkitFolders := lists.Map(r.toolkitIncludeDirs, func(include string) string { return include + "/" })
	preprocessed, _ := os.ReadFile(path)
	return parseFilesRead(u, string(preprocessed), toolkitFolders, began), ctx.Err()
}

func (r nvrtcCompiler) compile(ctx context.Context, u compileUnit) (artifact, error) {
	began := time.Now()
	read, err := r.preprocess(ctx, u)
	if err != nil {
		return artifact{}, err
	}
	output, err := r.run(ctx, u)
	rejected := errors.Is(err, nvrtc.ErrRejected)
	switch untidy := slices.IndexFunc(read.Own[1:], sourceFile.hasBOMOrBareCR); {
	case ctx.Err() != nil:
		return artifact{}, ctx.Err()
	case rejected && showsMachineFailure(output.Log):
		return artifact{}, fmt.Errorf("%w: %s", errTransient, output.Log)
	case rejected && untidy >= 0:
		hint := read.Own[1+untidy].Path + ": line 1: NVRTC takes no header with a byte-order mark or bare CRs; save it as plain UTF-8, or use nvcc."
		return artifact{}, u.rejectionError(output.Log, hint)
	case rejected && hostCodePattern.MatchString(output.Log):
		return artifact{}, u.rejectionError(output.Log, "NVRTC takes no host code and no system headers. Install nvcc, or put those under #ifndef __CUDACC_RTC__.")
	case rejected:
		return artifact{}, u.rejectionError(output.Log, "")
	case err != nil:
		return artifact{}, fmt.Errorf("%w: %w\n%s\nCheck that libnvrtc-builtins.so is beside %s, in LD_LIBRARY_PATH", ErrToolkit, err, output.Log, r.library.Path)
	}
	if slices.ContainsFunc(read.Own, func(f sourceFile) bool { return plainfile.ChangedSince(f.Path, began) }) {
		read.Text = ""
	}
	return artifact{PTX: output.PTX, Cubin: output.Cubin, Instance: output.Symbol, Redefined: redefinedMacrosIn(output.Log), Read: read}, nil
}

func (r nvrtcCompiler) run(ctx context.Context, u compileUnit, more ...string) (nvrtc.Output, error) {
	options := slices.Concat(u.options, more)
	// From 12.9 on, NVRTC would start the driver for a cache of its own, in this process and with no deadline.
	if r.library.Major*100+r.library.Minor >= 1209 {
		options = append(options, "--no-cache")
	}
	for _, folder := range slices.Concat(u.includeDirs, r.toolkitIncludeDirs) {
		options = append(options, "-I"+folder)
	}
	// The source goes by its full path. A header does not, so a clean copy could take another's place.
	cleaned := map[string]string{}
	if u.mainFile.hasBOMOrBareCR() && !slices.Contains(u.mainFile.Content, 0) { // the copy is a C string, which a zero byte would cut short
		cleaned[u.mainFile.Path] = u.mainFile.cleanedForNVRTC()
	}
	var output nvrtc.Output
	done := runAtContextPriority(ctx, func() (err error) {
		output, err = r.library.Compile(nvrtc.Input{Source: u.wrapperText, Name: "sweep", Kernel: u.templateInstance, Headers: cleaned, Options: options})
		return err
	})
	select {
	case <-ctx.Done(): // NVRTC cannot be stopped, only left behind
		return nvrtc.Output{}, ctx.Err()
	case err := <-done:
		return output, err
	}
}

// hasBOMOrBareCR is true of what nvcc takes and NVRTC does not: a byte-order mark, or lines that end in a bare CR.
func (f sourceFile) hasBOMOrBareCR() bool {
	return f.cleanedForNVRTC() != strings.ReplaceAll(string(f.Content), "\r\n", "\n")
}

func (f sourceFile) cleanedForNVRTC() string {
	return plainfile.UnixLineEnds(strings.TrimPrefix(string(f.Content), "\ufeff"))
}
