name: reduce
about: a sum for each block, in shared memory that grows with the block
file: reduce.ptx
entry: reduce
parameters:
  n: {default: 2^22, min: 1, max: 2147483647, from_threads: threads, about: threads}
  items: {default: 16, min: 1, max: 1024, about: values a thread}
threads: n
dynamic_shared: 4 * block
arguments:
  - {name: n, type: i32, value: n}
  - {name: items, type: i32, value: items}
  - {name: x, type: f32, use: in, length: items * n, uniform: [0, 1]}
  - {name: sums, type: f32, use: out, length: grid, check: sum}
bytes: 4 * items * n
flops: items * n
# The blocks' rounding errors cancel as they grow in number, so that one lost thread still shows.
tolerance: 0.000001 / max(1, n / 1024)^0.5
