package kubernetes

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/backend/attach"
)

// leaseFolder holds an empty file for each lease, named PLACE-ID and locked by its gateway.
const leaseFolder = "pods-v1"

// maxSwept is how many dead leases one new lease takes on.
const maxSwept = 100

// lease stands for a process's pods in one namespace, which carry its id. If
// the process dies, its janitor deletes them; if that dies too, the next lease
// in the same place does. Nothing else is ever deleted.
type lease struct {
	id, key string
	client  kubectl
	lock    *flock.Flock
	// leash is the janitor's input, whose end sets it off.
	leash *os.File
	pods  int
	// untidy is set if a pod may have been left.
	untidy bool
	swept  chan struct{}
}

var leases struct {
	sync.Mutex
	held map[string]*lease
}

func unique() string { return strings.ToLower(rand.Text()[:12]) }

// takeLease is called for each pod, and release once that is deleted.
func takeLease(client kubectl, state string) (*lease, error) {
	prefix := filepath.Join(state, leaseFolder, fmt.Sprintf("%.8x-", sha256.Sum256([]byte(client.place))))
	key := strings.Join(append([]string{prefix}, client.flags...), "\x00")
	leases.Lock()
	defer leases.Unlock()
	l := leases.held[key]
	if l == nil {
		l = &lease{id: unique() + unique(), key: key, client: client, swept: make(chan struct{})}
		if err := l.begin(prefix); err != nil {
			return nil, err
		}
		if leases.held == nil {
			leases.held = map[string]*lease{}
		}
		leases.held[key] = l
	}
	l.pods++
	return l, nil
}

func (l *lease) begin(prefix string) error {
	// No sweep may find the new file before it is locked.
	unlock, err := atomicfile.Lock(context.Background(), filepath.Join(filepath.Dir(prefix), "lock"), callTimeout)
	if err != nil {
		return err
	}
	defer unlock()
	dead := lockDead(prefix)
	go func() {
		defer close(l.swept)
		if len(dead) == 0 {
			return
		}
		err := l.client.deleteAll(slices.Collect(maps.Keys(dead))...)
		for _, lock := range dead {
			if lock.Close(); err == nil {
				os.Remove(lock.Path())
			}
		}
	}()
	l.lock = flock.New(prefix + l.id)
	if err := l.lock.Lock(); err != nil {
		return err
	}
	if err := l.startJanitor(); err != nil {
		l.lock.Close()
		os.Remove(l.lock.Path())
		return err
	}
	return nil
}

// lockDead returns the leases of a place whose gateways are gone, by id.
func lockDead(prefix string) map[string]*flock.Flock {
	dead := map[string]*flock.Flock{}
	files, _ := os.ReadDir(filepath.Dir(prefix))
	for _, file := range files {
		if id, here := strings.CutPrefix(file.Name(), filepath.Base(prefix)); here && isID(id) && len(dead) < maxSwept {
			lock := flock.New(prefix + id)
			if locked, _ := lock.TryLock(); locked {
				dead[id] = lock
			}
		}
	}
	return dead
}

// isID keeps a stray file's name from widening a selector.
func isID(id string) bool {
	return id != "" && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

func (k kubectl) deleteAll(ids ...string) error {
	_, err := k.output(context.Background(), nil, "delete", "pods", "--selector="+gatewayLabel+" in ("+strings.Join(ids, ",")+")", "--wait=false")
	return err
}

func (l *lease) release(deleted bool) {
	leases.Lock()
	l.untidy = l.untidy || !deleted
	l.pods--
	last := l.pods == 0
	if last {
		delete(leases.held, l.key)
	}
	leases.Unlock()
	if !last {
		return
	}
	<-l.swept
	if l.lock.Close(); !l.untidy {
		os.Remove(l.lock.Path())
		_, _ = l.leash.WriteString("\n")
	}
	l.leash.Close()
}

// outlast holds the janitor back until a call has ended, since the call may outlive a killed gateway and only then make its pod.
func (l *lease) outlast(cmd *exec.Cmd) {
	if runtime.GOOS != "windows" {
		cmd.ExtraFiles = []*os.File{l.leash}
	}
}

// janitorArg is followed by a lease's id and file, and kubectl's path and flags.
const janitorArg = "bulkhead-pod-janitor"

func (l *lease) startJanitor() error {
	self := "/proc/self/exe" // it outlasts an upgrade
	if runtime.GOOS != "linux" {
		var err error
		if self, err = os.Executable(); err != nil {
			return err
		}
	}
	input, leash, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	cmd := exec.Command(self, slices.Concat([]string{janitorArg, l.id, l.lock.Path(), l.client.path}, l.client.flags)...)
	cmd.Args[0], cmd.Stdin, l.leash = "bulkhead", input, leash
	attach.Detach(cmd)
	if err := cmd.Start(); err != nil {
		leash.Close()
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

func init() {
	if len(os.Args) < 5 || os.Args[1] != janitorArg || !isID(os.Args[2]) {
		return
	}
	if dismissal, _ := io.ReadAll(os.Stdin); len(dismissal) == 0 && (kubectl{path: os.Args[4], flags: os.Args[5:]}).deleteAll(os.Args[2]) == nil {
		os.Remove(os.Args[3])
	}
	os.Exit(0)
}
