// Package status lets one Bulkhead process see what the others are running.
// Each keeps a file in the state folder, and a lock on a second one for as long
// as it lives, so that a killed process is told from a running one.
package status

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const (
	version = 1
	// A write is followed by a pause for each server in it, so that the changes of many share the next.
	pause = 500 * time.Microsecond
)

// State is what a server is doing.
type State string

// The states.
const (
	Idle       State = "idle"
	Starting   State = "starting"
	Running    State = "running"
	Restarting State = "restarting"
	Failed     State = "failed"
)

// Server is one server of a gateway.
type Server struct {
	Name      string `json:"name"`
	Tenant    string `json:"tenant,omitempty"`
	State     State  `json:"state"`
	Instances int    `json:"instances"`
	Restarts  int    `json:"restarts"`
	Error     string `json:"error,omitempty"`
	// Manifest is the one in force. Only its Outline is published.
	Manifest *manifest.Manifest `json:"manifest,omitempty"`
}

// Process is one running gateway.
type Process struct {
	Version int       `json:"version"`
	PID     int       `json:"pid"`
	Command string    `json:"command"`
	Started time.Time `json:"started"`
	Config  string    `json:"config,omitempty"`
	// ConfigError says why the last edit of the config is not in force.
	ConfigError string   `json:"config_error,omitempty"`
	Servers     []Server `json:"servers"`
}

func folder(state string) string { return filepath.Join(state, "running") }

// Board keeps this process's file up to date.
type Board struct {
	changed    chan struct{}
	stop, done chan struct{}
}

// NewBoard writes nothing until Publish.
func NewBoard() *Board {
	return &Board{changed: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{})}
}

// Changed has the file written again. It never waits.
func (b *Board) Changed() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// Publish writes what describe returns, now and after each change, until the
// returned function is called. A failure is told to notify, and stops nothing else.
func (b *Board) Publish(state string, describe func() Process, notify func(string)) (withdraw func()) {
	go func() {
		defer close(b.done)
		if err := b.keep(folder(state), describe); err != nil {
			notify("`bulkhead status` won't show this process: " + err.Error())
		}
	}()
	return func() {
		close(b.stop)
		<-b.done
	}
}

func (b *Board) keep(dir string, describe func() Process) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	started := time.Now()
	base := filepath.Join(dir, fmt.Sprintf("%d-%d", started.UnixNano(), os.Getpid()))
	lock := flock.New(base + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer remove(base)
	defer lock.Close()
	if _, err := read(dir); err != nil { // which sweeps
		return err
	}
	for {
		p := describe()
		p.Version, p.PID, p.Started = version, os.Getpid(), started.UTC().Truncate(time.Second)
		p.replaceManifests((*manifest.Manifest).Outline)
		data, err := json.Marshal(p)
		if err == nil {
			err = atomicfile.Write(base+".json", data)
		}
		if err != nil {
			return err
		}
		select {
		case <-time.After(pause * time.Duration(len(p.Servers))):
		case <-b.stop:
			return nil
		}
		select {
		case <-b.changed:
		case <-b.stop:
			return nil
		}
	}
}

func remove(base string) {
	_ = os.Remove(base + ".json")
	_ = os.Remove(base + ".lock")
}

// Read lists the running gateways, oldest first, and removes what killed ones left.
func Read(state string) ([]Process, error) {
	processes, err := ReadWithManifests(state)
	for _, p := range processes {
		p.replaceManifests(func(*manifest.Manifest) *manifest.Manifest { return nil })
	}
	return processes, err
}

// ReadWithManifests is Read with the outline of each server's manifest, where its process gives one.
func ReadWithManifests(state string) ([]Process, error) { return read(folder(state)) }

func (p Process) replaceManifests(with func(*manifest.Manifest) *manifest.Manifest) {
	for i, s := range p.Servers {
		if s.Manifest != nil {
			p.Servers[i].Manifest = with(s.Manifest)
		}
	}
}

func read(dir string) ([]Process, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	processes := []Process{}
	for _, e := range entries {
		base, ok := strings.CutSuffix(filepath.Join(dir, e.Name()), ".json")
		if !ok {
			continue
		}
		// Shared, so that two readers don't take each other for the owner.
		lock := flock.New(base + ".lock")
		if dead, _ := lock.TryRLock(); dead {
			_ = lock.Close()
			remove(base)
			continue
		}
		var p Process
		data, _ := os.ReadFile(base + ".json") // its process may just have ended
		if err := json.Unmarshal(data, &p); err == nil && p.Version == version {
			processes = append(processes, p)
		} else if p.Version > version {
			processes = append(processes, Process{Version: p.Version, PID: p.PID, Started: p.Started, Command: "(newer than this one, which can't show its servers)", Servers: []Server{}})
		}
	}
	return processes, nil
}
