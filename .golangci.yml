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
          files: ["${base-path}/internal/**", "${base-path}/bench/occupancy/**", "!${base-path}/internal/kernel/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench, desc: a leaf imports only leaves}
            - {pkg: github.com/blocksweep/blocksweep/internal/kernel/, desc: a leaf imports only leaves}
            - {pkg: github.com/blocksweep/blocksweep/kernels, desc: a leaf imports only leaves}
            - {pkg: github.com/blocksweep/blocksweep/results, desc: a leaf imports only leaves}
        kernels:
          files: ["${base-path}/kernels/**", "${base-path}/internal/kernel/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench, desc: what to run knows nothing of measuring}
            - {pkg: github.com/blocksweep/blocksweep/results, desc: what to run knows nothing of results}
          allow:
            - github.com/blocksweep/blocksweep/bench/occupancy
        bench:
          files: ["${base-path}/bench/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/results/, desc: "bench fills the record, and reads no meaning into it"}
        results:
          files: ["${base-path}/results/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/bench, desc: results are computed from the record alone}
            - {pkg: github.com/blocksweep/blocksweep/internal/kernel/, desc: results are computed from the record alone}
            - {pkg: github.com/blocksweep/blocksweep/kernels, desc: results are computed from the record alone}
          allow:
            - github.com/blocksweep/blocksweep/bench/occupancy
        driver:
          files: ["$all", "!$test", "!${base-path}/bench/internal/**", "!${base-path}/internal/kernel/compile/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/cgo/, desc: only bench's worker and telemetry and the compiler call the bridges}
        product:
          files: ["$all", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/blocksweep/blocksweep/internal/manual, desc: only for tests}
            - {pkg: github.com/blocksweep/blocksweep/internal/mutants, desc: only for tests}
            - {pkg: github.com/blocksweep/blocksweep/internal/standin, desc: the product has no simulated timings}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
