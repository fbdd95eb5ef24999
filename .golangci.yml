version: "2"
run:
  build-tags: [vm]
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, intrange, makezero, nolintlint, revive, unconvert, unparam, wastedassign]
  settings:
    # The layers of docs/architecture.md. Each may import from phased only what it lists.
    depguard:
      rules:
        public:
          files: ["**/word/**", "**/event/**", "**/client/**", "!$test"]
          <<: &layer {list-mode: lax, deny: [{pkg: phased/, desc: imports point down the layers}]}
          allow: [phased/word, phased/event]
        field:
          files: ["**/internal/field/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/internal/field]
        proc:
          files: ["**/internal/proc/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/internal/proc]
        isa:
          files: ["**/internal/isa/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/internal/isa]
        bpf:
          files: ["**/bpf/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/bpf]
        detector:
          files: ["**/detector/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/detector]
        symbols:
          files: ["**/internal/symbols/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/internal/symbols, phased/internal/field, phased/internal/proc, phased/internal/isa]
        profile:
          files: ["**/internal/profile/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/internal/profile, phased/internal/field, phased/internal/proc, phased/internal/isa, phased/internal/symbols]
        collector:
          files: ["**/collector/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/collector, phased/bpf, phased/internal/proc, phased/internal/isa, phased/internal/symbols, phased/internal/profile]
        output:
          files: ["**/internal/output/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/internal/output, phased/detector, phased/internal/proc, phased/internal/profile]
        session:
          files: ["**/internal/session/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/internal/session, phased/collector, phased/detector, phased/internal/output, phased/internal/proc, phased/internal/profile]
        analysis:
          files: ["**/internal/analysis/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/internal/analysis, phased/detector, phased/internal/output, phased/internal/isa, phased/internal/proc, phased/internal/profile, phased/internal/session, phased/internal/symbols]
        doctor:
          files: ["**/internal/doctor/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/internal/doctor, phased/collector, phased/internal/proc, phased/internal/symbols]
        ui:
          files: ["**/internal/ui/**", "!$test"]
          <<: *layer
          allow: [phased/word, phased/event, phased/internal/ui, phased/client, phased/internal/analysis, phased/internal/output]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
