package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (m machine) exec(program string, args ...string) outcome {
	m.t.Helper()
	cmd := m.command(program, args...)
	require.NoError(m.t, cmd.Start())
	return outcome{machine: m, cmd: cmd}.wait()
}

// withGo gives the toolchain its caches, and leaves out the flags of a make that runs the tests.
func (m machine) withGo() machine {
	m.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MAKE") })
	return m
}

func TestTheTarballRunsFromAnywhere(t *testing.T) {
	m := newMachine(t)
	m.withGo().exec("make", "-C", root, "dist", "SWEEP="+binary, "DIST="+m.path("é dist")).exits(0)
	m.exec("sh", "-ec", `mkdir "it's  here"; cd "é dist"; sha256sum -c SHA256SUMS; tar -xzf sweep-*.tar.gz -C ../it*`).exits(0)
	unpacked, err := filepath.Glob(m.path("it's  here", "sweep-*-linux-*"))
	require.NoError(t, err)
	require.Len(t, unpacked, 1)
	m.exec(unpacked[0]+"/bin/sweep", saxpy("--from 32 --to 1024 --step 64")...).exits(0)
	assert.Regexp(t, `^sweep version \S+\n$`, m.exec(unpacked[0]+"/bin/sweep", "--version").exits(0).stdout)
	assert.FileExists(t, unpacked[0]+"/docs/nightly.md")

	// make has put the preloaded library into the binary, so this needs no compiler.
	if os.Getenv("SWEEP") != "" {
		m.with("PATH=").exec(unpacked[0]+"/bin/sweep", list("profile -- /bin/true")...).exits(2, "launched no kernel")
	}

	m.write("suite.yaml", smallSuite)
	m.exec("make", "-f", unpacked[0]+"/share/sweep/nightly.mk", "nightly", "SUITE=suite.yaml").exits(0, "no baseline")
}

func TestUninstallUndoesInstall(t *testing.T) {
	m := newMachine(t).withGo()
	for _, step := range []struct {
		target string
		files  int
	}{{"install", 9}, {"uninstall", 0}} {
		m.exec("make", "-C", root, step.target, "SWEEP="+binary, "DESTDIR="+m.path("a b"), "PREFIX=/opt").exits(0)
		assert.Equal(t, step.files, strings.Count(m.exec("find", "a b/opt", "-type", "f").exits(0).stdout, "\n"))
	}
}

func TestABuildWithoutCgoReadsResults(t *testing.T) {
	// With a cold cache this takes every core for a while, so it comes before the test turns parallel.
	laptop, examples := filepath.Join(t.TempDir(), "sweep"), filepath.Join(root, "results", "examples")
	output, err := exec.Command("env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", laptop, ".").CombinedOutput()
	require.NoError(t, err, "%s", output)
	m := newMachine(t)
	m.exec(laptop, list("occupancy --gpu sm_90 --registers 40")...).exits(0)
	m.exec(laptop, "report", examples+"/saxpy", "--out", "redrawn").exits(0)
	m.exec(laptop, "compare", examples+"/hoard-before", examples+"/hoard-after", "--out", "compared").exits(4)
	m.exec(laptop, "accept", examples+"/saxpy", "pinned").exits(0)
	m.exec(laptop, "history", examples, "--out", "trends").exits(0)
	for _, command := range []string{"--kernel saxpy", "run suite.yaml", "devices", "init k.cu", "profile -- true"} {
		m.exec(laptop, list(command)...).exits(3, "CGO_ENABLED=0")
	}
	assert.Equal(t, m.do("run --help").stdout, m.exec(laptop, "run", "--help").stdout)
}

func TestCompletion(t *testing.T) {
	for shell, script := range map[string]string{
		"bash": `source <("$0" completion bash); COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _sweep; printf '%s\n' "${COMPREPLY[@]}"`,
		// zsh's own compgen leaves the narrowing to its editor.
		"zsh":  `source <("$0" completion zsh); line=(${=1}); f() { emulate -L ksh; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _sweep; }; f $line; [[ $_comps[sweep] == *_sweep* ]] && print -l -- ${(M)COMPREPLY:#$line[-1]*}`,
		"fish": `$argv[1] completion fish | source; complete -C $argv[2] | cut -f1`,
	} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(shell + " is not on PATH; .ci/run installs it")
			}
			m := newMachine(t, "HOME="+t.TempDir())
			for line, want := range map[string]string{
				"sweep hist": "history", "sweep --kernel move": "moveout", "sweep run suite.yaml --resu": "--resume",
				"sweep report out --format jun": "junit", "sweep completion z": "zsh", "sweep choose out --format hea": "header", "sweep --timing bat": "batch",
			} {
				assert.Equal(t, want+"\n", m.exec(shell, "-c", script, binary, line).exits(0).stdout, line)
			}
		})
	}
}

// go-nvml dies before main under -z now, which some toolchains default to, and its header makes a cold build warn.
func TestTheMakefileSuitsGoNVML(t *testing.T) {
	m := machine{t: t, dir: t.TempDir()}.withGo() // not in parallel, as above
	linker, err := exec.LookPath("ld")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(m.path("ld"), []byte("#!/bin/sh\nexec "+linker+` -z now "$@"`), 0o700))
	m = m.with("COMPILER_PATH="+m.dir, "CGO_CFLAGS=")
	build := func(flags ...string) outcome {
		o := m.exec("make", append([]string{"-C", root, "build", "BIN=" + m.dir}, flags...)...).exits(0)
		assert.NotContains(t, o.stderr, "deprecated") // Go repeats a cached package's warnings
		return m.exec(m.path("sweep"), "--version")
	}
	build().exits(0)
	build("LDFLAGS=-s").exits(127, "undefined symbol: nvml")
}
