package manage

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/gateway/hub"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const defaultRecords, maxRecords = 50, 500

// active is a server as a model sees it. Its error is left out: that may quote its stderr.
type active struct {
	Server   string        `json:"server"`
	State    status.State  `json:"state"`
	Registry string        `json:"registry,omitempty"`
	Tier     manifest.Tier `json:"tier,omitempty"`
	Refused  string        `json:"refused,omitempty"`
	Tools    []wire.Value  `json:"tools"`
}

func (j *job) describe(m *manifest.Manifest) active {
	s := active{Server: m.Name, State: j.stateOf(m.Name)}
	if t := m.Trust; t != nil {
		if s.Registry, s.Tier = t.Registry, t.Tier; t.Refusal != nil {
			s.Refused = t.Refusal.Code
		}
	}
	return s
}

func (j *job) stateOf(name string) status.State {
	for _, s := range j.opts.Status() {
		if s.Name == name {
			return s.State
		}
	}
	return status.Failed
}

// listTools asks as the client would, so what is hidden or held stays so.
func (j *job) listTools() ([]wire.Value, error) {
	params := wire.Object()
	if j.call.Request.Modern() {
		params = wire.Object(wire.Field("_meta", bridge.Meta(j.call.Request)))
	}
	reply, outcome := exchange.Await()
	j.servers.Call(j.call.Via(wire.NewRequest(j.call.Request.ID, "tools/list", params), reply))
	result, err := (<-outcome).Result()
	return slices.Collect(result.Get("tools").Items()), err
}

func toolsOf(server string, all []wire.Value) []wire.Value {
	prefix := hub.Prefix(server)
	return slices.DeleteFunc(append([]wire.Value{}, all...), func(t wire.Value) bool { return !strings.HasPrefix(t.Get("name").Text(), prefix) })
}

func (j *job) list() (any, error) {
	var args struct{ Server string }
	if err := j.arguments(&args); err != nil {
		return nil, err
	}
	r := j.roster()
	names, _ := r.Names(r.profile)
	if args.Server != "" {
		if _, err := r.served(args.Server); err != nil {
			return nil, err
		}
		names = []string{args.Server}
	}
	all, err := j.listTools()
	servers := []active{}
	for _, name := range names {
		m, err := r.Server(name)
		if err != nil {
			m = &manifest.Manifest{Name: name}
		}
		s := j.describe(m)
		s.Tools = toolsOf(name, all)
		for i := 0; i < len(s.Tools) && args.Server == ""; i++ {
			s.Tools[i] = wire.Object(wire.Field("name", s.Tools[i].Get("name")))
		}
		servers = append(servers, s)
	}
	return map[string]any{"servers": servers}, err
}

func (j *job) manifest() (any, error) {
	var args struct{ Server string }
	if err := j.arguments(&args); err != nil {
		return nil, err
	}
	return j.manifestOf(args.Server)
}

// manifestOf picks what a model may see. Arguments, a URL's path and the sources of secrets may hold tokens.
func (j *job) manifestOf(name string) (any, error) {
	m, err := j.roster().served(name)
	if err != nil {
		return nil, err
	}
	j.record.Target = name
	secrets := []map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		secrets = append(secrets, map[string]any{"name": name, "hosts": orEmpty(m.Secrets[name].Hosts), "exposed": m.Secrets[name].Expose})
	}
	view := map[string]any{
		"server": m.Name, "secrets": secrets,
		"network": map[string]any{"mode": m.Network.Mode, "allow": orEmpty(m.Network.Allow), "deny": orEmpty(m.Network.Deny)},
	}
	if m.Trust != nil {
		view["tier"] = m.Trust.Tier
	}
	if m.Remote != nil {
		if u, err := url.Parse(m.Remote.URL); err == nil {
			view["remote"] = u.Scheme + "://" + u.Host
		}
		return view, nil
	}
	view["isolation"], view["subprocess"] = compartment.Isolation(m), m.Subprocess
	view["read"], view["write"] = orEmpty(m.Filesystem.Read), orEmpty(m.Filesystem.Write)
	view["variables"] = orEmpty(slices.Concat(slices.Sorted(maps.Keys(m.Env)), m.PassEnv))
	return view, nil
}

func orEmpty(list []string) []string { return append([]string{}, list...) }

// shownRecord has no remedy, which is often a command that widens.
type shownRecord struct {
	Time   string      `json:"time"`
	Server string      `json:"server,omitempty"`
	Event  audit.Event `json:"event"`
	Tool   string      `json:"tool,omitempty"`
	Call   string      `json:"call,omitempty"`
	Target string      `json:"target,omitempty"`
	Secret string      `json:"secret,omitempty"`
	Code   string      `json:"code,omitempty"`
	Reason string      `json:"reason,omitempty"`
}

func (j *job) audit() (any, error) {
	args := struct {
		Server string
		Event  audit.Event
		Limit  int
	}{Limit: defaultRecords}
	switch err := j.arguments(&args); {
	case err != nil:
		return nil, err
	case args.Limit < 1 || args.Limit > maxRecords:
		return nil, refusal("invalid_arguments", "limit must be from 1 to %d", maxRecords)
	case args.Event != "" && !slices.Contains(audit.Events(), args.Event):
		return nil, refusal("invalid_arguments", "event must be one of %v", audit.Events())
	}
	records := []shownRecord{}
	err := audit.NewReader(j.opts.Host.Dirs.Audit()).Read(func(line audit.Line) error {
		e := line.Entry
		if line.Valid && e.Tenant == j.record.Tenant && (args.Server == "" || e.Server == args.Server) && (args.Event == "" || e.Event == args.Event) {
			reason, _, _ := strings.Cut(e.Reason, "\n")
			records = append(records[max(len(records)+1-args.Limit, 0):], shownRecord{e.Time, e.Server, e.Event, e.Tool, e.Call, e.Target, e.Secret, e.Code, reason})
		}
		return j.ctx.Err()
	})
	for i := range records {
		records[i].Reason = forModel(records[i].Reason)
	}
	return map[string]any{"records": records}, err
}
