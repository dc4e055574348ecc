// Package adopt moves the servers of MCP clients' configs into Bulkhead, and back.
//
// An imported server's manifest is an entry of the user's config, and the
// client's entry becomes "bulkhead run NAME". Survey reads, Propose plans, and
// neither changes or starts anything. Apply tries each server confined, and
// commits those that list their tools.
package adopt

import (
	"cmp"
	"os"
	"runtime"
	"slices"

	"github.com/bulkhead/bulkhead/internal/clients"
	"github.com/bulkhead/bulkhead/internal/clients/clientfile"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// State is what has become of a client's entry.
type State string

// The states.
const (
	Confined   State = "confined"   // it started through Bulkhead already
	Unconfined State = "unconfined" // and is left so
	Disabled   State = "disabled"
	Planned    State = "planned"
	Imported   State = "imported"
	Failed     State = "failed" // and is as it was
	Restored   State = "restored"
)

// Server is one entry of a client's file. It holds no token, and no variable's value.
type Server struct {
	// Name is the client's, and Entry is the one in Bulkhead's config.
	Name   string `json:"name"`
	Entry  string `json:"entry,omitempty"`
	Client string `json:"client,omitempty"`
	File   string `json:"file"`
	// Project is set for an entry that applies in one folder.
	Project string `json:"project,omitempty"`
	State   State  `json:"state"`
	// Runs names the package, image or program.
	Runs   string  `json:"runs,omitempty"`
	Grants *Grants `json:"grants,omitempty"`
	// Tools is how many it listed, confined.
	Tools *int `json:"tools,omitempty"`
	// Problem says why it is unconfined, or what failed.
	Problem *fault.Error `json:"problem,omitempty"`
	// Notes say what a person may still have to do.
	Notes []string `json:"notes,omitempty"`

	config   clients.Config
	original clientfile.Entry
	file     *clientfile.File
	move     *move
}

// FileProblem is a file that can't be read.
type FileProblem struct {
	File    string       `json:"file"`
	Problem *fault.Error `json:"problem"`
}

// Report is all that was found.
type Report struct {
	Files      []string      `json:"files"`
	Unreadable []FileProblem `json:"unreadable"`
	Servers    []*Server     `json:"servers"`

	caller config.Caller
	self   string
}

// Scope narrows a command to some files and some servers. Empty lists mean all.
type Scope struct {
	Files, Servers []string
}

func (s Scope) takes(names ...string) bool {
	return len(s.Servers) == 0 || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(s.Servers, name) })
}

// check refuses a name that selects nothing.
func (s Scope) check(servers []*Server, among string) error {
	for _, name := range s.Servers {
		if !slices.ContainsFunc(servers, func(s *Server) bool { return s.Name == name || s.Entry == name }) {
			return fault.New(fault.ExitUsage, "unknown_server", "%s no server %q", among, name).Fix("bulkhead import --check lists them")
		}
	}
	return nil
}

func machine(caller config.Caller) clients.Machine {
	return clients.Machine{System: runtime.GOOS, Home: caller.Dirs.UserHome, Dir: caller.Dir, Getenv: os.Getenv}
}

func newReport(caller config.Caller) *Report {
	return &Report{Files: []string{}, Unreadable: []FileProblem{}, Servers: []*Server{}, caller: caller}
}

// In lists the servers in any of the states.
func (r *Report) In(states ...State) []*Server {
	return slices.DeleteFunc(slices.Clone(r.Servers), func(s *Server) bool { return !slices.Contains(states, s.State) })
}

func (s *Server) end(state State, err error) { s.State, s.Problem = state, fault.From(err) }

func (s *Server) note(note string) {
	if !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

func (s *Server) clientTitle() string { return cmp.Or(s.config.Client.Title, "the client") }

func problem(code, format string, args ...any) *fault.Error {
	return fault.New(fault.ExitFailed, code, format, args...)
}
