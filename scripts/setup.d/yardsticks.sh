#!/usr/bin/env bash
# The benchmarks' yardsticks: bubblewrap, what sandbox-runtime needs beside it, and tinyproxy without its service.
set -euo pipefail
for program in bwrap socat rg tinyproxy; do
	command -v "$program" >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends bubblewrap socat ripgrep tinyproxy-bin; }
done
