// Package forkexec starts a command under limits and filters that its guest
// must not have. Go has no hook between fork and exec, and a second start of
// this binary would cost milliseconds, so the child runs a prepared list of
// system calls instead.
package forkexec
