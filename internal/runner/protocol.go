// Package runner keeps sandboxes started ahead of need, each for one command.
//
// What runs in a waiting sandbox is this program, as its agent. The agent takes
// the files and the command over its standard streams, runs the command, kills
// all that is left, and hands the files back. It is as confined as the command,
// which can tamper with it: the host bounds all that it says and, whatever it
// does, destroys the sandbox.
package runner

import (
	"io"
	"io/fs"
	"strconv"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// The folders of a command.
const (
	WorkDir    = "/app/scratch"
	CommandDir = "/app/command"
)

// agentName is the agent's whole command line. It holds the protocol's version.
const agentName = "bulkhead-agent-1"

// agentThreads is how many threads the agent starts, and then has for good.
const agentThreads = 12

// CommandQuota is the size of CommandDir.
const CommandQuota = 8 << 20

// User is the uid and gid of a command.
const User = 10001

// Profile returns m with the user and the folders of a sandbox for code.
func Profile(m manifest.Manifest, quota int64) *manifest.Manifest {
	m.User = User
	m.Filesystem.Scratch = []manifest.Scratch{
		{Path: WorkDir, Size: quota}, {Path: CommandDir, Size: CommandQuota}, {Path: "/tmp", Size: 64 << 20}, {Path: "/dev/shm", Size: 16 << 20},
	}
	return &m
}

const (
	// In both directions.
	kindEntry channel.Kind = iota + 1 // a path, a mode, a time in nanoseconds, a size, a symlink's target
	kindData                          // part of the last entry or, after kindRun, of the input, which an empty one ends

	// From the host.
	kindInspect // folders
	kindRun     // the number of arguments, the arguments, the variables
	kindKeep    // hand the files back afterwards
	kindLook    // a folder, a path in it, an offset, a length

	// From the agent.
	kindFacts    // each folder's size, negated unless it is noexec; -1 if it has none
	kindStarting // the files are in place, and the time-out begins
	kindStdout   // output
	kindStderr   // output
	kindExited   // the status, the time taken in nanoseconds
	kindDone     // if it failed: the reason, and one of the classes below
)

// The classes of failure.
const (
	classNotExist = "not_exist"
	classOutside  = "outside"
)

const (
	chunk    = 64 << 10
	maxFrame = chunk + 16<<10
	// maxCommand is above what a kernel takes as arguments.
	maxCommand = 8 << 20
)

// sender writes whole frames, from any goroutine.
type sender struct {
	mu sync.Mutex
	w  io.Writer
}

func (s *sender) send(kind channel.Kind, fields ...string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return channel.New(kind, fields...).Send(s.w)
}

// stream sends all of r, in frames of one kind.
func (s *sender) stream(kind channel.Kind, r io.Reader, buffer []byte) error {
	for {
		n, err := r.Read(buffer)
		if n > 0 {
			if err := s.send(kind, string(buffer[:n])); err != nil {
				return err
			}
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Entry describes a file.
type Entry struct {
	Path    string
	Mode    fs.FileMode
	ModTime time.Time
	Size    int64
	target  string
}

func (s *sender) entry(e Entry) error {
	return s.send(kindEntry, e.Path, decimal(int64(e.Mode)), decimal(e.ModTime.UnixNano()), decimal(e.Size), e.target)
}

func parseEntry(f channel.Frame) Entry {
	return Entry{f.Field(0), fs.FileMode(f.Int(1)), time.Unix(0, int64(f.Int(2))), int64(f.Int(3)), f.Field(4)}
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
