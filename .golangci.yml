version: "2"
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, intrange, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    gocritic:
      # dupSubExpr fires on the pointer checks that cgo generates, mapKey on tables of deliberately untidy input.
      disabled-checks: [dupSubExpr, mapKey]
    # Imports run one way; docs/architecture.md draws it.
    depguard:
      rules:
        leaves:
          files:
            - "${base-path}/internal/**"
            - "${base-path}/cgo/**"
            - "${base-path}/bench/occupancy/**"
            - "!${base-path}/internal/kernel/**"
            - "!${base-path}/internal/model/**"
            - "!${base-path}/internal/program/**"
            - "!${base-path}/internal/testkit/**"
            - "!$test"
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench, desc: "a leaf imports only leaves"}
            - {pkg: github.com/blocksweep/blocksweep/internal/kernel/, desc: "a leaf imports only leaves"}
            - {pkg: github.com/blocksweep/blocksweep/internal/model, desc: "a leaf imports only leaves"}
            - {pkg: github.com/blocksweep/blocksweep/kernels, desc: "a leaf imports only leaves"}
            - {pkg: github.com/blocksweep/blocksweep/results, desc: "a leaf imports only leaves"}
        kernels:
          files: ["${base-path}/kernels/**", "${base-path}/internal/kernel/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench, desc: "what to run knows nothing of measuring or results"}
            - {pkg: github.com/blocksweep/blocksweep/results, desc: "what to run knows nothing of measuring or results"}
            - {pkg: github.com/blocksweep/blocksweep/internal/model, desc: "what to run knows nothing of measuring or results"}
          allow:
            - github.com/blocksweep/blocksweep/bench/occupancy
        results:
          files: ["${base-path}/results/**", "${base-path}/internal/model/**", "${base-path}/cmd/sweep/internal/store/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench, desc: "results are computed and stored from the record alone"}
            - {pkg: github.com/blocksweep/blocksweep/internal/kernel/, desc: "results are computed and stored from the record alone"}
            - {pkg: github.com/blocksweep/blocksweep/kernels, desc: "results are computed and stored from the record alone"}
          allow:
            - github.com/blocksweep/blocksweep/bench/occupancy
        model:
          files: ["${base-path}/internal/model/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/results/, desc: "the model has no prose"}
            - {pkg: github.com/blocksweep/blocksweep/internal/text/, desc: "the model has no prose"}
        workload:
          # What works on the program itself has no workload.
          files:
            - "${base-path}/bench/**"
            - "!${base-path}/bench/program.go"
            - "!${base-path}/bench/internal/extent/**"
            - "!${base-path}/bench/internal/verify/proof/**"
            - "${base-path}/internal/kernel/workload/**"
            - "${base-path}/internal/kernel/compile/**"
            - "!$test"
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/internal/kernel/spec, desc: "a workload is plain data, wherever it came from"}
            - {pkg: github.com/blocksweep/blocksweep/internal/kernel/capture, desc: "a workload is plain data, wherever it came from"}
            - {pkg: github.com/blocksweep/blocksweep/internal/yamlfile, desc: "a workload is plain data, wherever it came from"}
        bench:
          # Only the model can say which sizes are worth their hardware counters.
          files: ["${base-path}/bench/**", "!${base-path}/bench/internal/measure/counters.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/results/, desc: "bench fills the record, and reads no meaning into it"}
            - {pkg: github.com/blocksweep/blocksweep/internal/model, desc: "bench fills the record, and reads no meaning into it"}
        below-the-seams:
          files:
            - "${base-path}/bench/internal/engine/**"
            - "${base-path}/bench/internal/build/**"
            - "${base-path}/bench/internal/worker/**"
            - "${base-path}/bench/internal/sampler/**"
            - "${base-path}/bench/internal/gpu/**"
            - "${base-path}/bench/internal/rewrite/**"
            - "${base-path}/bench/internal/telemetry/**"
            - "!$test"
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/tune, desc: "the engine knows no strategy, subject or measurer"}
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/verify, desc: "the engine knows no strategy, subject or measurer"}
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/measure, desc: "the engine knows no strategy, subject or measurer"}
          allow:
            - github.com/blocksweep/blocksweep/bench/internal/verify/agree
        build:
          files: ["${base-path}/bench/internal/build/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/engine, desc: "building needs no GPU"}
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/worker, desc: "building needs no GPU"}
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/sampler, desc: "building needs no GPU"}
        subjects-and-measurers:
          files: ["${base-path}/bench/internal/verify/**", "${base-path}/bench/internal/measure/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/tune, desc: "a verifier or a measurer serves every strategy"}
        measurers-and-strategies:
          files: ["${base-path}/bench/internal/measure/**", "${base-path}/bench/internal/tune/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/verify, desc: "a subject is reached only through its Verifier"}
        axes:
          files:
            - "${base-path}/bench/internal/strategy/**"
            - "${base-path}/bench/internal/tune/tuner/**"
            - "${base-path}/bench/internal/tune/search/**"
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/, desc: "these reach the GPU only through their Engine"}
            - {pkg: github.com/blocksweep/blocksweep/cgo/, desc: "these reach the GPU only through their Engine"}
          allow:
            - github.com/blocksweep/blocksweep/bench/internal/strategy
            - github.com/blocksweep/blocksweep/bench/internal/tune/search
        inside-the-worker:
          files: ["${base-path}/bench/internal/gpu/**", "${base-path}/bench/internal/rewrite/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/engine, desc: "the worker decides nothing"}
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/build, desc: "the worker decides nothing"}
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/worker, desc: "the worker decides nothing"}
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/sampler, desc: "the worker decides nothing"}
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/strategy, desc: "the worker decides nothing"}
        passes:
          files: ["${base-path}/bench/internal/rewrite/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/gpu, desc: "a pass turns PTX into PTX"}
        memory:
          files: ["${base-path}/bench/internal/gpu/memory/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/gpu/check, desc: "memory neither judges nor times"}
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/gpu/clock, desc: "memory neither judges nor times"}
        check:
          files: ["${base-path}/bench/internal/gpu/check/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/gpu/clock, desc: "checking does not depend on how a launch is timed"}
        clock:
          files: ["${base-path}/bench/internal/gpu/clock/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/gpu/memory, desc: "the clock knows nothing of what a launch does"}
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/gpu/check, desc: "the clock knows nothing of what a launch does"}
            - {pkg: github.com/blocksweep/blocksweep/internal/kernel/, desc: "the clock knows nothing of what a launch does"}
        programs:
          files:
            - "$all"
            - "!${base-path}/bench/program.go"
            - "!${base-path}/bench/internal/extent/**"
            - "!${base-path}/bench/internal/verify/proof/**"
            - "!${base-path}/cmd/sweep/internal/profile/**"
            - "!${base-path}/internal/program/**"
            - "!$test"
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/internal/program, desc: "only a profile and its proof run the user's program"}
        driver:
          files:
            - "$all"
            - "!$test"
            - "!${base-path}/bench/internal/gpu/**"
            - "!${base-path}/bench/internal/worker/**"
            - "!${base-path}/bench/internal/telemetry/**"
            - "!${base-path}/bench/internal/verify/agree/**"
            - "!${base-path}/bench/internal/verify/proof/**"
            - "!${base-path}/internal/kernel/compile/**"
            - "!${base-path}/internal/program/**"
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/cgo/, desc: "only the worker, telemetry, the compiler and what runs a program call the bridges"}
        product:
          files: ["$all", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/internal/testkit/, desc: "only for tests: the product has no simulated timings"}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
