#!/usr/bin/env bash
# The stock clients of the network tests, and the PostgreSQL that one of them reaches.
set -euo pipefail
missing=()
for program in curl git python3; do
	[ -x "/usr/bin/$program" ] || missing+=("$program")
done
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
[ ${#missing[@]} -eq 0 ] || { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"; }
