package stdioguest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/cgroup"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/channel/mux"
	native "github.com/bulkhead/bulkhead/internal/guest"
)

const maxFrame = 256 << 20

var errStarted = errors.New("the command has been started already")

// During init, this goroutine is locked to the main thread, as forking needs.
func init() {
	if len(os.Args) != 2 || os.Args[1] != Arg && os.Args[1] != PodArg || os.Getpid() != 1 {
		return
	}
	runtime.GOMAXPROCS(1)
	open, fromImage := openChannel, []string(nil)
	if os.Args[1] == PodArg {
		open, fromImage = acceptChannel, os.Environ()
	}
	eraseEnvironment()
	// The server may signal PID 1. Caught signals do nothing, and ignored ones would be inherited.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)
	session, err := open()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bulkhead's guest:", err)
		os.Exit(1)
	}
	go func() {
		<-session.Ended()
		os.Exit(0)
	}()
	g := &guest{Session: session, step: native.StepConfine, fromImage: fromImage}
	err = g.run()
	errno, _ := errors.AsType[unix.Errno](err)
	_ = g.Control.Send(channel.New(channel.Failed, g.step, strconv.Itoa(int(errno)), err.Error()))
	<-session.Ended()
	os.Exit(0)
}

// pipes are the guest's own input and output.
type pipes struct {
	io.ReadCloser
	io.Writer
}

// openChannel moves the channel to descriptors that the command won't inherit.
// Nor can it open them through /proc, since this process is not dumpable.
// gVisor doesn't check that, and there a server can garble its own channel.
func openChannel() (*mux.Session, error) {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, err
	}
	var files [2]*os.File
	for fd := range files {
		moved, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
		if err != nil {
			return nil, err
		}
		_ = unix.SetNonblock(moved, true) // else it takes a thread
		files[fd] = os.NewFile(uintptr(moved), "channel")
	}
	if _, err := files[1].WriteString(channel.Greeting); err != nil {
		return nil, err
	}
	return mux.Guest(pipes{files[0], files[1]})
}

type guest struct {
	*mux.Session
	spec    channel.Spec
	launch  channel.Launch
	step    string
	network *network
	group   *cgroup.Observed
	child   int
	outputs sync.WaitGroup
	// fromImage holds the container's own variables, in a pod.
	fromImage []string
}

// run returns only what went wrong.
func (g *guest) run() error {
	frame, err := channel.Read(g.Control, maxFrame)
	if err != nil {
		return err
	}
	if g.spec, err = channel.ParseSpec(frame); err != nil {
		return err
	}
	if g.fromImage != nil {
		takeFromImage(&g.spec, g.fromImage)
	}
	if err := g.prepare(); err != nil {
		return err
	}
	for {
		frame, err := channel.Read(g.Control, maxFrame)
		if err == nil {
			err = g.obey(frame)
		}
		if err != nil {
			return err
		}
	}
}

func (g *guest) prepare() (err error) {
	if err := errors.Join(g.confineSelf(), checkDevices(), writeFiles(g.spec.Entries)); err != nil {
		return err
	}
	g.step = native.StepNetwork
	if g.network, err = openNetwork(g.Session, g.spec.Resolver); err != nil {
		return err
	}
	g.step = native.StepConfine
	g.group = cgroup.Observe("self")
	return g.Control.Send(g.facts().Frame())
}

func (g *guest) obey(frame channel.Frame) (err error) {
	switch frame.Kind {
	case channel.Listen:
		return g.Control.Send(channel.New(channel.Listening, g.network.listenForName(frame.Fields...)))
	case channel.HostPorts:
		return g.Control.Send(channel.New(channel.Listening, g.network.setHostPorts(frame.Fields)))
	case channel.Noted:
		g.network.refusals.Deliver(frame)
		return nil
	case channel.Signal:
		g.signal(unix.Signal(frame.Int(0)))
		return nil
	}
	// Under gVisor the server can open the channel, and a second launch would set its limits anew.
	if g.child != 0 {
		return errStarted
	}
	if g.launch, err = channel.ParseLaunch(frame); err != nil {
		return err
	}
	if err := g.start(); err != nil {
		return err
	}
	err = g.Control.Send(channel.New(channel.Started))
	go g.supervise()
	go g.acceptDials()
	return err
}

func (g *guest) signal(sig unix.Signal) {
	switch sig {
	case unix.SIGINT, unix.SIGQUIT, unix.SIGHUP, unix.SIGWINCH: // a terminal sends these to the whole job
		_ = unix.Kill(-g.child, sig)
	default:
		_ = unix.Kill(g.child, sig)
	}
}

// supervise reaps until the command has ended, and reports that after its last output.
func (g *guest) supervise() {
	stopWatching := g.watch()
	var status syscall.WaitStatus
	for pid := 0; pid != g.child; {
		pid, _ = syscall.Wait4(-1, &status, syscall.WALL, nil)
	}
	stopWatching()
	for err := error(nil); !errors.Is(err, unix.ECHILD); {
		_ = unix.Kill(-1, unix.SIGKILL)
		_, err = syscall.Wait4(-1, nil, syscall.WALL, nil)
	}
	g.outputs.Wait()
	g.network.flush()
	_ = g.Control.Send(channel.New(channel.Exited, strconv.Itoa(backend.Status(status))))
}
