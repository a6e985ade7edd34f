name: integrate
about: numerical quadrature, one integral a thread; bound by arithmetic
file: integrate.ptx
entry: integrate
parameters:
  n: {default: 2^21, min: 1, max: 2147483647, from_threads: threads, about: integrals}
  steps: {default: 1024, min: 16, max: 65536, about: points in each}
threads: n
arguments:
  - {name: n, type: i32, value: n}
  - {name: steps, type: i32, value: steps}
  - {name: limit, type: f32, use: in, length: n, uniform: [0, 1]}
  - {name: area, type: f32, use: out, length: n}
bytes: 8 * n
flops: 16 * steps * n
# The reference is the exact integral: this is the rule's own error, and a rounding at each step.
tolerance: 0.1 / steps^2 + 0.00000006 * steps
