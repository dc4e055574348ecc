package compartment

import (
	"maps"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/egress"
	"github.com/bulkhead/bulkhead/internal/environ"
	"github.com/bulkhead/bulkhead/internal/filter"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// trustDir is where a sandbox finds the roots that it should trust. No grant can cover it.
const trustDir = "/.bulkhead-ca"

// network is a sandbox's way out, and the files that tell it so.
type network struct {
	egress *egress.Gate
	// served is egress as the backend gets it.
	served backend.Egress
	filter *filter.Filter // in the mode direct
	files  map[string]string
}

// openNetwork adds the variables that the way out needs to env.
func (c *Compartment) openNetwork(m *manifest.Manifest, env environ.Env) (*network, error) {
	gate, err := egress.New(egress.Config{Manifest: m, Secrets: c.secrets, Audit: c.host.Audit, Notify: c.host.Notify, Dirs: c.host.Dirs,
		Calls: c.host.Calls, Witness: c.witness(), Filtered: InImage(m)})
	if err != nil {
		return nil, err
	}
	c.cleanUps = append(c.cleanUps, func() {
		gate.Drain()
		gate.Close()
	})
	supplies := gate.Supplies(trustDir)
	supplies.Files["/etc/resolv.conf"] = "nameserver " + gate.Resolver().String() + "\n"
	maps.Copy(env, supplies.Placeholders)
	for variable, file := range supplies.Trust {
		// The person's own setting stands, unless it would leave out a CA that the rules depend on.
		if _, set := env[variable]; !set || supplies.Required {
			env[variable] = file
		}
	}
	return &network{egress: gate, served: keepingPorts{gate, m.InsidePorts()}, files: supplies.Files}, nil
}

// UpdateNetwork applies the network rules of an edited manifest at once, and
// cuts the connections that they no longer allow. If restart is not empty, it
// says why the edit takes its full effect only after one. After an error the
// caller must keep the old manifest, or stop the server.
func (c *Compartment) UpdateNetwork(m *manifest.Manifest) (restart string, err error) {
	if c.network == nil {
		return "it runs without a sandbox", nil
	}
	if restart, err = c.network.egress.Update(m); err != nil {
		return "", err
	}
	if c.network.filter != nil {
		if err := c.network.filter.Update(); err != nil {
			c.Kill() // the gate has the new rules already, so the old manifest can't be kept
			return "", err
		}
	}
	return restart, c.process.SetHostPorts(c.network.served.HostPorts())
}

// Mark returns the present point in the history of the network's refusals.
func (c *Compartment) Mark() egress.Mark {
	if c.network == nil {
		return 0
	}
	return c.network.egress.Mark()
}

// DenialsSince returns what the network refused after a mark.
func (c *Compartment) DenialsSince(m egress.Mark) []rule.Verdict {
	if c.network == nil {
		return nil
	}
	return c.network.egress.DenialsSince(m)
}
