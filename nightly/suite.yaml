# Every built-in kernel, at the problem sizes where its behaviour differs. docs/suites.md lists the keys.
name: nightly
threshold: 3%
kernels:
  # Those with batch timing take under 20 µs on an H200, where single launches hide a change of 3%.
  - {kernel: saxpy, sizes: [{n: 2^22}], timing: batch}
  - {kernel: saxpy, sizes: [{n: 2^24}, {n: 2^26}]}
  - {kernel: saxpy-vec4, sizes: [{n: 2^24}, {n: 2^26}]}
  - kernel: moveout
    sizes:
      - {jobs: 2000, width: 2048}
      - {jobs: 5000, width: 5120}
      - {jobs: 8000, width: 8192}
  - {kernel: integrate, sizes: [{n: 300000}, {n: 2^21}]}
  - {kernel: latency, sizes: [{n: 2^20}, {n: 2^22}]}
  - {kernel: polynomial, sizes: [{n: 2^20}, {n: 2^22}]}
  - {kernel: polynomial-shared, sizes: [{n: 2^20}, {n: 2^22}]}
  - {kernel: reduce, sizes: [{n: 2^20}], timing: batch}
  - {kernel: reduce, sizes: [{n: 2^22}]}
  - {kernel: stencil, sizes: [{width: 4096, height: 4096}, {width: 8192, height: 8192}]}
