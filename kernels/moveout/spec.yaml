name: moveout
about: seismic moveout and stack, one output sample a thread
file: moveout.ptx
entry: moveout
parameters:
  width: {default: 5120, min: 1, max: 1000000, about: samples stacked in each job}
  jobs: {default: 5000, min: 1, max: 2000000, from_threads: ceil(threads / width), about: velocities tried}
  fold: {default: 64, min: 1, max: 1024, about: traces in the gather}
  offset: {default: 64, min: 0, max: 1000000, about: first sample stacked}
derived:
  # 448 is the largest shift, 414, rounded up so that rows stay aligned.
  samples: offset + width + 448
threads: jobs * width
arguments:
  - {name: threads, type: i32, value: threads}
  - {name: jobs, type: i32, value: jobs}
  - {name: width, type: i32, value: width}
  - {name: offset, type: i32, value: offset}
  - {name: samples, type: i32, value: samples}
  - {name: fold, type: i32, value: fold}
  - {name: traces, type: f32, use: in, length: fold * samples, uniform: [-1, 1]}
  - {name: shift, type: i32, use: in, length: jobs * fold, made_by: moveout_shifts}
  - {name: stack, type: f32, use: out, length: jobs * samples}
  - {name: power, type: f32, use: out, length: jobs * samples}
# Each input once and each output once: the traces are read many times, but from cache.
bytes: 4 * (fold * samples + jobs * fold + 2 * threads)
flops: 3 * fold * threads
tolerance: 0.000001 * fold
