package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/cmdline"
	"github.com/blocksweep/blocksweep/internal/testkit/manual"
)

// Stand-ins for what CI lacks. sweep's runs a suite as written until the GPU is missed, and then a small one, so that later commands have results.
var shims = map[string]string{
	"sweep": `"$REAL" "$@" 2>"$0.$$"; code=$?
if [ "$1" != run ] || ! grep -q '^sweep: no GPU found' "$0.$$"; then cat "$0.$$" >&2; exit $code; fi
for arg; do shift; case $arg in *.yaml) arg=$SMALL ;; esac; set -- "$@" "$arg"; done
LD_LIBRARY_PATH=$STANDIN exec "$REAL" "$@"`,
	"docker": `if [ "$1" = build ]; then grep -q "^ARG ${5%%=*}" "$3"; exit; fi
while [ "$1" != sweep ]; do shift; done; exec "$@"`,
	"sbatch": `if [ "$2" = --wrap ]; then exec sh -c "$3"; fi
n=${2##*-}; shift 2; for i in $(seq "$n"); do
SLURM_ARRAY_TASK_ID=$i SLURM_ARRAY_TASK_MIN=1 SLURM_ARRAY_TASK_MAX=$n SLURM_ARRAY_TASK_COUNT=$n bash "$@" >&2 || exit; done; echo 7`,
}

// reader is someone who has a clone, the manual's example files, and some results.
type reader struct {
	env          []string
	clone, saved string
}

func newReader(t *testing.T, files map[string]string) reader {
	m := machine{t: t, dir: t.TempDir()}.withGo().withNVCC().without("libcuda.so.1").write("small.yaml", smallSuite)
	for _, tool := range list("jq python3 git") {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip(tool + " is not on PATH; .ci/run installs it")
		}
	}
	m.env = slices.DeleteFunc(m.env, func(v string) bool { return strings.HasPrefix(v, "SWEEP=") })
	for name, script := range shims {
		require.NoError(t, os.Chmod(m.write("bin/"+name, "#!/bin/sh\n"+script).path("bin", name), 0o700))
	}
	toolkit := filepath.Dir(filepath.Dir(os.Getenv("NVCC")))
	// Go keeps its own caches, though each command gets a home of its own.
	for _, name := range list("GOCACHE GOPATH GOENV") {
		value, err := exec.Command("go", "env", name).Output()
		require.NoError(t, err)
		m = m.with(name + "=" + strings.TrimSpace(string(value)))
	}
	m = m.with("PATH="+m.path("bin")+":"+toolkit+"/bin:"+os.Getenv("PATH"), "CUDA_HOME="+toolkit, "REAL="+binary, "SMALL="+m.path("small.yaml"), "STANDIN="+standinDir,
		"GIT_CONFIG_GLOBAL=/dev/null")
	m.exec("bash", "-ec", `mkdir clone saved; tar -C "$0" -c --exclude=./{.git,.tools,bin,dist,results/runs,results/nightly} --exclude-vcs-ignores . | tar -C clone -x
cd clone; cp -r testdata/format-1/profile/captures .; cp /bin/true app; cp app faster; git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm copy; mkdir .tools; ln -s "$CUDA_HOME" .tools/cuda12
cd ../saved; sweep run ../clone/nightly/suite.yaml --out tonight; sweep accept tonight baseline
for i in 1 2; do sweep run ../clone/nightly/suite.yaml --shard $i/2 --out shard-$i; done
mkdir -p results/runs; cp -r ../clone/results/examples/saxpy results/runs/20270104-020000-saxpy`, root).exits(0)
	for name, text := range files {
		m.write("clone/"+name, text)
	}
	m.write("clone/src/add.cu", files["add.cu"]).write("clone/perf/model.cu", files["model.cu"]).write("clone/perf/softmax.yaml", files["softmax.yaml"])
	return reader{m.env, m.path("clone"), m.path("saved")}
}

var (
	synopsisPattern = regexp.MustCompile(`^sweep \w+$| \[|[A-Z]{3,}(?: |$|…)`)
	exitsPattern    = regexp.MustCompile(`# exits (\d)$`)
)

