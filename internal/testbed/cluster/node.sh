#!/bin/bash
# PID 1 of a one-node cluster with no route out. All that it stores is in memory.
set -euo pipefail
dir=$1
[ $$ = 1 ]
mount --make-rprivate /
cd "$dir"
export KUBECONFIG=$dir/kubeconfig HOME=/run

for folder in /run /var/lib /var/log; do
	mount -t tmpfs tmpfs "$folder"
done

# kubelet would write these for the whole machine.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	file=$(mktemp -p /run)
	echo "${setting#*=}" >"$file"
	mount --bind "$file" "/proc/sys/${setting%=*}"
done

# The keeper's cgroups become the roots.
mkdir /run/group
while read -r group; do
	root=$(stat --format=%m "$group")
	mount --bind "$group" /run/group
	umount "$root"
	mount --move /run/group "$root"
done <cgroups
mount --make-rshared /
if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
	mkdir /sys/fs/cgroup/node
	echo 1 >/sys/fs/cgroup/node/cgroup.procs
	sed 's/\b\w/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
fi

# With no kube-proxy, the API server listens on its service's own address.
hostname localhost
ip link set lo up
ip address add 10.96.0.1/32 dev lo
echo 1 >/proc/sys/net/ipv4/conf/all/rp_filter

mkdir -p cni
cat >cni/10-bridge.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/20", "routes": [{"dst": "10.96.0.0/24"}]}}]}
END
cat >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
restrict_oom_score_adj = true
disable_apparmor = true
sandbox_image = "localhost/pause:test"
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$dir/cni"}
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: 20000
makeIPTablesUtilChains: false
volumePluginDir: /run/volume-plugins
resolvConf: /dev/null
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
END

start() { "$@" >"$dir/$1.log" 2>&1 & }
await() { until "$@" >/dev/null 2>&1; do sleep 0.3; done; }

start containerd --config containerd.toml
start etcd --data-dir /var/lib/etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$dir" --secure-port 443 --advertise-address 10.96.0.1 \
	--service-cluster-ip-range 10.96.0.0/24 --token-auth-file tokens.csv --authorization-mode RBAC --allow-privileged --kubelet-preferred-address-types Hostname \
	--service-account-issuer https://10.96.0.1 --service-account-key-file accounts.pem --service-account-signing-key-file accounts.pem
await test -s apiserver.key
await kubectl get --raw /readyz
start kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 --root-ca-file apiserver.crt \
	--controllers serviceaccount,root-ca-cert-publisher,statefulset,persistentvolume-binder
start kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0
start kubelet --kubeconfig kubeconfig --config kubelet.yaml --node-ip 10.96.0.1
await kubectl wait node/localhost --for condition=Ready
# The controller that would lift the taint of a new node doesn't run.
kubectl patch node localhost --patch '{"spec": {"taints": null}}'
touch ready
wait
