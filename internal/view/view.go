// Package view plans the files that a sandbox sees. A plan is plain data, which
// each backend builds by its own means.
package view

import "io/fs"

// Kind says what appears at a path.
type Kind string

// The kinds of entry.
const (
	Bind    Kind = "bind"    // the host's file, folder or symlink at the same path
	Scratch Kind = "scratch" // an empty, writable folder in memory
	Hide    Kind = "hide"    // an empty, read-only stand-in, which later entries may fill
	Link    Kind = "link"    // a symlink to Data
	File    Kind = "file"    // a read-only file that holds Data
)

// Entry is one path inside the sandbox. No folder above it is a symlink.
type Entry struct {
	Kind Kind
	Path string
	// Source is the host's path, where that is not Path.
	Source string `json:",omitempty"`
	Data   string
	// Dir is set if a Bind or Hide is of a folder.
	Dir      bool
	Writable bool
	// Size bounds a Scratch, in bytes; zero leaves that to the backend. NoExec keeps its files from being executed.
	Size   int64 `json:",omitempty"`
	NoExec bool  `json:",omitempty"`
	// Private marks a folder of the server's own, where its Unix sockets work.
	Private bool
	// Guard marks an entry that hides or protects a path inside a grant.
	Guard bool
	// Covers is the host's file that a Guard was planned for.
	Covers fs.FileInfo `json:"-"`
}

// View lists entries so that each comes after those above it.
type View struct {
	Entries []Entry
	Home    string
	Dir     string // where the command starts
	// Warnings are what a person should know about the grants.
	Warnings []string
}

// Guarded lists the paths inside grants that are hidden, or else read-only.
func (v View) Guarded(kind Kind) []string {
	var paths []string
	for _, e := range v.Entries {
		if e.Guard && e.Kind == kind {
			paths = append(paths, e.Path)
		}
	}
	return paths
}
