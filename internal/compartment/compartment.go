// Package compartment assembles one confined command from its manifest: the
// secrets, the way out, the file view, the environment and the backend.
package compartment

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/policy"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/secret"
)

// Host is what all compartments of one Bulkhead process share.
type Host struct {
	Dirs  dirs.Dirs
	Audit audit.Recorder
	// Notify tells the person something. It makes the text safe to show.
	Notify func(message string)
	// Calls, if set, holds the tool calls that the compartment works for. Whoever serves one server sets it on a copy.
	Calls *inflight.Set
	// Admit, if set, counts each sandbox against a quota.
	Admit func() (release func(), err error)
	// Operator is set in a tenant's Host, for work that is done for all tenants.
	Operator *Host
	// Witness, if set, follows each sandbox but an install's.
	Witness Witness
	// Publishes lets manifests' ports be opened. A command that only visits a server leaves them to the one that serves it.
	Publishes bool
}

// Options describe one start.
type Options struct {
	Manifest *manifest.Manifest
	Program  program.Program
	// Throwaway gives the command a home that ends with it.
	Throwaway bool
	// As in os/exec, nil is the null device, and a pipe or terminal is handed
	// over as it is. Exposed secrets are masked in Stderr.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// OneOutput sends standard output to Stderr too.
	OneOutput bool
}

// Compartment is a running command.
type Compartment struct {
	host     Host
	name     string
	limits   manifest.Limits
	secrets  secret.Set
	network  *network
	process  backend.Process
	cleanUps []func()
	hints    hints
	// started is closed once process is set, and done when all is over.
	started, done chan struct{}

	mu   sync.Mutex
	exit Exit
}

// Exit is how a compartment ended.
type Exit struct {
	// Status is the command's exit status, or 128+n for a signal.
	Status int
	// Causes says which limits it met, and why Bulkhead stopped it if it did.
	Causes []string
	// Limits names those limits, as Report was told them.
	Limits []string
	// Hint is a change of grants that may mend a failure.
	Hint string
}

func (e Exit) String() string {
	s := fmt.Sprintf("exit status %d", e.Status)
	for _, cause := range e.Causes {
		s += "; " + cause
	}
	return s
}

// Start returns once the command runs. The context bounds the start only.
func Start(ctx context.Context, host Host, opts Options) (_ *Compartment, err error) {
	m := opts.Manifest
	chosen, err := Choose(m)
	if err == nil {
		err = Suits(chosen, opts.Program)
	}
	if err != nil {
		return nil, host.Refused(m, err)
	}
	c := &Compartment{host: host, name: m.Name, limits: m.Limits, started: make(chan struct{}), done: make(chan struct{})}
	defer func() {
		if err != nil {
			c.cleanUp()
			close(c.done)
		}
	}()
	if m.Origin.Install {
		c.host.Witness = nil
	}
	if host.Admit != nil {
		release, err := host.Admit()
		if err != nil {
			return nil, err
		}
		c.cleanUps = append(c.cleanUps, release)
	}
	if opts.Program, err = c.useCatalog(m, opts.Program); err != nil {
		return nil, err
	}
	if c.secrets, err = secret.Resolve(ctx, host.Dirs, m.Secrets); err != nil {
		return nil, err
	}
	c.host.Audit = maskedRecorder{host.Audit, c.secrets}
	c.host.Notify = func(message string) { host.Notify(c.secrets.Mask(message)) }

	spec, err := c.prepare(ctx, opts)
	if err != nil {
		if policy.Exceeded(err) || fault.From(err).Code == "grant_refused" {
			c.recordRefusal(err)
		}
		return nil, err
	}
	streams, err := openStreams(opts, c.secrets.MaskWriter)
	if err != nil {
		return nil, err
	}
	c.cleanUps = append(c.cleanUps, streams.drain)
	defer streams.handedOver()
	spec.Stdin, spec.Stdout, spec.Stderr = streams.child[0], streams.child[1], streams.child[2]

	published, err := c.publish(m)
	if err != nil {
		c.recordRefusal(err)
		return nil, err
	}
	if err := c.record(audit.Record{Event: audit.Connect, Code: string(Isolation(m)), Reason: published}); err != nil {
		return nil, err
	}
	c.hints.manifest = m
	if err := c.watchGit(spec.View); err != nil {
		c.recordRefusal(err)
		return nil, err
	}
	if c.process, err = chosen.Start(ctx, spec); err != nil {
		c.recordRefusal(err)
		return nil, err
	}
	if err := c.watchGuards(spec.View); err != nil {
		c.process.Kill()
		c.process.Wait()
		c.recordRefusal(err)
		return nil, err
	}
	close(c.started)
	go c.finish()
	return c, nil
}

func (c *Compartment) finish() {
	defer close(c.done)
	status := c.process.Wait()
	c.cleanUp()
	c.mu.Lock()
	c.exit.Status, c.exit.Hint = status, c.hints.forExit(status)
	reason := c.exit.String()
	c.mu.Unlock()
	c.recordOrSay(audit.Record{Event: audit.Disconnect, Code: "exited", Reason: reason})
}

func (c *Compartment) cleanUp() {
	for _, undo := range slices.Backward(c.cleanUps) {
		undo()
	}
}

func (c *Compartment) addCause(limit, cause string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.exit.Limits, c.exit.Causes = append(c.exit.Limits, limit), append(c.exit.Causes, cause)
}

// Signal asks the command to handle sig.
func (c *Compartment) Signal(sig os.Signal) error { return c.process.Signal(sig) }

// Kill ends the command and all that it started, at once.
func (c *Compartment) Kill() { c.process.Kill() }

// Stop sends sig, kills what still runs after the grace period, and waits.
func (c *Compartment) Stop(sig os.Signal, grace time.Duration) Exit {
	if c.Signal(sig) != nil {
		c.Kill()
	}
	defer time.AfterFunc(grace, c.Kill).Stop()
	return c.Wait()
}

// Done is closed once the sandbox is gone and its output has been written.
func (c *Compartment) Done() <-chan struct{} { return c.done }

// Wait waits for Done.
func (c *Compartment) Wait() Exit {
	<-c.done
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.exit
}

// Mask replaces this compartment's secrets in text that comes from the server.
func (c *Compartment) Mask(text string) string { return c.secrets.Mask(text) }
