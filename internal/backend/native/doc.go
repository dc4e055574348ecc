// Package native confines a command with Linux's own means: namespaces,
// Landlock, seccomp and cgroups. It needs no root and no other program.
package native

// Backend starts native sandboxes. On other systems it refuses.
type Backend struct{}
