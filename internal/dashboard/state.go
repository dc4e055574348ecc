package dashboard

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/approval/desk"
	"github.com/bulkhead/bulkhead/internal/explain"
	"github.com/bulkhead/bulkhead/internal/status"
)

// state is all that the page shows. page/api.js has its types.
type state struct {
	Home     string          `json:"home"`
	Servers  []server        `json:"servers"`
	Pending  []approval.Item `json:"pending"`
	Denials  []*denial       `json:"denials"`
	Links    []*link         `json:"links"`
	Timeline []*row          `json:"timeline"`
	// Problems says what could not be read. The rest is shown all the same.
	Problems []string `json:"problems"`
}

// who names a server as the audit log does.
type who struct {
	Server string `json:"server"`
	Tenant string `json:"tenant,omitempty"`
}

type server struct {
	who
	State    status.State  `json:"state"`
	Restarts int           `json:"restarts"`
	Error    string        `json:"error,omitempty"`
	PID      int           `json:"pid"`
	Command  string        `json:"command"`
	Started  time.Time     `json:"started"`
	Grants   []explain.Row `json:"grants"`
}

func (d *Dashboard) state(*http.Request) (any, error) {
	s := state{Home: d.caller.Dirs.UserHome, Servers: []server{}, Pending: []approval.Item{}, Problems: []string{}}
	note := func(err error) {
		if err != nil {
			s.Problems = append(s.Problems, err.Error())
		}
	}
	entries, err := desk.Pending(d.caller.Dirs)
	note(err)
	for _, e := range entries {
		e.Detail = ""
		s.Pending = append(s.Pending, e.Item)
	}
	processes, err := status.ReadWithManifests(d.caller.Dirs.State)
	note(err)
	for _, p := range processes {
		if p.ConfigError != "" {
			s.Problems = append(s.Problems, "the last edit of the config is not in force: "+p.ConfigError)
		}
		for _, one := range p.Servers {
			grants := []explain.Row{}
			if one.Manifest != nil {
				grants = explain.Granted(one.Manifest)
			}
			s.Servers = append(s.Servers, server{who{one.Name, one.Tenant}, one.State, one.Restarts, one.Error, p.PID, p.Command, p.Started, grants})
		}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	note(d.activity.catchUp())
	d.offer(processes)
	s.Denials, s.Links, s.Timeline = d.activity.denials.newestFirst(), d.activity.links.newestFirst(), d.activity.rows.newestFirst()
	data, err := json.Marshal(s) // under the lock, as the next request changes the rows
	return json.RawMessage(data), err
}
