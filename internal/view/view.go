// Package view plans the files that a sandbox sees. A plan is plain data, which
// each backend builds by its own means.
package view

import (
	"io/fs"
	"path/filepath"
	"slices"
)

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
	// Private marks a folder of the server's own, where its Unix sockets work, or a File that only its user may read.
	Private bool
	// Socket marks a Bind of a Unix socket that the server may connect to.
	Socket bool `json:",omitempty"`
	// Guard marks an entry that hides or protects a path inside a grant.
	Guard bool
	// Fleeting marks a Guard of a folder that the host may well remove and make again.
	Fleeting bool `json:",omitempty"`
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
	// Env holds the variables that lead programs to what is granted.
	Env map[string]string
	// GitFolders lists those that the server may write to.
	GitFolders []string
	HomeLinks  HomeLinks

	granted []string
}

// Covers reports whether a path of the host's is granted, or is part of the server's own program.
func (v View) Covers(path string) bool {
	r, _ := trace(path)
	t := tree{}
	for _, e := range v.Entries {
		t[e.Host()] = e
	}
	return t.shows(r.real) || slices.Contains(v.granted, r.real)
}

// ReadOnlyRepositories lists the working trees that the server may write to, and not commit in.
func (v View) ReadOnlyRepositories() (trees []string) {
	for _, e := range v.Entries {
		if !e.Guard || e.Kind != Bind || e.Source != "" || filepath.Base(e.Path) != ".git" {
			continue
		}
		if own, _ := trace(pointer(filepath.Dir(e.Path), ".git", "gitdir: ")); !slices.Contains(v.GitFolders, own.real) {
			trees = append(trees, filepath.Dir(e.Path))
		}
	}
	return trees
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
