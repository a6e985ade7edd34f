file: demanding.ptx
entry: uneven_warps
parameters: {n: 2^21, steps: 256}
threads: n
arguments:
  - {name: n, type: i32, value: n}
  - {name: steps, type: i32, value: steps}
  - {name: x, type: f32, length: n}
  - {name: y, type: f32, use: out, length: n}
