package program

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program/callsite"
)

func stackOf(modules ...string) []callsite.Address {
	return lists.Map(modules, func(module string) callsite.Address { return callsite.Address{Module: module} })
}

func TestAKernelsOwner(t *testing.T) {
	const site, thrust = "/venv/site-packages/", "_ZN6thrust6kernelEv"
	app, runtime, torch := "/home/cupy/app", "/lib/libcudart.so.13", site+"torch/lib/libtorch_cuda.so"
	for _, c := range []struct {
		want, symbol string
		origin       Origin
	}{
		{"", "k", Origin{codeFile: app, stack: stackOf(app)}},
		{"Thrust", thrust, Origin{codeFile: app, stack: stackOf(app)}},
		{"PyTorch", thrust, Origin{codeFile: torch, stack: stackOf(runtime, torch)}},
		{"", "an_extension", Origin{codeFile: "/work/extension.so", stack: stackOf(runtime, torch)}},
		{"cuBLAS", "nvjet", Origin{loaderFile: site + "nvidia/libcublasLt.so.13", stack: stackOf(runtime, torch)}},
		{"Triton", "add", Origin{loaderFile: "/cache/cuda_utils.cpython-312.so", stack: stackOf(runtime, torch)}},
		{"JAX", "fusion", Origin{loaderFile: runtime, stack: stackOf(runtime, site+"jax_plugins/xla_cuda13/xla_cuda_plugin.so")}},
	} {
		assert.Equal(t, c.want, c.origin.OwningLibrary(c.symbol), c.symbol)
	}
}
