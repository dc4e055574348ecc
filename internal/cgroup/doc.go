// Package cgroup holds a sandbox to its memory, CPU and process limits with
// Linux control groups: v1, v2, or a v2 scope that systemd delegates.
//
// The guest stays outside the group, so that it is neither counted nor killed.
// Its child joins through [Group.Entry] before it runs the server.
package cgroup
