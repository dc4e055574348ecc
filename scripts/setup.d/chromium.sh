#!/bin/sh
# Installs Chromium, and the fonts in which the dashboard's screenshot is taken.
set -eu

if ! command -v chromium >/dev/null || [ ! -d /usr/share/fonts/truetype/liberation ] || [ ! -d /usr/share/fonts/truetype/dejavu ]; then
	apt-get update -qq
	apt-get install -qq --yes --no-install-recommends chromium fonts-liberation fonts-dejavu-core
fi
