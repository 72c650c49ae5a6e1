version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, unconvert, revive]
  settings:
    misspell:
      locale: ""
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: indent-error-flow
        - name: var-naming
  exclusions:
    presets: [std-error-handling]
    rules:
      # Ginkgo and Gomega are made to be dot-imported.
      - linters: [staticcheck]
        text: "ST1001"
formatters:
  enable: [gofmt]