// script gives each command the results that it reads, and checks how it ends. What measures must get as far as the missing GPU.
func (r reader) script(block manual.Block) string {
	script := `check() { [ "$1" = "$2" ] || { [ "$1" = 3 ] && grep -q '^sweep: no GPU found' "$LOG"; } || { echo "exit $1 from: $3"; cat "$LOG"; exit 1; }; }` + "\n"
	for _, name := range list("tonight baseline shard-1 shard-2 results/runs") {
		if text := strings.Join(block.Commands, "\n"); strings.Contains(text, " "+name) && !strings.Contains(text, "--out "+name) {
			script += fmt.Sprintf("cp -r %s/%s %[2]s\n", r.saved, name)
		}
	}
	for _, command := range block.Commands {
		want := "0"
		if match := exitsPattern.FindStringSubmatch(command); match != nil && !strings.Contains(command, "--kernel") {
			want = match[1]
		}
		bare, _, _ := strings.Cut(command, " # ")
		run := strings.NewReplacer("URL", r.clone, "PATH/TO/sweep", r.clone).Replace(strings.TrimSpace(bare))
		switch {
		case slices.Contains([]string{"make test", "make lint", "make check-ptx", "make fuzz"}, run):
			run = "make -n " + run[5:] // .ci/run calls the first three, and this test is part of the first
		case block.Inline && strings.HasPrefix(run, "sweep") && synopsisPattern.MatchString(run):
			run = strings.NewReplacer("[", "", "]", "").Replace(run) + " --help"
		case strings.Contains(run, "-benchtime 200x"):
			run = strings.Replace(run, "200x", "1x", 1) // in full it takes twelve minutes
		case strings.HasPrefix(run, "make bench-search"):
			run = `mkdir DIR && printf 'a,time_ms\n1,2\n2,1\n' >DIR/s.csv && ` + run + " | grep -x 'mean 1.000 1.000 1.000'"
		case run == "make uninstall":
			run = "make install DESTDIR=$HOME && " + run + " DESTDIR=$HOME"
		case strings.HasSuffix(run, "fish | source"):
			run = strings.TrimSuffix(run, " | source") // TestCompletion gives it to fish
		case strings.HasPrefix(run, "sweep init"):
			run = "mv softmax.yaml kept; " + run + " && mv kept softmax.yaml"
		case strings.HasSuffix(run, "faster.cu"):
			run = "test -f faster.cu" // its header takes a GPU; make test-gpu compiles it
		case strings.HasPrefix(run, "sweep choose") && strings.Contains(run, " sizes"):
			run = fmt.Sprintf("cp -r %s/tonight sizes; %s", r.saved, run)
		case strings.HasPrefix(run, "sha256sum"):
			run = "make dist && cd dist && " + run
		case strings.HasPrefix(run, "make test-gpu"), strings.HasPrefix(run, "make bench"):
			run = "make build build-gpu-tests && ! " + run + ` >said 2>&1 && grep 'no GPU found' said`
		case strings.Contains(run, "nightly"):
			run = "export SWEEP=$(command -v sweep); " + run + " && sleep 1" // a night's folder is named by the second
		}
		script += fmt.Sprintf("{ %s; } >\"$LOG\" 2>&1; check $? %s %s\n", run, want, shellescape.Quote(command))
	}
	return script
}

func helpExamples() (blocks []manual.Block) {
	app := newApp()
	for _, command := range append([]*cli.Command{{Description: app.Description}}, app.Commands...) {
		for _, example := range regexp.MustCompile(`(?m)^  (sweep .*)`).FindAllStringSubmatch(command.Description, -1) {
			blocks = append(blocks, manual.Block{Page: "help " + command.Name, Commands: []string{example[1]}})
		}
	}
	return blocks
}

func TestEveryCommandHasAnExampleInItsHelp(t *testing.T) {
	m := newMachine(t)
	for _, name := range append(cmdline.CommandNames(newApp()), "") {
		assert.Contains(t, m.do(name+" --help").exits(0).stdout, "     sweep "+name)
	}
}

func TestEveryCommandOfTheManual(t *testing.T) {
	files, blocks, err := manual.Read(root)
	require.NoError(t, err)
	require.Greater(t, len(blocks), 80)
	r, seen := newReader(t, files), map[string]bool{}
	for _, block := range append(blocks, helpExamples()...) {
		script := r.script(block)
		if seen[script] {
			continue
		}
		seen[script] = true
		t.Run(block.Page+" "+block.Commands[0], func(t *testing.T) {
			m := newMachine(t)
			m.env = slices.Concat(r.env, []string{"LOG=" + m.path("log"), "HOME=" + m.path("home"), "GOBIN=" + m.path("home")})
			m.exec("cp", "-a", r.clone, "sweep").exits(0)
			m.dir = m.path("sweep")
			m.exec("bash", "-c", script).exits(0)
		})
	}
}
