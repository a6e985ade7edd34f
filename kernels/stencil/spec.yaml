name: stencil
about: a five-point average over an image, in two-dimensional blocks
file: stencil.ptx
entry: stencil
parameters:
  width: {default: 8192, min: 1, max: 32768, about: pixels in a row}
  height: {default: 8192, min: 1, max: 32768, about: rows}
threads: [width, height]
arguments:
  - {name: width, type: i32, value: width}
  - {name: height, type: i32, value: height}
  - {name: in, type: f32, use: in, length: width * height, uniform: [-1, 1]}
  - {name: out, type: f32, use: out, length: width * height}
bytes: 8 * width * height
flops: 5 * width * height
tolerance: 0.000001
