package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/text/encoding/unicode"
)

const twiceSpec = `# Größe
file: own.ptx
entry: twice
parameters: {n: 640}
threads: n
arguments:
  - {name: n, type: i32, value: n}
  - {name: x, type: f32, length: n}
  - {name: y, type: f32, length: n, use: out}
`

func utf16(order unicode.Endianness) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		return encoded
	}
}

var savedAs = map[string]func(string) string{
	"BOM":       func(text string) string { return "\ufeff" + text },
	"CRLF":      func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	"CR":        func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	"Latin-1":   strings.NewReplacer("ö", "\xf6", "ß", "\xdf").Replace,
	"UTF-16 LE": utf16(unicode.LittleEndian),
	"UTF-16 BE": utf16(unicode.BigEndian),
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := newMachine(t).withPTX()
	files := map[string]string{
		"SUITE.YML": "# Größe\nblocks: [64, 96]\nrepeats: 2\nkernels:\n  - é ünd mehr/K.YAML\n", "é ünd mehr/K.YAML": strings.ReplaceAll(twiceSpec, "own.ptx", "Own.PTX"),
		"é ünd mehr/Own.PTX": string(clean.read("own.ptx")),
	}
	run := func(m machine, save func(string) string) string {
		for name, text := range files {
			m.write(name, save(text))
		}
		m.do("run SUITE.YML --out out").exits(0)
		for _, name := range list("out/suite.json out/K/result.json") {
			m.write(name, save(string(m.read(name))))
		}
		assert.Equal(m.t, string(m.read("out", csvName)), m.do("report out --format csv").exits(0).stdout)
		return fmt.Sprint(m.column("mean_us"), m.column("achieved_occupancy_pct"), m.suite("out").Sweeps[0].Digest.CodeSHA256)
	}
	want := run(clean, strings.Clone)
	for name, save := range savedAs {
		t.Run(name, func(t *testing.T) { assert.Equal(t, want, run(newMachine(t), save)) })
	}
}

func TestSourceAsPeopleSaveIt(t *testing.T) {
	const source = "// Größe\n#include \"h.cuh\"\n__global__ void twice(int count, const T *from, T *to) {\n    to[count] = *from;\n}\n"
	for name, save := range savedAs {
		for _, compiler := range list("nvcc nvrtc") {
			t.Run(name+" "+compiler, func(t *testing.T) {
				m := newMachine(t).withNVCC().with("CUDA_HOME=" + filepath.Dir(filepath.Dir(os.Getenv("NVCC"))))
				draft := func(source, header string) outcome {
					return m.write("é ü/K.CU", source).write("é ü/h.cuh", header).run("init", "é ü/K.CU", "--out", "-", "--compiler", compiler)
				}
				const header = "// Größe\ntypedef double T;\n"
				if strings.HasPrefix(name, "UTF-16") {
					draft(save(source), header).exits(2, "é ü/K.CU does not compile", "error")
					draft(source, save(header)).exits(2, "é ü/K.CU does not compile", "h.cuh")
					return
				}
				if compiler == "nvrtc" && (name == "BOM" || name == "CR") {
					draft(source, save(header)).exits(2, "é ü/h.cuh: line 1: NVRTC takes no header with a byte-order mark")
					assert.Contains(t, draft(save(source), header).exits(0).stdout, "{name: from, type: f64, use: in,")
					return
				}
				assert.Contains(t, draft(save(source), save(header)).exits(0).stdout, "{name: from, type: f64, use: in,")
			})
		}
	}
}

