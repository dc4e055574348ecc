package filter

import (
	"errors"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Filter is attached to the links of one container.
type Filter struct {
	config Config
	// host is a socket in the namespace of the caller of Attach, where alone the indexes of ends hold.
	host         *netlink.Handle
	ends         []netlink.Link
	reports      *reports
	stopWatching func()
	closed       chan struct{}
	busy         sync.WaitGroup

	mu      sync.Mutex
	policy  *rule.Policy
	machine rule.Machine
}

// Check loads the program, to say whether this process can.
func Check() error {
	header, data := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	const needed = 1<<unix.CAP_NET_ADMIN | 1<<unix.CAP_SYS_ADMIN
	if err := unix.Capget(&header, &data[0]); err != nil || data[0].Effective&needed != needed {
		return noFilter(unix.EPERM)
	}
	r, err := newReports()
	if err != nil {
		return noFilter(err)
	}
	defer r.close()
	program, err := load(nil, r)
	if err != nil {
		return noFilter(err)
	}
	return program.Close()
}

func noFilter(err error) error {
	const otherwise = ", or use network.mode: all, which is every outside address over TCP"
	if errors.Is(err, unix.EPERM) { // the library's own words blame a limit on locked memory
		return fault.NoSandbox("no_filter", "network.mode: direct needs an eBPF filter, which only this machine's root may load").
			Fix("run Bulkhead as root" + otherwise)
	}
	return fault.NoSandbox("no_filter", "can't put the eBPF filter of network.mode: direct in place: %w", err).
		Fix("use Linux 5.11 or later with the modules sch_ingress and cls_bpf" + otherwise)
}

// Attach returns once every packet that leaves the network namespace is filtered.
func Attach(namespace *os.File, c Config) (_ *Filter, err error) {
	host, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return nil, noFilter(err)
	}
	defer func() {
		if err != nil {
			host.Close()
		}
	}()
	ends, err := hostEnds(host, namespace)
	if err != nil {
		return nil, fault.NoSandbox("no_filter", "network.mode: direct can't filter this container: %w", err).
			Fix("run Bulkhead beside a rootful engine whose default network is a bridge, or use network.mode: all")
	}
	f := &Filter{config: c, host: host, ends: ends, closed: make(chan struct{})}
	if f.reports, err = newReports(); err != nil {
		return nil, noFilter(err)
	}
	changed := make(chan struct{}, 1)
	if f.stopWatching, err = watch(c.Dirs, changed); err != nil {
		f.reports.close()
		return nil, noFilter(err)
	}
	f.busy.Go(f.tell)
	if err := f.Update(); err != nil {
		f.Close()
		return nil, err
	}
	f.busy.Go(func() { f.follow(changed) })
	return f, nil
}

// Update applies the rules in force to the machine as it is now. On an error the container must be ended.
func (f *Filter) Update() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isClosed() {
		return nil
	}
	policy := f.config.Policy()
	machine, err := survey(f.host, f.config.Dirs)
	for tries := 0; tries < 10 && errors.Is(err, unix.EINTR); tries++ { // a change interrupted the listing
		machine, err = survey(f.host, f.config.Dirs)
	}
	if err != nil {
		return noFilter(err)
	}
	if policy == f.policy && reflect.DeepEqual(machine, f.machine) {
		return nil
	}
	program, err := load(policy.Table(machine), f.reports)
	if err != nil {
		return noFilter(err)
	}
	defer program.Close()
	for _, end := range f.ends {
		// A link that has gone with its container needs no update.
		if err := attach(f.host, end, program); err != nil && (f.policy == nil || !errors.Is(err, unix.ENODEV)) {
			return noFilter(err)
		}
	}
	f.policy, f.machine = policy, machine
	return nil
}

func (f *Filter) follow(changed <-chan struct{}) {
	for {
		select {
		case <-f.closed:
			return
		case <-changed:
			if err := f.Update(); err != nil {
				f.config.Failed(err)
				return
			}
		}
	}
}

func (f *Filter) tell() {
	// Once closed it reads one ring's worth, even if the link lives on and drops more.
	for n, last := 1, ringSize()/dropSize; last > 0; n++ {
		d, err := f.reports.next()
		if missed := f.reports.missed(); missed > 0 {
			f.config.Overflow(missed)
		}
		if err != nil {
			return
		}
		f.mu.Lock()
		policy, machine := f.policy, f.machine
		f.mu.Unlock()
		if policy != nil && !d.chatter() {
			f.config.Dropped(d.verdict(policy, machine))
		}
		if f.isClosed() {
			last--
		} else if n%perPause == 0 {
			time.Sleep(pause)
		}
	}
}

func (f *Filter) isClosed() bool {
	select {
	case <-f.closed:
		return true
	default:
		return false
	}
}

// Close reports the last drops. It leaves the program on the links, which take it with them.
func (f *Filter) Close() {
	f.mu.Lock()
	close(f.closed)
	f.mu.Unlock()
	f.stopWatching()
	_ = f.reports.reader.Flush() // it fails only on a closed reader
	f.busy.Wait()
	f.host.Close()
	f.reports.close()
}
