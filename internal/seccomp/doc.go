// Package seccomp holds the system call filters that a guest loads, for itself and for the server.
//
// They are assembled here rather than by a library because those build their
// tables of every architecture's calls at init, which each start would pay twice.
package seccomp
