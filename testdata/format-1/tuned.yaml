name: more-keys
file: kernel.cu
entry: make
include: [include]
parameters: {n: 2^12}
tune: {SCALE: [1, 2], registers: [32, none]}
budget: 8
current: 128
blocks: [128, 256]
threads: n
cluster: 2
cooperative: false
stack: 2048
heap: 2^23
arguments:
  - name: t
    fields:
      - {name: n, type: i32, value: n}
      - {name: pair, type: f32x2, value: [1, -0.5]}
      - {name: table, type: i32, length: n, indices: [0, 4]}
  - {name: a, type: f32, length: n}
  - {name: b, type: f32, length: n, copy_of: a}
  - {name: c, type: f32, length: n}
  - {name: d, type: f32, length: n}
  - {name: e, type: f32, from: e.bin}
  - {name: made, type: f32, length: n, use: out}
  - {name: y, type: f32, length: n, use: out, check: none}
  - {name: count, type: f32, length: 1, use: in-out, restore: false, check: none}
