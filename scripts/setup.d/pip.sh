#!/bin/sh
# Installs the system's Python with pip, from which the tests make a stand-in for the default Python image.
set -eu

/usr/bin/python3 -c 'import pip' 2>/dev/null || {
	apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3-pip
}
