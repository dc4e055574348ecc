#!/usr/bin/env bash
# Installs Docker, Podman and gVisor, which the tests start for themselves, and
# BusyBox for the images that they import.
set -euo pipefail
export PATH="$PATH:/usr/sbin:/sbin"

missing=()
for pair in dockerd:docker.io podman:podman runc:runc runsc:runsc busybox:busybox-static unshare:util-linux; do
	command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
if [ ${#missing[@]} -gt 0 ]; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi
