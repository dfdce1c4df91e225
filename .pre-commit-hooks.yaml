- id: fishmodel-check
  name: fishmodel check
  description: Validate specs against their tables.
  entry: fishmodel check --quiet
  language: python
  files: (\.fish|(^|/)specs/.*\.ya?ml)$

- id: fishmodel-compile
  name: fishmodel compile --check
  description: Fail if committed Stan or JAGS code is stale. Give the spec and -o DIR as args.
  entry: fishmodel compile --check
  language: python
  pass_filenames: false
  always_run: true
