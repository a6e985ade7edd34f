file: demanding.ptx
entry: escape_time
parameters: {width: 2560, height: 2048, steps: 1000}
threads: width * height
arguments:
  - {name: width, type: i32, value: width}
  - {name: height, type: i32, value: height}
  - {name: steps, type: i32, value: steps}
  - {name: counts, type: i32, use: out, length: threads}
