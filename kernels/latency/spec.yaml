name: latency
about: dependent loads mixed with arithmetic; needs occupancy to hide them
file: latency.ptx
entry: latency
parameters:
  n: {default: 2^22, min: 1, max: 2147483647, from_threads: threads, about: chains}
  loads: {default: 16, min: 1, max: 1024, about: loads in each chain}
  ratio: {default: 16, min: 0, max: 4096, about: multiply-adds after each load}
threads: n
arguments:
  - {name: n, type: i32, value: n}
  - {name: loads, type: i32, value: loads}
  - {name: ratio, type: i32, value: ratio}
  - {name: table, type: f32, use: in, length: loads * n, uniform: [0, 1]}
  - {name: out, type: f32, use: out, length: n}
bytes: 4 * (loads + 1) * n
flops: (2 * ratio + 1) * loads * n
tolerance: 0.00005
