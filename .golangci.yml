version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, durationcheck, errorlint, gocognit, gocritic, intrange, lll,
    misspell, modernize, nilerr, nolintlint, rowserrcheck, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    gocognit:
      min-complexity: 30
    lll:
      line-length: 120
      tab-width: 4
    staticcheck:
      checks: [all, -ST1005, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008] # messages are sentences for people
    # A group imports only the groups before it; docs/architecture.md draws it.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["${base-path}/internal/base/**", "!$test"]
          allow:
            - fptload/internal/base
          deny: [{pkg: fptload/, desc: it is in a higher group}]
        wire:
          list-mode: lax
          files: ["${base-path}/internal/wire/**", "!$test"]
          allow:
            - fptload/internal/base
            - fptload/internal/wire
          deny: [{pkg: fptload/, desc: it is in a higher group}]
        fakes:
          list-mode: lax
          files: ["${base-path}/fakes/**", "!$test"]
          allow:
            - fptload/internal/base
            - fptload/internal/wire
            - fptload/fakes
          deny: [{pkg: fptload/, desc: it is in a higher group}]
        chaos:
          list-mode: lax
          files: ["${base-path}/chaos/**", "!$test"]
          allow:
            - fptload/internal/base
            - fptload/internal/wire
            - fptload/fakes
            - fptload/chaos
          deny: [{pkg: fptload/, desc: it is in a higher group}]
        record:
          list-mode: lax
          files: ["${base-path}/internal/record/**", "!$test"]
          allow:
            - fptload/internal/base
            - fptload/internal/wire
            - fptload/fakes
            - fptload/chaos
            - fptload/internal/record
          deny: [{pkg: fptload/, desc: it is in a higher group}]
        target:
          list-mode: lax
          files: ["${base-path}/internal/target/**", "!$test"]
          allow:
            - fptload/internal/base
            - fptload/internal/wire
            - fptload/fakes
            - fptload/chaos
            - fptload/internal/record
            - fptload/internal/target
          deny: [{pkg: fptload/, desc: it is in a higher group}]
        traffic:
          list-mode: lax
          files: ["${base-path}/internal/traffic/**", "!$test"]
          allow:
            - fptload/internal/base
            - fptload/internal/wire
            - fptload/fakes
            - fptload/chaos
            - fptload/internal/record
            - fptload/internal/target
            - fptload/internal/traffic
            - fptload/scenarios
          deny: [{pkg: fptload/, desc: it is in a higher group}]
        script:
          list-mode: lax
          files: ["${base-path}/xk6-fptagent/**", "${base-path}/scenarios/**", "${base-path}/internal/script/**", "!$test"]
          deny:
            - {pkg: fptload/internal/console, desc: it is in a higher group}
            - {pkg: fptload/internal/run, desc: it is in a higher group}
            - {pkg: fptload/internal/job, desc: it is in a higher group}
            - {pkg: fptload/internal/cli, desc: it is in a higher group}
        console:
          list-mode: lax
          files: ["${base-path}/internal/console/**", "!$test"]
          deny:
            - {pkg: fptload/internal/run, desc: it is in a higher group}
            - {pkg: fptload/internal/job, desc: it is in a higher group}
            - {pkg: fptload/internal/cli, desc: it is in a higher group}
        run:
          list-mode: lax
          files: ["${base-path}/internal/run/**", "!$test"]
          deny:
            - {pkg: fptload/internal/job, desc: it is in a higher group}
            - {pkg: fptload/internal/cli, desc: it is in a higher group}
        job:
          list-mode: lax
          files: ["${base-path}/internal/job/**", "!$test"]
          deny:
            - {pkg: fptload/internal/cli, desc: it is in a higher group}
        independent-fakes:
          list-mode: lax
          files:
            - "${base-path}/fakes/agent/**"
            - "${base-path}/fakes/model/**"
            - "${base-path}/fakes/internal/**"
            - "!$test"
          allow: [fptload/fakes/agent, fptload/fakes/model, fptload/fakes/internal, fptload/internal/base]
          deny: [{pkg: fptload/, desc: one bug must not hide both in a fake and in our judge}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
