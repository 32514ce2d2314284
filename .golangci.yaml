version: "2"

run:
  build-tags: [e2e, bench]

linters:
  default: standard
  enable:
    - bodyclose
    - contextcheck
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - ginkgolinter
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - promlinter
    - protogetter
    - revive
    - sloglint
    - unconvert
    - unparam
    - usestdlibvars

  settings:
    # A request goes one way: extproc, policy, identity, engine, redisstore.
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: log$, desc: use log/slog}
            - {pkg: github.com/pkg/errors, desc: use the standard errors package}
        product:
          files: [$all, "!$test", "!**/test/**", "!**/internal/testbed/**"]
          deny:
            - {pkg: hapax.dev/hapax/internal/testbed, desc: only tests use the testbed}
            - {pkg: hapax.dev/hapax/test, desc: only tests use test packages}
        api:
          list-mode: strict
          files: ["**/api/v1alpha1/*.go", "!$test"]
          allow: [$gostd, k8s.io/apimachinery]
        controllers:
          files: ["**/controllers/*.go", "**/internal/plan/*.go", "**/internal/render/*.go", "!$test"]
          deny:
            - {pkg: hapax.dev/hapax/proxy, desc: the operator reaches the proxy through snapshots alone}
            - {pkg: hapax.dev/hapax/internal/redisstore, desc: the operator never touches records}
        proxy:
          files: ["**/proxy/*.go", "!$test"]
          deny:
            - {pkg: hapax.dev/hapax/controllers, desc: the proxy hears from the operator through snapshots alone}
        plan:
          files: ["**/internal/plan/*.go", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: planning is a pure function}
            - {pkg: sigs.k8s.io/controller-runtime, desc: planning is a pure function}
        matching:
          files: ["**/internal/policy/*.go", "**/internal/identity/*.go", "**/internal/canonical/*.go", "!$test"]
          deny:
            - {pkg: hapax.dev/hapax/internal/extproc, desc: extproc calls this package}
            - {pkg: hapax.dev/hapax/internal/engine, desc: matching comes before any decision}
            - {pkg: hapax.dev/hapax/internal/redisstore, desc: matching comes before any decision}
        engine:
          files: ["**/internal/engine/*.go", "!$test"]
          deny:
            - {pkg: github.com/envoyproxy, desc: the engine does not know Envoy}
            - {pkg: hapax.dev/hapax/internal/extproc, desc: the engine does not know Envoy}
            - {pkg: hapax.dev/hapax/internal/envoyconfig, desc: the engine does not know Envoy}
            - {pkg: k8s.io, desc: the engine does not know Kubernetes}
            - {pkg: sigs.k8s.io, desc: the engine does not know Kubernetes}
        store:
          files: ["**/internal/record/*.go", "**/internal/redisstore/*.go", "!$test"]
          deny:
            - {pkg: github.com/envoyproxy, desc: the store does not know Envoy}
            - {pkg: k8s.io, desc: the store does not know Kubernetes}
            - {pkg: hapax.dev/hapax/internal/engine, desc: the engine calls the store}
            - {pkg: hapax.dev/hapax/internal/extproc, desc: the store does not know Envoy}
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: early-return
        - name: error-naming
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    sloglint:
      no-mixed-args: true
      static-msg: true
    staticcheck:
      dot-import-whitelist:
        - github.com/onsi/ginkgo/v2
        - github.com/onsi/gomega
        - github.com/onsi/gomega/gstruct
        - hapax.dev/hapax/internal/testbed

  exclusions:
    presets: [std-error-handling]
    rules:
      # A Ginkgo container is one long function, and its clean-ups outlive the spec's context.
      - path: _test\.go
        linters: [contextcheck, gocognit, unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [hapax.dev/hapax]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
