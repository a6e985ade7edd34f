name: saxpy
about: y = a*x + y, one element a thread
file: saxpy.ptx
entry: saxpy
parameters:
  n: {default: 2^26, min: 1, max: 2147483647, from_threads: threads, about: elements}
  a: {default: 2, real: true, min: -1000, max: 1000, about: the factor}
threads: n
arguments:
  - {name: n, type: i32, value: n}
  - {name: a, type: f32, value: a}
  - {name: x, type: f32, use: in, length: n, uniform: [-1, 1]}
  - {name: y, type: f32, use: in-out, length: n, uniform: [-1, 1]}
bytes: 12 * n
flops: 2 * n
tolerance: 0.000001
