version: "2"
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, intrange, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    gocritic:
      # dupSubExpr fires on the pointer checks that cgo generates, mapKey on tables of deliberately untidy input.
      disabled-checks: [dupSubExpr, mapKey]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
