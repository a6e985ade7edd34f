file: table.cu
entry: via_table
parameters: {n: 2^16}
threads: n
arguments:
  - {name: n, type: i32, value: n}
  - {name: table, type: u32, length: 2, made_by: make_table}
  - {name: y, type: f32, length: n, use: in-out, restore: true}
