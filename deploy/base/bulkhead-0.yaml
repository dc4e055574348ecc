# The config of the replica bulkhead-0. No other replica knows its tenants.
version: 1
kubernetes:
  namespace: bulkhead-sandboxes
servers:
  code:
    builtin: code
    isolation: kubernetes
profiles:
  staff: [code]
tenants:
  design:
    profile: staff
    tokens:
      # No token has this hash. `bulkhead token` prints a new one with its own.
      main: sha256:0000000000000000000000000000000000000000000000000000000000000000
