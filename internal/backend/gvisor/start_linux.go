package gvisor

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/backend/attach"
	"github.com/bulkhead/bulkhead/internal/backend/native"
	"github.com/bulkhead/bulkhead/internal/cgroup"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/guest"
	"github.com/bulkhead/bulkhead/internal/view"
)

const stageTimeout = time.Minute

// stage carries the guest's channel, and is the process that all of runsc's end with.
type stage struct {
	attach.Carrier
	spec    backend.Spec
	process *os.Process
	channel *channel.Conn
	group   *cgroup.Group
	support cgroup.Support
}

// Start implements backend.Backend.
func (Backend) Start(ctx context.Context, spec backend.Spec) (backend.Process, error) {
	runsc, err := supported(spec.Manifest)
	if err != nil {
		return nil, err
	}
	s, err := startStage(spec)
	if err != nil {
		return nil, err
	}
	if err := s.build(ctx, runsc); err != nil {
		s.Close()
		s.End()
		return nil, err
	}
	limits := spec.Manifest.Limits
	launch := channel.Launch{Threads: limits.MaxPids(), RootGroup: os.Getgid() == 0}
	if !s.support.Memory {
		launch.WatchMemory = int(limits.MaxMemory())
	}
	if !s.support.CPU {
		launch.WatchCPU = limits.MaxCPU()
	}
	// runsc keeps the host's sockets from the server, so the guest needn't deny it its own.
	inside := *spec.Manifest
	inside.UnixSockets, spec.Manifest = true, &inside
	return attach.Start(ctx, s, spec, attach.Options{
		Entries: slices.DeleteFunc(slices.Clone(spec.View.Entries), func(e view.Entry) bool { return !e.Writable }),
		Verify:  func(channel.Facts) (channel.Launch, error) { return launch, nil },
	})
}

func startStage(spec backend.Spec) (*stage, error) {
	ours, theirs, err := channel.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{guest.StageName}, Dir: "/", ExtraFiles: []*os.File{theirs},
		Env: []string{"GOMAXPROCS=1", "GODEBUG=containermaxprocs=0,updatemaxprocs=0"},
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		},
	}
	carrier, err := attach.Spawn(cmd, func() {}) // the kernel removes all of it with its PID 1
	if err != nil {
		ours.Close()
		return nil, native.NoNamespaces(err)
	}
	return &stage{Carrier: carrier, spec: spec, process: cmd.Process, channel: ours}, nil
}

// build makes the cgroup while the stage makes its mounts, and returns once runsc runs.
func (s *stage) build(ctx context.Context, runsc string) error {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { s.channel.Close() })()
	m, entries := s.spec.Manifest, stagedEntries(s.spec)
	b := planBundle(entries, m.Limits.MaxMemory())
	// If the stage has failed already, its reason is waiting to be read.
	_ = s.channel.Send(channel.Spec{Path: runsc, Args: b.arguments(m.UnixSockets), Entries: entries, ScratchSize: m.Limits.MaxMemory()}.Frame())
	config, err := b.config(m.User)
	if err != nil {
		return err
	}
	version, files := s.limit(ctx)
	if _, err := enforcement(m.Limits, s.support); err != nil {
		return err
	}
	_ = s.channel.Send(channel.New(channel.Start, append([]string{string(config), version}, b.sources...)...), files...)
	return native.AwaitStart(s.channel)
}

// limit returns the cgroup's version, and the way into it.
func (s *stage) limit(ctx context.Context) (version string, files []int) {
	if s.group, s.support.Lacks = cgroup.New(ctx, cgroupLimits(s.spec.Manifest.Limits), s.process.Pid); s.group == nil {
		return "", nil
	}
	s.support.Kind, s.support.Lacks = s.group.Kind(), s.group.Lacks()
	s.support.Memory, s.support.CPU, s.support.Pids = s.group.Holds()
	dir, tasks := s.group.Entry()
	if dir != nil {
		return "2", []int{int(dir.Fd())}
	}
	for _, f := range tasks {
		files = append(files, int(f.Fd()))
	}
	return "1", files
}

// End looks at the cgroup before the stage goes, since systemd removes it then.
// A memory limit ends gVisor as a whole, so the guest can't report it.
func (s *stage) End() string {
	var memory, pids bool
	if s.group != nil {
		memory, pids = s.group.Hits()
	}
	_ = s.process.Kill()
	s.channel.Close()
	lastWords := s.Carrier.End()
	if s.group != nil {
		_ = s.group.Close() // what is left is swept by a later start
	}
	if pids {
		s.spec.LimitHit(backend.Pids)
	}
	if memory {
		s.spec.LimitHit(backend.Memory)
		return ""
	}
	return lastWords
}
