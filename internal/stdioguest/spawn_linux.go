package stdioguest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/channel/mux"
	"github.com/bulkhead/bulkhead/internal/forkexec"
	native "github.com/bulkhead/bulkhead/internal/guest"
	"github.com/bulkhead/bulkhead/internal/seccomp"
)

const loadFilter = "load the seccomp filter"

func (g *guest) start() (err error) {
	landlock := -1
	if native.LandlockABI() >= native.MinLandlock {
		if landlock, err = native.LandlockRules(g.spec.Entries); err != nil {
			return fmt.Errorf("make the Landlock rules: %w", err)
		}
		defer unix.Close(landlock)
	}
	restore, err := g.lendStreams()
	if err != nil {
		return err
	}
	defer restore()

	policy := seccomp.Policy{Subprocess: g.spec.Subprocess, UnixSockets: seccomp.Denied, SetID: unix.S_ISUID, Notify: g.spec.Resolver != "" && !g.launch.OwnNetwork}
	if g.launch.RootGroup {
		policy.SetID |= unix.S_ISGID
	}
	if g.spec.UnixSockets {
		policy.UnixSockets = seccomp.Granted
	}
	err = g.spawn(policy, landlock)
	if failed, ok := errors.AsType[forkexec.CallError](err); ok && failed.Name == loadFilter && policy.Notify {
		policy.Notify = false // no restriction rests on it
		err = g.spawn(policy, landlock)
	}
	if failed, ok := errors.AsType[forkexec.CallError](err); ok && failed.Name == forkexec.Execute {
		g.step = native.StepExec
	}
	return err
}

func (g *guest) spawn(policy seccomp.Policy, landlock int) error {
	own, err := settleThreads()
	if err != nil {
		return err
	}
	// A session's first group is an orphan, and gVisor hangs one up if a member is reaped while another is paused.
	s := &forkexec.Script{SameSession: underGVisor()}
	s.Limit(unix.RLIMIT_CORE, 0)
	if g.launch.Threads > 0 {
		var outer unix.Rlimit
		_ = unix.Getrlimit(unix.RLIMIT_NPROC, &outer)
		s.Limit(unix.RLIMIT_NPROC, min(uint64(g.launch.Threads+own), outer.Max))
	}
	if g.mapsUser() {
		if err := mapUser(s, g.spec.User); err != nil {
			return err
		}
	}
	if landlock >= 0 {
		s.Add("enforce Landlock", unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(landlock), 0)
	} else {
		s.Add("forbid SIGSTOP", unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, forkexec.Address(s, seccomp.NoStop().Program()))
	}
	var flags uintptr
	if policy.Notify {
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	listener := s.Add(loadFilter, unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, forkexec.Address(s, seccomp.Server(policy).Program()))
	if err := s.Exec(lookUp(g.spec.Path, g.spec.Env), g.spec.Dir, g.spec.Args, g.spec.Env); err != nil {
		return err
	}
	pid, values, err := s.Run(nil)
	if err != nil {
		return err
	}
	g.child = pid
	if g.mapsUser() {
		if err := endMapping(); err != nil {
			return err
		}
	}
	// When memory runs out, the guest should live to say so.
	_ = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", []byte("1000"), 0)
	if policy.Notify {
		go g.network.capture(seccomp.Listener(values[listener]))
	}
	return nil
}

// lookUp finds a bare name. What it returns for one that isn't there fails to execute.
func lookUp(name string, env []string) string {
	if strings.Contains(name, "/") {
		return name
	}
	path := backend.ImagePath
	if i := slices.IndexFunc(env, func(pair string) bool { return strings.HasPrefix(pair, "PATH=") }); i >= 0 {
		path = env[i][len("PATH="):]
	}
	for _, dir := range filepath.SplitList(path) {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); err == nil && filepath.IsAbs(dir) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return file
		}
	}
	return ""
}

// lendStreams puts the command's pipes at descriptors 0 to 2, which the child
// shares until it executes, and starts to relay them.
func (g *guest) lendStreams() (restore func(), err error) {
	stderr, err := unix.FcntlInt(2, unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	for fd, stream := range []*mux.Stream{g.Stdin, g.Stdout, g.Stderr} {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			return nil, err
		}
		theirs, ours := ends[min(fd, 1)], ends[1-min(fd, 1)]
		if err := errors.Join(unix.Dup3(theirs, fd, 0), unix.Close(theirs), unix.SetNonblock(ours, true)); err != nil {
			return nil, err
		}
		pipe := os.NewFile(uintptr(ours), "pipe")
		if fd == 0 {
			go channel.Relay(pipe, stream)
		} else {
			g.outputs.Go(func() { channel.Relay(stream, pipe) })
		}
	}
	if g.launch.OneOutput {
		err = unix.Dup3(1, 2, 0)
	}
	return func() {
		for fd := range 3 {
			_ = unix.Dup3(stderr, fd, 0)
		}
		unix.Close(stderr)
	}, err
}
