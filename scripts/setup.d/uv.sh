#!/bin/sh
# Installs uv and Python, for the tests of uvx and pipx lines.
set -eu

dir=${XDG_CACHE_HOME:-$HOME/.cache}/bulkhead-test/uv

if ! command -v python3 >/dev/null; then
	apt-get update -qq
	apt-get install -qq --yes python3
fi
if [ -x "$dir/bin/uv" ] || command -v uv >/dev/null; then
	exit 0
fi
if ! command -v micromamba >/dev/null; then
	echo "uv: install uv, or micromamba to have it installed" >&2
	exit 1
fi
micromamba create --quiet --yes --prefix "$dir" --override-channels --channel conda-forge uv
