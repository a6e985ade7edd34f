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
            - "!${base-path}/cmd/sweep/internal/launchfile/**"
            - "!${base-path}/internal/testkit/madeup/**"
            - "!${base-path}/internal/model/**"
            - "!${base-path}/cmd/sweep/internal/profile/**"
            - "!${base-path}/internal/program/**"
            - "!${base-path}/cmd/sweep/internal/request/**"
            - "!${base-path}/cmd/sweep/internal/store/**"
            - "!${base-path}/cmd/sweep/internal/suite/**"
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
            - {pkg: github.com/blocksweep/blocksweep/bench, desc: "what to run knows nothing of measuring"}
            - {pkg: github.com/blocksweep/blocksweep/results, desc: "what to run knows nothing of results"}
            - {pkg: github.com/blocksweep/blocksweep/internal/model, desc: "what to run knows nothing of results"}
          allow:
            - github.com/blocksweep/blocksweep/bench/occupancy
        workload:
          # A proof works on the program itself, and has no workload.
          files: ["${base-path}/bench/**", "!${base-path}/bench/internal/verify/proof/**", "${base-path}/internal/kernel/workload/**", "${base-path}/internal/kernel/compile/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/internal/kernel/spec, desc: "a workload is plain data, wherever it came from"}
            - {pkg: github.com/blocksweep/blocksweep/internal/kernel/capture, desc: "a workload is plain data, wherever it came from"}
            - {pkg: github.com/blocksweep/blocksweep/internal/yamlfile, desc: "a workload is plain data, wherever it came from"}
        bench:
          # Only the model can say which sizes are worth their hardware counters.
          files: ["${base-path}/bench/**", "!${base-path}/bench/counters.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/results/, desc: "bench fills the record, and reads no meaning into it"}
            - {pkg: github.com/blocksweep/blocksweep/internal/model, desc: "bench fills the record, and reads no meaning into it"}
        strategy:
          files: ["${base-path}/bench/internal/strategy/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench/internal/, desc: "an axis reaches the GPU only through the Engine"}
            - {pkg: github.com/blocksweep/blocksweep/cgo/, desc: "an axis reaches the GPU only through the Engine"}
          allow:
            - github.com/blocksweep/blocksweep/bench/internal/strategy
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
            - {pkg: github.com/blocksweep/blocksweep/internal/text/count, desc: "the model has no prose"}
        commands:
          files: ["$all", "!${base-path}/cmd/**", "!${base-path}/cmd/sweep/internal/profile/**", "!${base-path}/cmd/sweep/internal/request/**", "!${base-path}/cmd/sweep/internal/suite/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/cmd/sweep/internal/cmdline, desc: "these serve the command, and no library depends on them"}
            - {pkg: github.com/blocksweep/blocksweep/cmd/sweep/internal/profile, desc: "these serve the command, and no library depends on them"}
            - {pkg: github.com/blocksweep/blocksweep/cmd/sweep/internal/request, desc: "these serve the command, and no library depends on them"}
            - {pkg: github.com/blocksweep/blocksweep/cmd/sweep/internal/store, desc: "these serve the command, and no library depends on them"}
            - {pkg: github.com/blocksweep/blocksweep/cmd/sweep/internal/suite, desc: "these serve the command, and no library depends on them"}
        programs:
          files: ["$all", "!${base-path}/bench/proof.go", "!${base-path}/bench/internal/verify/proof/**", "!${base-path}/cmd/sweep/internal/profile/**", "!${base-path}/internal/program/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/internal/program, desc: "only a profile and its proof run the user's program"}
        driver:
          files: ["$all", "!$test", "!${base-path}/bench/internal/**", "!${base-path}/internal/kernel/compile/**", "!${base-path}/internal/program/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/cgo/, desc: "only bench's worker and telemetry, the compiler and what runs a program call the bridges"}
        product:
          files: ["$all", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/internal/testkit/manual, desc: only for tests}
            - {pkg: github.com/blocksweep/blocksweep/internal/testkit/madeup, desc: only for tests}
            - {pkg: github.com/blocksweep/blocksweep/internal/testkit/mutants, desc: only for tests}
            - {pkg: github.com/blocksweep/blocksweep/internal/testkit/standin, desc: the product has no simulated timings}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
