// Package program finds a command on this machine, and the files that it needs to run.
package program

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Program is a command, resolved.
type Program struct {
	// Path is the absolute path to execute; Args includes the program's own name.
	Path string   `json:"path"`
	Args []string `json:"args"`
	// Module is set if Path is WebAssembly. It sees neither the system nor its own file.
	Module bool `json:"module,omitempty"`
	// Image is set if the program runs on an image's system folders, not the
	// host's. Path is then a path there, or a name to look up there.
	Image string `json:"image,omitempty"`
	// Dir is set if it must start in a folder of that image's, or of its project.
	Dir string `json:"dir,omitempty"`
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
	// HomeEnv maps more variables to paths below the private home.
	HomeEnv map[string]string `json:"-"`
	// Identity names what runs, and stays the same when a package's version
	// or an interpreter's location changes. It keys the private home.
	Identity []string `json:"-"`
}

// Resolve finds argv's command for a caller in dir. It only reads files.
func Resolve(argv []string, dir string) (Program, error) {
	return Caller{Dir: dir}.Resolve(argv)
}

// Caller is the point of view from which a command is looked up.
type Caller struct {
	Dir string
	// Path is searched before this process's PATH.
	Path string
	// Read and Write are the server's grants. What lies under a write grant
	// may be the server's own work, so it can't widen the view.
	Read, Write []string
}

// Resolve finds argv's command and what it needs. It only reads files.
func (c Caller) Resolve(argv []string) (Program, error) {
	if len(argv) == 0 || argv[0] == "" {
		return Program{}, fault.Usage("there is no command to run").Fix("name one after --")
	}
	r := newResolver(c)
	if IsModule(argv, c.Dir) {
		return r.webAssembly(argv)
	}
	path, err := r.find(argv[0])
	if err != nil {
		return Program{}, err
	}
	if err := r.command(path, slices.Clone(argv[1:]), 0); err != nil {
		return Program{}, err
	}
	return r.Program, nil
}

// Find returns the absolute path of a command, past any version manager's shim.
func (c Caller) Find(name string) (string, error) { return newResolver(c).find(name) }
