file: tuned.cu
entry: tuned
parameters: {n: 2^23}
tune: {TILE: [1, 4, 32]}
blocks: 64..1024
threads: ceil(n / TILE)
arguments:
  - {name: n, type: i32, value: n}
  - {name: x, type: f32, length: n}
  - {name: y, type: f32, length: n, use: out}
