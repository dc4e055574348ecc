#!/bin/bash
# Runs node.sh in namespaces and cgroups of its own until standard input ends,
# as it does when the test is killed, and then removes all of it.
set -u
dir=$1
groups=()

clean_up() {
	trap '' TERM INT HUP
	[ -z "${node:-}" ] || { kill -KILL "$node"; wait "$node"; }
	for group in "${groups[@]}"; do
		for _ in $(seq 300); do
			# A frozen process takes no signal, and runc freezes a container to change its limits.
			find "$group" -name freezer.state -exec sh -c 'echo THAWED >"$0"' {} \;
			find "$group" -depth -type d -exec rmdir {} + 2>/dev/null && break
			sleep 0.1
		done
	done
	rm -rf "$dir"
}
trap clean_up EXIT

while IFS=: read -r _ controllers path; do
	root=/sys/fs/cgroup/${controllers#name=}
	[ -n "$controllers" ] || [ ! -d /sys/fs/cgroup/unified ] || root=/sys/fs/cgroup/unified
	# In version 2, a group that has processes can hand no controllers down.
	[ -n "$controllers" ] || path=
	[ -d "$root$path" ] || path=
	group=$root$path/${dir##*/}
	mkdir "$group" || exit
	groups+=("$group")
	for file in cpuset.cpus cpuset.mems; do
		[ "$controllers" != cpuset ] || cat "$group/../$file" >"$group/$file"
	done
done </proc/self/cgroup
printf '%s\n' "${groups[@]}" >"$dir/cgroups"

(
	for group in "${groups[@]}"; do
		echo "$BASHPID" >"$group/cgroup.procs" || exit
	done
	exec unshare --net --mount --uts --ipc --cgroup --pid --kill-child --mount-proc bash "$dir/node.sh" "$dir"
) </dev/null &
node=$!
echo "$node" >"$dir/pid"
read -r _
