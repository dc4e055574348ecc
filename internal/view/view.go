// Package view plans the files that a sandbox sees. A plan is plain data, which
// each backend builds by its own means.
package view

// Kind says what appears at a path.
type Kind string

// The kinds of entry.
const (
	Bind    Kind = "bind"    // the host's file or folder at the same path
	Scratch Kind = "scratch" // an empty, writable folder in memory
	Hide    Kind = "hide"    // an empty, read-only stand-in over a host path
	Link    Kind = "link"    // a symlink to Data
	File    Kind = "file"    // a read-only file that holds Data
)

// Entry is one path inside the sandbox.
type Entry struct {
	Kind Kind
	Path string
	Data string
	// Dir is set if a Bind or Hide is of a folder.
	Dir      bool
	Writable bool
	// Private marks a folder of the server's own, where its Unix sockets work.
	Private bool
}

// View lists entries so that each comes after those above it.
type View struct {
	Entries []Entry
	Home    string
	Dir     string // where the command starts
}
