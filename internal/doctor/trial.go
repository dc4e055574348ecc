package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

const (
	trialTimeout = time.Minute
	greeting     = "hello from the host"
	// ProbeCommand is the hidden command that runs Probe inside the trial's sandbox.
	ProbeCommand = "doctor-probe"
)

// bait is what the host lays out for the probe to try.
type bait struct {
	Granted, Withheld    string // folders that each hold a file; the first has a listening socket too
	OpenPort, ClosedPort string // on the host's loopback; a rule opens the first
}

// unrecorded keeps a trial, which runs only Bulkhead's own code, off the user's log.
type unrecorded struct{}

func (unrecorded) Record(audit.Record) error { return nil }

// trySandbox runs the probe in a real sandbox. If that fails with network
// rules, it tries again without, since a machine may lack only those.
func trySandbox(ctx context.Context, d dirs.Dirs) []Check {
	checks, err := trial(ctx, d, true)
	if err == nil {
		return checks
	}
	checks, again := trial(ctx, d, false)
	if again != nil {
		return []Check{failed("sandbox", again)}
	}
	return append(checks, failed("network rules", err))
}

func trial(ctx context.Context, d dirs.Dirs, withRules bool) ([]Check, error) {
	b, clean, err := layBait()
	defer clean()
	if err != nil {
		return nil, fmt.Errorf("prepare the trial: %w", err)
	}
	m := &manifest.Manifest{Name: "doctor", Origin: manifest.Origin{Probe: true}, Isolation: manifest.Native, Subprocess: true,
		Filesystem: manifest.Filesystem{Read: []string{b.Granted}}, Network: manifest.Network{Mode: manifest.None}}
	if withRules {
		m.Network = manifest.Network{Mode: manifest.Allowlist, Allow: []string{b.OpenPort}}
	} else {
		b.OpenPort = ""
	}
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	input, err := json.Marshal(b)
	if err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	c, err := compartment.Start(ctx, compartment.Host{Dirs: d, Audit: unrecorded{}, Notify: func(string) {}}, compartment.Options{
		Manifest: m, Program: program.Program{Path: binary, Args: []string{binary, ProbeCommand}},
		Throwaway: true, Stdin: bytes.NewReader(input), Stdout: &stdout, Stderr: &stderr,
	})
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(trialTimeout, c.Kill).Stop()
	exit := c.Wait()
	var checks []Check
	if exit.Status != 0 || json.Unmarshal(stdout.Bytes(), &checks) != nil {
		return nil, fault.NoSandbox("sandbox_failed", "the probe ended with %s: %s", exit, strings.TrimSpace(stderr.String()))
	}
	return checks, nil
}

func layBait() (b bait, clean func(), err error) {
	var listeners []net.Listener
	root, err := os.MkdirTemp("", "bulkhead-doctor-")
	clean = func() {
		for _, l := range listeners {
			l.Close()
		}
		os.RemoveAll(root)
	}
	if err != nil {
		return b, clean, err
	}
	listen := func(network, address string) string {
		l, listenErr := net.Listen(network, address)
		if listenErr != nil {
			err = errors.Join(err, listenErr)
			return ""
		}
		listeners = append(listeners, l)
		go greet(l)
		return l.Addr().String()
	}
	b = bait{Granted: filepath.Join(root, "a"), Withheld: filepath.Join(root, "b")}
	for _, dir := range []string{b.Granted, b.Withheld} {
		err = errors.Join(err, os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	}
	listen("unix", filepath.Join(b.Granted, "socket"))
	b.OpenPort, b.ClosedPort = listen("tcp", "127.0.0.1:0"), listen("tcp", "127.0.0.1:0")
	return b, clean, err
}

func greet(l net.Listener) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		_, _ = conn.Write([]byte(greeting))
		conn.Close()
	}
}
