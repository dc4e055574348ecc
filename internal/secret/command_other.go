//go:build !unix

package secret

import "os/exec"

// killAsGroup has no process groups to use here: a time-out ends the command alone.
func killAsGroup(*exec.Cmd) {}
