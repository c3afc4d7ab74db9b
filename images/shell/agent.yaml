version: 1
description: A shell, with no key and no download
command:
  - sh
  - -c
  - exec "${SHELL:-$(command -v bash || command -v sh)}" "$@"
  - sh
# Unsandboxed, it is the user's own shell, so it has their whole environment.
host_variables: ["*"]
