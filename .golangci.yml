version: "2"

run:
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: error-strings
        - name: indent-error-flow
        - name: superfluous-else
        - name: var-naming
    depguard:
      rules:
        core-stands-alone:
          files: ["**/core/**", "**/internal/**", "!**/sim/**", "!**/gpu/**", "!**/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/worldtick/worldtick/sim, desc: the core must not know that it is simulated}
            - {pkg: github.com/worldtick/worldtick/internal/sim, desc: the core must not know that it is simulated}
            - {pkg: github.com/worldtick/worldtick/gpu, desc: a device is handed to the core by cmd}
        production-binary:
          files: ["**/cmd/worldtick/**", "!$test"]
          deny:
            - {pkg: github.com/worldtick/worldtick/sim, desc: the server does not link the simulator}
            - {pkg: github.com/worldtick/worldtick/internal/sim, desc: the server does not link the simulator}
            - {pkg: testing, desc: the server does not link the testing package}
        pion:
          files: ["!**/internal/transport/rtc/**", "!**/internal/stream/**", "!**/internal/testkit/live/**", "!**/internal/testkit/e2e/*_test.go", "!**/sim/**"]
          deny:
            - {pkg: github.com/pion, desc: "only rtc, codec, and clients for tests and benchmarks speak to pion"}
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick|Since|Until)$
          msg: take time from the injected clock.Clock
        - pattern: ^rand\.(Int|IntN|Intn|N|Int32N?|Int64N?|Uint32N?|Uint64N?|Float32|Float64|NormFloat64|Perm|Shuffle|Read|Text)$
          msg: take chance from an injected source
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: (_test\.go$|^(cmd|sim|gpu)/|^internal/(testkit|sim)/)
