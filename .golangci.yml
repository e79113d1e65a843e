version: "2"
linters:
  enable: [errorlint, misspell, unconvert, unparam]
  settings:
    errorlint:
      asserts: false # joined errors are taken apart one level at a time
    misspell:
      ignore-rules: [cancelled]
  exclusions:
    presets: [std-error-handling]
