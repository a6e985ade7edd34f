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
	"syscall"
)

type nvcc struct{ path, version string }

var (
	releasePattern = regexp.MustCompile(`release [\d.]+, V([\d.]+)`)
	// A virtual architecture leaves the rest of the work to the driver.
	virtualPattern  = regexp.MustCompile(`(?:^|^--?(?:arch|gpu-architecture)=|\bcode=)compute_\w+$`)
	instancePattern = regexp.MustCompile(`\bsweep_instance\s*=\s*(?:generic\()?([\w$]+)`)
	toolkitPattern  = regexp.MustCompile(`(?i)host compiler|unsupported gnu version|cicc.*not found|ptxas.*not found`)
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

func (n nvcc) name() string     { return "nvcc " + n.version }
func (n nvcc) identity() string { return n.name() + " " + n.path }

func (n nvcc) compile(ctx context.Context, u unit) (made artifact, err error) {
	if i := slices.IndexFunc(u.options, func(option string) bool { return strings.ContainsAny(option, "$`\"'\\;&|<>()\n") }); i >= 0 {
		return made, fmt.Errorf("nvcc would hand the option %q to a shell; use --define or --include for such text", u.options[i])
	}
	dir, err := os.MkdirTemp("", "sweep")
	if err != nil {
		return made, fmt.Errorf("%w: %w; set TMPDIR to a folder that can be written", ErrToolkit, err)
	}
	defer func() { _ = os.RemoveAll(dir) }() // a leftover is no reason to fail
	source, ptx, cubin := filepath.Join(dir, "sweep.cu"), filepath.Join(dir, "sweep.ptx"), filepath.Join(dir, "sweep.cubin")

	// The PTX is among the files that nvcc keeps, which spares running it twice.
	step, realPaths := []string{"-cubin", "-o", cubin, "--keep", "--keep-dir", dir, source}, []string{}
	virtual := slices.ContainsFunc(u.options, virtualPattern.MatchString)
	if virtual {
		step = []string{"-ptx", "-o", ptx, source}
	}
	if u.instance != "" { // taking its address instantiates it, and shows its symbol in the PTX
		u.text += "#line 1 \"entry\"\n__device__ void *sweep_instance = (void *)&" + u.instance + ";\n"
	}
	err = os.WriteFile(source, []byte(u.text), 0o600)
	for i, folder := range u.include {
		link := filepath.Join(dir, fmt.Sprintf("include%d_", i))
		err, step, realPaths = errors.Join(err, os.Symlink(folder, link)), append(step, "-I", link), append(realPaths, link, folder)
	}
	if err != nil {
		return made, fmt.Errorf("%w: %w", ErrToolkit, err)
	}
	output, err := n.run(ctx, dir, slices.Concat(u.options, step))
	if target := u.ownTarget(output); err != nil && target != "" {
		if _, again := n.run(ctx, dir, slices.Concat([]string{target}, u.options[1:], []string{"-cubin", "-o", cubin, ptx})); again == nil {
			made.Target, err = target, nil
		}
	}
	switch log := strings.NewReplacer(append(realPaths, "In file included from "+source+":1:\n", "", source, "sweep", dir+"/", "")...).Replace(string(output)); {
	case ctx.Err() != nil:
		return made, ctx.Err()
	case err != nil && (toolkitPattern.MatchString(log) || strings.TrimSpace(log) == ""):
		return made, fmt.Errorf("%w: %s (%w)\n%sIt needs a host compiler that it supports; install one, or name another nvcc with --compiler", ErrToolkit, n.name(), err, log)
	case err != nil:
		return made, u.rejected(log, "")
	}
	made.Redefined = redefinedIn(string(output))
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

// run gives nvcc a process group, so that an interrupt ends the programs that it starts too.
func (n nvcc) run(ctx context.Context, dir string, arguments []string) (output []byte, err error) {
	cmd := exec.CommandContext(ctx, n.path, arguments...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "TMPDIR="+dir), &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err = <-onOwnThread(ctx, func() (err error) {
		output, err = cmd.CombinedOutput()
		return err
	})
	return output, err
}
