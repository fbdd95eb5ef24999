version: "2"
run:
  build-tags: [vm]
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, intrange, makezero, nolintlint, revive, unconvert, unparam, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
