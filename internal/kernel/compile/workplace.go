package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/blocksweep/blocksweep/internal/scratch"
)

// nvccFolder is a folder that is set up for running nvcc on one file.
type nvccFolder struct {
	*scratch.Folder
	nvcc           nvcc
	sourcePath     string
	includeOptions []string          // as options
	pathReplacer   *strings.Replacer // turns the folder's paths into the user's
	stdout         io.Writer         // nil to make it part of the log
}

var errRejected = errors.New("nvcc has rejected the source or the options")

var (
	toolkitFailurePattern = regexp.MustCompile(`(?i)host compiler|unsupported gnu version|cicc.*not found|ptxas.*not found`)
	machineFailurePattern = regexp.MustCompile(`(?i)^(?:Killed|Terminated)\b|died due to signal (?:1|2|3|9|15|24|25)\b|(?:killed|terminated) signal|` +
		`no space left|quota exceeded|file size limit exceeded|file too large|input/output error|stale file handle|too many open files|` +
		`cannot allocate memory|out of memory|memory allocation failure|instance of 'std::bad_alloc|cannot fork|temporarily unavailable|error while writing`)
	// A line that is indented, or gives one of these, has the user's own words.
	quotesUserSourcePattern = regexp.MustCompile(`^\s|static.assert|#error|#warning|#pragma|\bwarning\b|\bnote:`)
)

func showsMachineFailure(log string) bool {
	return slices.ContainsFunc(strings.Split(log, "\n"), func(line string) bool {
		return machineFailurePattern.MatchString(line) && !quotesUserSourcePattern.MatchString(line)
	})
}

// wasKilled is also true of a script whose command was. A crash is the source's doing, as it would come again.
func wasKilled(exit *exec.ExitError) bool {
	stoppers := []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGKILL, syscall.SIGTERM, syscall.SIGXCPU, syscall.SIGXFSZ}
	return !exit.Exited() || slices.Contains(stoppers, syscall.Signal(exit.ExitCode()-128))
}

func (n nvcc) newFolder(u compileUnit, name string) (*nvccFolder, error) {
	if i := slices.IndexFunc(u.options, func(option string) bool { return strings.ContainsAny(option, "$`\"'\\;&|<>()\n") }); i >= 0 {
		return nil, fmt.Errorf("nvcc would hand the option %q to a shell; use --define or --include for such text", u.options[i])
	}
	folder, err := scratch.New()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errTransient, err)
	}
	w := &nvccFolder{Folder: folder, nvcc: n, sourcePath: filepath.Join(folder.Path, name)}
	if u.templateInstance != "" { // taking its address instantiates it, and shows its symbol in the PTX
		u.wrapperText += "#line 1 \"entry\"\n__device__ void *sweep_instance = (void *)&" + u.templateInstance + ";\n"
	}
	err = os.WriteFile(w.sourcePath, []byte(u.wrapperText), 0o600)
	var names []string
	for i, included := range u.includeDirs {
		link := filepath.Join(folder.Path, fmt.Sprintf("include%d_", i))
		err, w.includeOptions, names = errors.Join(err, os.Symlink(included, link)), append(w.includeOptions, "-I", link), append(names, link, included)
	}
	if err != nil {
		folder.Remove()
		return nil, fmt.Errorf("%w: %w; set TMPDIR to a folder with room", errTransient, err)
	}
	w.pathReplacer = strings.NewReplacer(append(names, "In file included from "+w.sourcePath+":1:\n", "", filepath.Join(folder.Path, "sweep.cu"), "sweep", folder.Path+"/", "")...)
	return w, nil
}

// runNVCC tells a failure of the machine from errRejected.
func (w *nvccFolder) runNVCC(ctx context.Context, options []string, step ...string) (log string, err error) {
	var output strings.Builder
	cmd := w.Command(ctx, w.nvcc.path, slices.Concat(options, step, []string{w.sourcePath}, w.includeOptions)...)
	cmd.Stdout, cmd.Stderr = cmp.Or(w.stdout, io.Writer(&output)), &output
	err = <-runAtContextPriority(ctx, cmd.Run)
	log = w.pathReplacer.Replace(output.String())
	if err == nil || ctx.Err() != nil {
		return log, ctx.Err()
	}
	if full := w.CheckFreeSpace(); full != nil {
		return log, fmt.Errorf("%w: %w", errTransient, full)
	}
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case !ran || wasKilled(exit) || showsMachineFailure(log):
		return log, fmt.Errorf("%w: %s was stopped (%w)\n%sCheck this machine's free memory, and the room in TMPDIR", errTransient, w.nvcc.name(), err, log)
	case toolkitFailurePattern.MatchString(log) || strings.TrimSpace(log) == "":
		return log, fmt.Errorf("%w: %s (%w)\n%sIt needs a host compiler that it supports; install one, or name another nvcc with --compiler", ErrToolkit, w.nvcc.name(), err, log)
	}
	return log, errRejected
}
