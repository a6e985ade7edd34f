package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheHeaderCompilesASourceWithExternCVariables(t *testing.T) {
	m := newMachine(t).withNVCC().write("twice.cu", "#define SIZE 1\nextern \"C\" { __constant__ int offset; }\n"+twiceSource)
	m.do("--kernel twice.cu --threads 512 --blocks 64,256 --out out").exits(0)
	assert.Contains(t, m.record().Kernel.ExternCNames, "offset")
	m.write("launch.h", m.do("choose out --format header").exits(0).stdout)
	m.write("main.cu", "#include <cstdio>\n#define SWEEP_TWICE_SOURCE \"twice.cu\"\n#include \"launch.h\"\n")
	m.exec(os.Getenv("NVCC"), "-c", "main.cu").exits(0)
}
