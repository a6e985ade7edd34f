package program

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/internal/program/callsite"
)

func TestAKernelsOwner(t *testing.T) {
	const site, runtime = "/venv/site-packages/", "/lib/libcudart.so.13"
	app, torch, cupy := "/home/cupy/app", site+"torch/lib/libtorch_cuda.so", site+"cupy/cuda/function.cpython-312.so"
	const sorts = "cub::CUB_300001_SM_900::detail::DeviceRadixSortKernel<cub::policy_hub<int, float2>::Policy1000, false, unsigned int>"
	for _, c := range []struct {
		name, launcher string
		want           Owner
	}{
		{"k", app, Owner{}},
		{"an_extension", "/work/extension.so", Owner{}},
		{"at::native::add", torch, Owner{Library: "PyTorch"}},
		{"ncclDevKernel_AllReduce", torch, Owner{Library: "NCCL"}},
		{sorts, torch, Owner{Library: "PyTorch"}},
		{sorts, app, Owner{Library: "CUB"}},
		{"cub::for_each<long, thrust::cuda_cub::transform_f<float*, saxpy_functor> >", app, Owner{LaunchedBy: "CUB"}},
		{"Kokkos::Impl::launch<Kokkos::Impl::ParallelFor<main::{lambda(int)#1}, Kokkos::Cuda> >", app, Owner{LaunchedBy: "Kokkos"}},
		{"nvjet_tst", site + "nvidia/libcublasLt.so.13", Owner{Library: "cuBLAS"}},
		{"sm90_xmma_gemm_f32", app, Owner{Library: "cuBLAS"}},
		{"cupy_add__float32", cupy, Owner{Library: "CuPy"}},
		{"my_raw_kernel", cupy, Owner{LaunchedBy: "CuPy"}},
		{"add", "/cache/__triton_launcher.cpython-312.so", Owner{LaunchedBy: "Triton"}},
		{"triton_poi_fused_0", "/cache/__triton_launcher.cpython-312.so", Owner{Library: "PyTorch"}},
		{"fusion", site + "jax_plugins/xla_cuda13/xla_cuda_plugin.so", Owner{Library: "JAX"}},
	} {
		g := LaunchGroup{Symbol: c.name, Callers: []*Caller{{Stack: []callsite.Address{{Module: runtime}, {Module: c.launcher}}}}}
		assert.Equal(t, c.want, g.Owner(), c.name)
	}
}
