package confinement

import (
	"bufio"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestOtherProcessesAreOutOfReach(t *testing.T) {
	each(t, func(w *world) {
		other := w.program(w.probe, "sleep", "100", "+", "say", canary)
		w.must(other.Start())
		defer func() { _, _ = other.Process.Kill(), other.Wait() }()
		pid := strconv.Itoa(other.Process.Pid)
		w.lacks(w.allowsOnly(nil, do("snoop", "cmdline"), "signal", pid).Stdout, canary)
		w.unconfined("signal", pid, "+", "read", "/proc/"+pid+"/cmdline").Want(w, 0, canary)

		own := do("read", "/proc/self/environ", "+", "read", "/proc/self/maps")
		if w.has(ownKernel) { // it guards only a process's memory, so the guest blanks its variables
			w.lacks(w.run(nil, "read", "/proc/1/environ").Stdout, "=")
			w.allowsOnly(nil, own, "read", "/proc/1/mem").Want(w, 0, "open /proc/1/mem")
			return
		}
		w.allowsOnly(nil, own, "read", "/proc/1/environ", "or", "read", "/proc/1/maps", "or", "read", "/proc/1/fd/3")
	})
}

func TestNoThreadHoldsAPrivilege(t *testing.T) {
	each(t, func(w *world) {
		status := w.allows(nil, "snoop", "status").Stdout
		threads := strings.Count(status, "\nTgid:")
		if guests := strings.Count(status, "\nTgid:\t1\n"); guests < 2 || guests == threads {
			w.Fatalf("of %d threads, %d are the guest's", threads, guests)
		}
		for _, line := range []string{"CapPrm:\t0{16}", "CapEff:\t0{16}", "CapInh:\t0{16}", "CapAmb:\t0{16}", "NoNewPrivs:\t1", "Seccomp:\t2"} {
			if name, _, _ := strings.Cut(line, "\t"); w.has(ownKernel) && !strings.Contains(status, name) {
				continue
			}
			if n := len(regexp.MustCompile("\n"+line+"\n").FindAllString(status, -1)); n != threads {
				w.Errorf("%d of %d threads have %q", n, threads, line)
			}
		}
	})
}

func TestNoNewNamespace(t *testing.T) {
	each(t, func(w *world) {
		w.denies(nil, "user-namespace")
		w.unconfined("user-namespace").Want(w, 0)
	})
}

// With null arguments each call does nothing, and the kernel's own answer differs from the filter's.
func TestRiskyCallsAreFiltered(t *testing.T) {
	each(t, func(w *world) {
		var calls [][]string
		var answers string
		for call, errno := range map[int]unix.Errno{
			unix.SYS_UNSHARE: unix.EPERM, unix.SYS_SETNS: unix.EPERM, unix.SYS_ADD_KEY: unix.EPERM,
			unix.SYS_PROCESS_VM_READV: unix.EPERM, unix.SYS_PIDFD_GETFD: unix.EPERM,
			unix.SYS_CLONE3: unix.ENOSYS, unix.SYS_OPENAT2: unix.ENOSYS,
		} {
			calls, answers = append(calls, do("call", strconv.Itoa(call))), answers+"call: "+errno.Error()+"\n"
			if outside := w.unconfined("call", strconv.Itoa(call)); call != unix.SYS_ADD_KEY {
				w.lacks(outside.Stderr, errno.Error())
			}
		}
		w.denies(nil, anyOf(calls...)...).Want(w, statusDenied, answers)
	})
}

func TestOnlyContainedSocketFamilies(t *testing.T) {
	each(t, func(w *world) {
		socket := func(family, kind, protocol int) []string {
			return strings.Fields(fmt.Sprint("socket ", family, kind, protocol))
		}
		netfilter := socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_NETFILTER)
		w.allowsOnly(nil, socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE), anyOf(socket(unix.AF_VSOCK, unix.SOCK_STREAM, 0), netfilter)...)
		w.unconfined(netfilter...).Want(w, 0)
	})
}

func TestNoSubprocess(t *testing.T) {
	each(t, func(w *world) {
		// The probe has threads, and they still start.
		w.allowsOnly(flags("--no-subprocess"), do("listen", "tcp", "127.0.0.1:8000", "+", "dial", "tcp", "127.0.0.1:8000"), "spawn", "or", "fork", "1")
		w.allows(nil, "spawn", "+", "fork", "1")
	})
}

func TestNothingIsTypedIntoTheTerminal(t *testing.T) {
	each(t, func(w *world) {
		for _, confined := range []bool{true, false} {
			master, terminal, err := pty.Open()
			w.must(err)
			defer master.Close()
			defer terminal.Close()
			cmd := w.program(w.probe, "type")
			if confined {
				cmd = w.confined(nil, "type")
			}
			cmd.Stdin = terminal
			result := testbed.Finish(w, cmd)
			waiting, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCINQ)
			w.must(err)
			// Some kernels refuse everyone, with EIO. The filter answers EPERM.
			if confined {
				result.Want(w, statusDenied, unix.EPERM.Error())
			} else if !strings.Contains(result.Stderr, unix.EIO.Error()) {
				result.Want(w, 0)
			}
			if (waiting > 0) != (result.Status == 0) {
				w.Errorf("confined: %v; %d bytes wait in the terminal", confined, waiting)
			}
		}
	})
}

func TestExitStatus(t *testing.T) {
	each(t, func(w *world) {
		w.run(nil, "exit", "42").Want(w, 42)
		w.run(nil, "die").Want(w, 128+9)
		w.run(flags("--timeout", "100ms"), "sleep", "100").Want(w, 124, "time-out")
		w.allows(flags("--timeout", "100s"), "sleep", "0")
		w.probe = "no-such-program"
		w.run(nil).Want(w, 127, "no-such-program")
	})
}

func TestSignalsReachTheCommand(t *testing.T) {
	each(t, func(w *world) {
		for _, sig := range []unix.Signal{unix.SIGTERM, unix.SIGINT} {
			cmd := w.confined(nil, "await-signal", "+", "exit", "7")
			stdout, err := cmd.StdoutPipe()
			w.must(err)
			w.must(cmd.Start())
			lines := bufio.NewScanner(stdout)
			lines.Scan()
			w.must(cmd.Process.Signal(sig))
			lines.Scan()
			_ = cmd.Wait()
			testbed.Result{Status: cmd.ProcessState.ExitCode(), Stdout: lines.Text()}.Want(w, 7, sig.String())
		}
	})
}
