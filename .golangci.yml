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
    # Which of our packages each one may import; docs/architecture.md draws it.
    depguard:
      rules:
        rules:
          list-mode: lax
          files:
            - "${base-path}/internal/sse/**"
            - "${base-path}/internal/plain/**"
            - "${base-path}/internal/secret/**"
            - "${base-path}/internal/input/**"
            - "${base-path}/internal/budget/**"
            - "${base-path}/internal/contract/**"
            - "!$test"
          allow:
            - fptload/internal/wire/sse
            - fptload/internal/base/plain
            - fptload/internal/base/secret
            - fptload/internal/base/input
            - fptload/internal/traffic/budget
            - fptload/internal/wire/contract
          deny:
            - {pkg: fptload/, desc: it is in a higher layer}
        wire:
          list-mode: lax
          files:
            - "${base-path}/internal/client/**"
            - "${base-path}/internal/recording/**"
            - "!$test"
          allow:
            - fptload/internal/wire/sse
            - fptload/internal/base/plain
            - fptload/internal/base/secret
            - fptload/internal/base/input
            - fptload/internal/traffic/budget
            - fptload/internal/wire/contract
            - fptload/internal/wire/client
            - fptload/internal/wire/recording
          deny:
            - {pkg: fptload/, desc: it is in a higher layer}
        link:
          list-mode: lax
          files:
            - "${base-path}/internal/link/**"
            - "!$test"
          allow:
            - fptload/fakes/model
            - fptload/internal/wire/contract
            - fptload/internal/base/plain
          deny:
            - {pkg: fptload/, desc: it is in a higher layer}
        results:
          list-mode: lax
          files:
            - "${base-path}/internal/result/**"
            - "${base-path}/internal/job/**"
            - "${base-path}/internal/journal/**"
            - "${base-path}/internal/load/**"
            - "${base-path}/internal/prompts/**"
            - "${base-path}/internal/report/**"
            - "${base-path}/internal/trend/**"
            - "${base-path}/internal/history/**"
            - "!$test"
          allow:
            - fptload/internal/wire/sse
            - fptload/internal/base/plain
            - fptload/internal/base/secret
            - fptload/internal/base/input
            - fptload/internal/traffic/budget
            - fptload/internal/wire/contract
            - fptload/internal/run/trend
            - fptload/internal/result
            - fptload/internal/job
            - fptload/internal/load
            - fptload/internal/traffic/prompts
            - fptload/internal/run/report
            - fptload/internal/console/history
            - fptload/internal/target/link
            - fptload/scenarios
          deny:
            - {pkg: fptload/, desc: it is in a higher layer}
        engine:
          list-mode: lax
          files:
            - "${base-path}/internal/attachment/**"
            - "${base-path}/internal/engine/**"
            - "${base-path}/xk6-fptagent/**"
            - "!$test"
          allow:
            - fptload/internal/wire/sse
            - fptload/internal/base/plain
            - fptload/internal/base/secret
            - fptload/internal/base/input
            - fptload/internal/traffic/budget
            - fptload/internal/wire/contract
            - fptload/internal/wire/client
            - fptload/internal/wire/recording
            - fptload/internal/result
            - fptload/internal/job
            - fptload/internal/load
            - fptload/internal/traffic/prompts
            - fptload/internal/run/report
            - fptload/internal/console/history
            - fptload/internal/target/link
            - fptload/internal/traffic/attachment
            - fptload/internal/traffic/engine
            - fptload/xk6-fptagent
          deny:
            - {pkg: fptload/, desc: it is in a higher layer}
        fake-agent:
          list-mode: lax
          files:
            - "${base-path}/fakes/agent/**"
            - "${base-path}/fakes/model/**"
            - "${base-path}/fakes/internal/**"
            - "!$test"
          allow:
            - fptload/fakes/agent
            - fptload/fakes/model
            - fptload/fakes/internal
          deny:
            - {pkg: fptload/, desc: it is in a higher layer}
        fake-console:
          list-mode: lax
          files:
            - "${base-path}/fakes/console/**"
            - "${base-path}/fakes/stack/**"
            - "!$test"
          allow:
            - fptload/fakes/
            - fptload/internal/wire/sse
            - fptload/internal/base/plain
            - fptload/internal/base/secret
            - fptload/internal/base/input
            - fptload/internal/traffic/budget
            - fptload/internal/wire/contract
            - fptload/internal/wire/client
            - fptload/internal/wire/recording
          deny:
            - {pkg: fptload/, desc: it is in a higher layer}
        commands:
          list-mode: lax
          files:
            - "${base-path}/chaos/**"
            - "${base-path}/internal/script/**"
            - "${base-path}/internal/target/**"
            - "${base-path}/internal/workload/**"
            - "${base-path}/internal/check/**"
            - "${base-path}/internal/diagnose/**"
            - "${base-path}/internal/capacity/**"
            - "${base-path}/internal/kube/**"
            - "${base-path}/internal/send/**"
            - "${base-path}/internal/suite/**"
            - "${base-path}/internal/verify/**"
            - "${base-path}/internal/adapter/**"
            - "${base-path}/internal/browser/**"
            - "!$test"
          deny:
            - {pkg: fptload/internal/cli$, desc: it is in a higher layer}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
