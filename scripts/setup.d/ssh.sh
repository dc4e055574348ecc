#!/bin/sh
# Installs ssh-agent, for the test of a granted socket.
set -eu

if ! command -v ssh-agent >/dev/null; then
	apt-get update -qq
	apt-get install -qq --yes --no-install-recommends openssh-client
fi
