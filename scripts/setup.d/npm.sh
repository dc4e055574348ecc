#!/bin/sh
# Installs the tests' pinned npm packages, as testbed.NPM would one set at a time while a test waits.
set -eu
cd "$(dirname "$0")/../.."

mkdir -p .cache
for dir in testdata/npm/*; do
	case $dir in */typescript | */peers) continue ;; esac # those of the linter and the benchmarks
	stamp=$dir/node_modules/.installed-$(sha256sum <"$dir/package-lock.json" | cut -d' ' -f1)
	(
		flock 9
		[ -e "$stamp" ] || { npm ci --prefix "$dir" --ignore-scripts --no-audit --no-fund --loglevel=error && touch "$stamp"; }
	) 9>".cache/npm-${dir##*/}.lock"
done
