package native

import (
	"cmp"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/guest"
)

// earlyWait is how long an early guest waits for a start.
const earlyWait = time.Second

// early holds a guest that is on its way, or nil in its place if it failed.
var early = make(chan chan *sandbox, 1)

// StartEarly starts a guest for the next Start, so that it loads while this
// process reads its flags. Until then it has been told nothing, and runs nothing.
// Release ends it if no start has taken it.
func StartEarly() (release func()) {
	started := make(chan *sandbox, 1)
	early <- started
	go func() {
		s, _ := startGuest(0) // a start tries again, and reports the failure
		started <- s
	}()
	release = func() {
		if s := takeEarly(); s != nil {
			s.destroy()
		}
	}
	time.AfterFunc(earlyWait, release)
	return release
}

func takeEarly() *sandbox {
	select {
	case started := <-early:
		return <-started
	default:
		return nil
	}
}

func takeGuest(user int) (*sandbox, error) {
	if user == 0 {
		if s := takeEarly(); s != nil {
			return s, nil
		}
	}
	return startGuest(user)
}

// startGuest shows the guest as user, or with 0 as this process's own uid and gid.
func startGuest(user int) (*sandbox, error) {
	ours, theirs, err := channel.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	uid, gid := os.Geteuid(), os.Getegid()
	process, err := os.StartProcess("/proc/self/exe", []string{guest.Name}, &os.ProcAttr{
		// One thread for Go code, and no descriptors kept on the host's cgroup files.
		Env:   []string{"GOMAXPROCS=1", "GODEBUG=containermaxprocs=0,updatemaxprocs=0"},
		Files: []*os.File{nil, nil, nil, theirs}, // the standard streams come with the spec
		Sys: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: cmp.Or(user, uid), HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: cmp.Or(user, gid), HostID: gid, Size: 1}},
			AmbientCaps: guest.Capabilities,
			Setsid:      true,
		},
	})
	if err != nil {
		ours.Close()
		return nil, NoNamespaces(err)
	}
	return &sandbox{guest: process, channel: ours, done: make(chan struct{})}, nil
}
