package program

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAKernelsOwner(t *testing.T) {
	const site, thrust = "/venv/site-packages/", "_ZN6thrust6kernelEv"
	app, runtime, torch := place{path: "/home/cupy/app"}, place{path: "/lib/libcudart.so.13"}, place{path: site + "torch/lib/libtorch_cuda.so"}
	for _, c := range []struct {
		want, symbol string
		origin       Origin
	}{
		{"", "k", Origin{code: app, callers: []place{app}}},
		{"Thrust", thrust, Origin{code: app, callers: []place{app}}},
		{"PyTorch", thrust, Origin{code: torch, callers: []place{runtime, torch}}},
		{"", "an_extension", Origin{code: place{path: "/work/extension.so"}, callers: []place{runtime, torch}}},
		{"cuBLAS", "nvjet", Origin{loader: place{path: site + "nvidia/libcublasLt.so.13"}, callers: []place{runtime, torch}}},
		{"Triton", "add", Origin{loader: place{path: "/cache/cuda_utils.cpython-312.so"}, callers: []place{runtime, torch}}},
		{"JAX", "fusion", Origin{loader: runtime, callers: []place{runtime, {path: site + "jax_plugins/xla_cuda13/xla_cuda_plugin.so"}}}},
	} {
		assert.Equal(t, c.want, c.origin.Owner(c.symbol), c.symbol)
	}
}
