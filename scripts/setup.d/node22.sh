#!/bin/sh
# Installs the Node that the conformance suite needs, unless the one on PATH will do.
set -eu

dir=${XDG_CACHE_HOME:-$HOME/.cache}/bulkhead-test/node22

[ -x "$dir/bin/node" ] && exit 0
node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null && exit 0
if ! command -v micromamba >/dev/null; then
	echo "node22: install Node 22 or later, or micromamba to have it installed" >&2
	exit 1
fi
micromamba create --quiet --yes --prefix "$dir" --override-channels --channel conda-forge nodejs=22
