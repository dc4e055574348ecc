// Package cgroupv2 tests the real binary in a virtual machine that is what most
// users have: a kernel with cgroup v2 alone, systemd and AppArmor. Its kernel is
// also the oldest that is tested. scripts/setup.d/cgroupv2.sh builds it.
package cgroupv2
