#!/bin/sh
# Installs GoReleaser and rpm, for the tests of the packages, and the shells, for those of completion.
set -eu

cache=${XDG_CACHE_HOME:-$HOME/.cache}/bulkhead-test

if ! { command -v zsh && command -v fish && command -v rpm && [ -f /usr/share/bash-completion/bash_completion ]; } >/dev/null; then
	apt-get update -qq
	apt-get install -qq --yes --no-install-recommends bash-completion zsh fish rpm
fi

# conda PROGRAM PACKAGE
conda() {
	if [ -x "$cache/$1/bin/$1" ] || command -v "$1" >/dev/null; then
		return
	fi
	if ! command -v micromamba >/dev/null; then
		echo "dist: install $1, or micromamba to have it installed" >&2
		exit 1
	fi
	micromamba create --quiet --yes --prefix "$cache/$1" --override-channels --channel conda-forge "$2"
}
conda goreleaser 'goreleaser>=2.11,<3'
conda pwsh powershell
