// Package program finds a command on this machine, and the files that it needs to run.
package program

// Program is a command, resolved.
type Program struct {
	// Path is the absolute path to execute; Args includes the program's own name.
	Path string   `json:"path"`
	Args []string `json:"args"`
	// Runtime lists the files and folders, beyond the system's, that the
	// program runs from: an interpreter's prefix, an installed package. They
	// appear read-only. Symlinks on the way to each are reproduced.
	Runtime []string `json:"runtime,omitempty"`
	// Projects lists folders of the user's own that hold the script. They
	// appear read-only, without .env* and .git.
	Projects []string `json:"projects,omitempty"`
	// Bin lists folders to put in front of PATH.
	Bin []string `json:"bin,omitempty"`
	// Env holds NAME=VALUE pairs that the program can't run without.
	Env []string `json:"-"`
	// Identity names what runs, and stays the same when a package's version
	// or an interpreter's location changes. It keys the private home.
	Identity []string `json:"-"`
}
