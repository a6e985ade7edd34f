name: more-keys
cache: [cold, warm]
timing: batch
energy: true
counters: true
budget: 20s
compile_timeout: 30s
kernels:
  - {kernel: tuned.yaml, tune: {SCALE: 1..4}, current: 256, budget: 12}
  - {kernel: profile/captures/scale, cache: cold, timing: single, energy: false}
