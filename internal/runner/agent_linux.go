package runner

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/environ"
	"github.com/bulkhead/bulkhead/internal/filetree"
)

func init() {
	if len(os.Args) != 1 || os.Args[0] != agentName {
		return
	}
	// The agent kills every process that it can, so it must be a guest's child.
	if os.Getppid() != 1 || os.Getuid() != User {
		_, _ = os.Stderr.WriteString("the command would not run as uid " + decimal(User) + " below the guest\n")
		os.Exit(1)
	}
	a := &agent{in: bufio.NewReaderSize(os.Stdin, chunk), out: &sender{w: os.Stdout}, stop: make(chan os.Signal, 1)}
	signal.Notify(a.stop, syscall.SIGTERM)
	startThreads()
	a.done(a.serve())
	if a.quiet { // else the host waits for the sandbox's end, to learn of limits
		time.Sleep(headStart)
	}
	os.Exit(a.status)
}

type agent struct {
	in     *bufio.Reader
	out    *sender
	stop   chan os.Signal
	status int
	quiet  bool // the command succeeded, with nothing on stderr
}

// startThreads takes all of the agent's threads now: a command may leave none to take.
func startThreads() {
	runtime.GOMAXPROCS(1)
	release := make(chan struct{})
	defer close(release)
	for range agentThreads {
		if threads, _ := os.ReadDir("/proc/self/task"); len(threads) >= agentThreads {
			return
		}
		locked := make(chan struct{})
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			close(locked)
			<-release
		}()
		<-locked
	}
}

func (a *agent) serve() error {
	var files unpacker
	for keep := false; ; {
		f, err := channel.Read(a.in, maxCommand)
		if err != nil {
			return err
		}
		switch f.Kind {
		case kindInspect:
			err = a.out.send(kindFacts, inspect(f.Fields)...)
		case kindEntry:
			err = files.add(parseEntry(f))
		case kindData:
			_, err = files.open.WriteString(f.Field(0))
		case kindKeep:
			keep = true
		case kindLook:
			return a.look(f.Field(0), f.Field(1), int64(f.Int(2)), f.Int(3))
		case kindRun:
			if err = files.finish(); err == nil {
				err = a.run(f.Fields[1:][:f.Int(0)], f.Fields[1:][f.Int(0):])
			}
			if err == nil && keep {
				err = a.pack()
			}
			return err
		}
		if err != nil {
			return err
		}
	}
}

func (a *agent) done(err error) {
	var fields []string
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, exec.ErrNotFound):
		fields = []string{err.Error(), classNotExist}
	case errors.Is(err, filetree.ErrOutside):
		fields = []string{err.Error(), classOutside}
	case err != nil:
		fields = []string{err.Error()}
	}
	_ = a.out.send(kindDone, fields...) // there is nobody else to tell
}

func inspect(dirs []string) (sizes []string) {
	// gVisor's statfs has no flags.
	mounts, _ := os.ReadFile("/proc/self/mounts")
	noExec := map[string]bool{}
	for line := range strings.Lines(string(mounts)) {
		if fields := strings.Fields(line); len(fields) > 3 {
			noExec[fields[1]] = slices.Contains(strings.Split(fields[3], ","), "noexec")
		}
	}
	for _, dir := range dirs {
		size := int64(-1)
		var stat unix.Statfs_t
		if unix.Statfs(dir, &stat) == nil && stat.Blocks > 0 {
			if size = int64(stat.Blocks) * stat.Bsize; !noExec[dir] {
				size = -size
			}
		}
		sizes = append(sizes, decimal(size))
	}
	return sizes
}

func (a *agent) run(args, variables []string) error {
	env := environ.Env{}
	env.Add(os.Environ()...)
	env.Add(variables...)
	if err := errors.Join(os.Chdir(WorkDir), os.Setenv("PATH", searchPath(env))); err != nil {
		return err
	}
	path, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	var ours, theirs [3]*os.File
	for i := range ours {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			return err
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	if err := a.out.send(kindStarting); err != nil {
		return err
	}
	began := time.Now()
	// Not a session of its own, whose group would be an orphan: gVisor hangs one up if a member is reaped while another is paused.
	pid, err := syscall.ForkExec(path, args, &syscall.ProcAttr{
		Env: env.Pairs(), Files: []uintptr{theirs[0].Fd(), theirs[1].Fd(), theirs[2].Fd()}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return &fs.PathError{Op: "execute", Path: path, Err: err}
	}
	for _, f := range theirs {
		f.Close()
	}
	go a.feed(ours[0])
	var output sync.WaitGroup
	var complaint head
	output.Go(func() { _ = a.out.stream(kindStdout, ours[1], make([]byte, chunk)) })
	output.Go(func() { _ = a.out.stream(kindStderr, io.TeeReader(ours[2], &complaint), make([]byte, chunk)) })
	go func() {
		<-a.stop
		killOthers()
	}()

	var status syscall.WaitStatus
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	took := time.Since(began)
	killOthers()
	output.Wait()
	a.status = backend.Status(status)
	a.quiet = a.status == 0 && complaint.String() == ""
	return errors.Join(err, a.out.send(kindExited, decimal(int64(a.status)), decimal(int64(took))))
}

func searchPath(env environ.Env) string {
	if path, set := env["PATH"]; set {
		return path
	}
	return "/usr/local/bin:/usr/bin:/bin"
}

// killOthers spares only the agent and PID 1.
func killOthers() { _ = unix.Kill(-1, unix.SIGKILL) }

func (a *agent) feed(input *os.File) {
	defer input.Close()
	for {
		f, err := channel.Read(a.in, maxFrame)
		if err != nil || f.Field(0) == "" {
			return
		}
		if _, err := input.WriteString(f.Field(0)); err != nil {
			return
		}
	}
}
