#!/bin/sh
# Installs mcp-server-fetch, whose distributions a test repacks as wheels for an index of its own.
set -eu

dir=${XDG_CACHE_HOME:-$HOME/.cache}/bulkhead-test/fetch

[ -x "$dir/bin/mcp-server-fetch" ] && ls "$dir"/conda-meta/cryptography-* >/dev/null 2>&1 && exit 0
if ! command -v micromamba >/dev/null; then
	echo "fetch: install micromamba to have mcp-server-fetch installed" >&2
	exit 1
fi
# The wheel of mcp asks for pyjwt[crypto], and conda's package of it leaves that extra out.
micromamba create --quiet --yes --prefix "$dir" --override-channels --channel conda-forge mcp-server-fetch cryptography
