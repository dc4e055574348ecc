package manage

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/mcpregistry"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/tier"
)

const (
	defaultFound, maxFound = 20, 100
	// startPatience is how long a connect waits for the server's tools.
	startPatience = 30 * time.Second
)

func (j *job) registry(cfg *config.Config) mcpregistry.Client {
	return mcpregistry.Client{Registry: cfg.Registry(), Dirs: j.opts.Host.Dirs, Notify: j.opts.Host.Notify}
}

func (j *job) discover() (any, error) {
	args := struct {
		Query string
		Limit int
	}{Limit: defaultFound}
	if err := j.arguments(&args); err != nil {
		return nil, err
	}
	if args.Limit < 1 || args.Limit > maxFound {
		return nil, refusal("invalid_arguments", "limit must be from 1 to %d", maxFound)
	}
	cfg := j.roster().config
	found, more, err := j.registry(cfg).Search(j.ctx, args.Query, args.Limit)
	return map[string]any{"servers": mcpregistry.Results(found, cfg.Lists()), "more": more}, err
}

type connectArguments struct {
	Name, Reason string
	Type         mcpregistry.Kind
	Settings     map[string]string
}

func (j *job) connect() {
	var args connectArguments
	var p *proposal
	err := j.arguments(&args)
	if err == nil {
		p, err = j.proposeConnect(args)
	}
	if err != nil {
		j.finish(nil, err)
		return
	}
	j.record.Target = p.server
	p.reason, p.then = args.Reason, func() (any, error) { return j.awaitStart(p.server) }
	if m, err := j.roster().served(p.server); err == nil && !tier.Unapproved(m) {
		j.finish(nil, refusal("already_connected", "it is connected already, as %s", p.server))
		return
	}
	j.propose(p)
}

func (j *job) proposeConnect(args connectArguments) (*proposal, error) {
	name, version, err := mcpregistry.ParseRef(args.Name)
	if err != nil {
		return nil, refusal("invalid_arguments", "name must be a server's name in the registry, as %s gives it; a command, package or URL can't be connected", discoverTool)
	}
	r := j.roster()
	served, _ := r.config.Names(r.profile)
	listings := slices.DeleteFunc(r.config.Listings(), func(l config.Listing) bool { return !strings.HasPrefix(l.Ref, name+"@") })
	if i := slices.IndexFunc(listings, func(l config.Listing) bool { return slices.Contains(served, l.Server) }); i >= 0 {
		// The person's own entry has their secrets and their rules.
		l := listings[i]
		if args.Type != "" || len(args.Settings) > 0 || version != "latest" && l.Ref != args.Name {
			return nil, refusal("invalid_arguments", "the person has set up %s themselves, so give its name alone", l.Ref)
		}
		return &proposal{server: l.Server, summary: "connecting " + l.Ref, edit: func(roster) (change, error) { return change{}, nil }}, nil
	}
	if len(listings) > 0 {
		return nil, refusal("server_disabled", "the person has left %s out of this gateway", name)
	}
	server, err := j.registry(r.config).Get(j.ctx, args.Name)
	if err != nil {
		return nil, err
	}
	return j.proposeEntry(server, args)
}

func (j *job) proposeEntry(server *mcpregistry.Server, args connectArguments) (*proposal, error) {
	if args.Type != "" && !slices.Contains(mcpregistry.Kinds(), args.Type) {
		return nil, refusal("invalid_arguments", "type must be npm, pypi, oci or remote")
	}
	plan, err := server.Plan(server.Registry, mcpregistry.Request{Name: nameFor(server), Kind: args.Type, Values: args.Settings, Untrusted: true})
	if err != nil {
		return nil, err
	}
	for _, s := range plan.Secrets {
		if s.Required {
			return nil, fault.New(fault.ExitFailed, "needs_secret", "%s needs the secret %s, which only a person can give it; ask them to set this server up", server.Ref(), s.Name).
				Fix("to set it up: %s", text.Shell("bulkhead", "add", server.Name))
		}
		plan.Notes = append(plan.Notes, "left out the secret "+s.Name)
	}
	if err := tier.Open(j.opts.Host.Dirs.State).Keep(server.Receipt()); err != nil {
		return nil, err
	}
	return &proposal{
		server: plan.Entry.Name, summary: "connecting " + server.Ref(), notes: plan.Notes,
		preface: []string{"From " + server.Registry + ", where it says: " + server.Description},
		edit: func(r roster) (change, error) {
			connected := 0
			for _, c := range r.changes {
				if c.entry != nil {
					connected++
				}
			}
			if connected >= maxConnected {
				return change{}, refusal("too_many_servers", "%d servers have been connected already; disconnect one first", maxConnected)
			}
			return change{entry: &plan.Entry}, nil
		},
	}, nil
}

// nameFor ends in a digest, since a name owns a private home, pins and logins,
// and any publisher can call a server "github".
func nameFor(server *mcpregistry.Server) string {
	sum := sha256.Sum256([]byte(server.Registry + " " + server.Name))
	short := strings.NewReplacer(".", "-", "_", "-").Replace(config.NameFor(server.Name))
	short = cmp.Or(strings.Trim(short[:min(len(short), 16)], "-"), "server")
	return short + "-" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:12])
}

// awaitStart returns the server's tools, for a client that ignores list changes.
func (j *job) awaitStart(name string) (any, error) {
	m, err := j.roster().served(name)
	if err != nil {
		return nil, err
	}
	all, err := j.listTools()
	for deadline := time.Now().Add(startPatience); err == nil && len(toolsOf(name, all)) == 0 && time.Now().Before(deadline); {
		if state := j.stateOf(name); state == status.Running || state == status.Failed {
			all, err = j.listTools()
			break
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-j.ctx.Done():
			err = j.ctx.Err()
		}
	}
	if err == nil && j.stateOf(name) == status.Failed {
		err = refusal("start_failed", "%s was approved, and failed to start; the person can see why in the gateway's log", name)
	}
	s := j.describe(m)
	s.Tools = toolsOf(name, all)
	return s, err
}

func (j *job) disconnect() (any, error) {
	var args struct{ Server string }
	if err := j.arguments(&args); err != nil {
		return nil, err
	}
	err := j.change(func(r roster) (roster, error) {
		if !r.has(args.Server) {
			_, err := r.served(args.Server)
			return r, err
		}
		if j.record.Target = args.Server; r.changes[args.Server].entry != nil {
			return r.without(args.Server), nil
		}
		return r.with(args.Server, change{off: true}), nil
	})
	if err == nil {
		j.opts.Host.Notify(args.Server + ": an agent has disconnected it")
	}
	return map[string]any{"server": args.Server, "disconnected": true}, err
}