func TestMistakesInFilesNameTheFileTheLineAndTheNearest(t *testing.T) {
	m := newMachine(t).without("libcuda.so.1").withPTX()
	ptx, record := string(m.read("own.ptx")), string(example(t, "saxpy"))
	edited := func(from, to string) string { return strings.Replace(twiceSpec, from, to, 1) }
	for _, c := range []struct{ command, file, text, message string }{
		{"--kernel", "k.yaml", edited("threads", "Threads"), `k.yaml: line 5: unknown key "Threads" (did you mean threads?)`},
		{"--kernel", "k.yaml", edited("length", "lengtg"), `line 8: unknown key "lengtg" (did you mean length?)`},
		{"--kernel", "k.yaml", edited("640", "{defaukt: 1}"), `line 4: unknown key "defaukt" (did you mean default?)`},
		{"--kernel", "k.yaml", twiceSpec + "reference: {entyr: twice}", `line 10: unknown key "entyr" (did you mean entry?)`},
		{"--kernel", "k.yaml", edited("threads: n", "threads: N"), "line 5: threads = N: N is not defined (did you mean n?)"},
		{"--kernel", "k.yaml", edited("threads: n", "threads: ciel(n)"), "(did you mean ceil?)"},
		{"--kernel", "k.yaml", edited("twice", "Twice"), "has no kernel Twice (did you mean twice?)"},
		{"--kernel", "k.yaml", edited("own.ptx", "Own.ptx"), "there is no file Own.ptx (did you mean own.ptx?)"},
		{"--kernel", "k.yaml", edited("own.ptx", `src\own.ptx`), `(folders are separated by /, not \)`},
		{"--kernel", "k.yaml", utf16(unicode.LittleEndian)(twiceSpec)[2:], "k.yaml: line 1: it has a zero byte"},
		{"--kernel", "k.yaml", edited("threads: n", "threads: [8, 70000]\nblocks: 32x1"), "needs a grid of 1x70000, and a GPU takes 65,535"},
		{"--kernel", "cut.ptx", strings.SplitAfter(ptx, "ld.param")[0], "cut.ptx is cut short: the { of"},
		{"run", "s.yaml", "kernels:\n  - {kernel: saxpy, size: 5}", `s.yaml: line 2: unknown key "size" (did you mean sizes?)`},
		{"run", "s.yaml", "treshold: 3%\nkernels: saxpy", `line 1: unknown key "treshold" (did you mean threshold?)`},
		{"run", "s.yaml", "kernels:\n  - saxpy\n  - movout", `s.yaml: line 3: unknown kernel "movout" (did you mean moveout?)`},
		{"run", "s.yaml", "kernels: [{kernel: moveout, sizes: [jobs: 20, width: 64]}]", "write [{jobs: 20, width: 64}] for one"},
		{"run", "s.yaml", "kernels: [{kernel: saxpy, sizes: [16,777,216]}]", "commas separate the sizes"},
		{"run", "s.yaml", "kernels: [{kernel: saxpy, blocks: 128,256}]", "inside { }, a list needs its [ ]"},
		{"run", "s.yaml", "exact: yes\nkernels: saxpy", "line 1: true or false belongs here"},
		{"run", "k.yaml", twiceSpec, "it is a spec and not a suite; sweep it with `sweep --kernel`"},
		{"--kernel", "s.yaml", smallSuite, "a suite is run with `sweep run`"},
		{"report", "cut.json", record[:len(record)/2], "cut.json: not a whole sweep result (line "},
		{"report", "new.json", strings.Replace(record, `"format": 1`, `"format": 2`, 1), "new.json: has format 2"},
		{"report", "odd.json", strings.Replace(record, `"format": 1`, `"format": "one"`, 1), "line 2: string does not fit format"},
	} {
		m.write(c.file, c.text).run(c.command, c.file).exits(2, c.message)
	}
}

func TestAliasesAndMergesAreWrittenOut(t *testing.T) {
	m := newMachine(t).write("s.yaml", `
kernels:
  - &first {kernel: saxpy, sizes: &sizes [100, 200], blocks: [32, 64, 96], threshold: &limit 7%}
  - {kernel: reduce, <<: *first, blocks: 32}
  - {&key kernel: integrate, sizes: *sizes, threshold: *limit}
  - kernel: moveout
    blocks: 32
    sizes:
      - jobs: 1
      - width: 64
`)
	assert.Equal(t, "saxpy_threads-100 1/1 3 7% saxpy_threads-200 1/1 3 7% reduce_threads-100 1/1 1 7% reduce_threads-200 1/1 1 7% "+
		"integrate_threads-100 1/1 32 7% integrate_threads-200 1/1 32 7% moveout_jobs-1 1/1 1 default moveout_width-64 1/1 1 default", strings.SplitN(m.do("run s.yaml --list").exits(0).prose(), "threshold ", 2)[1])
}
