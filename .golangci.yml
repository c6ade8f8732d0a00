version: "2"

run:
  # Two checkouts may be linted at once.
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - nolintlint
    - unconvert
    - usestdlibvars

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt
