#!/usr/bin/env bash
# Installs the parts of the one-node cluster that the tests start for themselves.
set -euo pipefail
export PATH="$PATH:/usr/sbin:/sbin"

missing=()
for pair in containerd:containerd runc:runc ip:iproute2 nsenter:util-linux busybox:busybox-static /usr/lib/cni/bridge:containernetworking-plugins; do
	command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
if [ ${#missing[@]} -gt 0 ]; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

dir=${XDG_CACHE_HOME:-$HOME/.cache}/bulkhead-test/kubernetes
[ -x "$dir/bin/kubelet" ] && exit 0
if ! command -v micromamba >/dev/null; then
	echo "kubernetes: install micromamba to have it installed" >&2
	exit 1
fi
micromamba create --quiet --yes --prefix "$dir" --override-channels --channel conda-forge \
	kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 etcd
