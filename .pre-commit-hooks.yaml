# Both run the s2sad of your project's environment, because they import your code.
- id: s2sad-build-check
  name: s2sad build --check
  description: Fail if a derivative module that pyproject.toml lists is stale.
  entry: s2sad build --check
  language: system
  pass_filenames: false
  always_run: true
- id: s2sad-build
  name: s2sad build
  description: Write the derivative modules that pyproject.toml lists.
  entry: s2sad build
  language: system
  pass_filenames: false
  always_run: true
