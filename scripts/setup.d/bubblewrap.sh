#!/usr/bin/env bash
# The yardstick of the start-up benchmark.
set -euo pipefail
command -v bwrap >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends bubblewrap; }
