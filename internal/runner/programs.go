package runner

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/podguest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// guestInImage is where a container has this program.
const guestInImage = "/.bulkhead-guest"

// Agent returns what a sandbox starts, and the paths of the host's node and
// python3, which it shows even if they lie outside the system's folders.
func Agent(m *manifest.Manifest) (agent program.Program, interpreters map[string]string, err error) {
	agent.Args = []string{agentName}
	if compartment.InImage(m) || compartment.InPod(m) {
		if agent.Path = guestInImage; compartment.InPod(m) {
			agent.Path = podguest.GuestPath
		}
		agent.Image, _ = image.For(m)
		return agent, nil, nil
	}
	if agent.Path, err = os.Executable(); err != nil {
		return agent, nil, err
	}
	interpreters = map[string]string{}
	caller := program.Caller{Dir: m.Dir, Path: m.Env["PATH"], Read: m.Filesystem.Read, Write: m.Filesystem.Write}
	for _, name := range []string{"python3", "node"} {
		// One that is missing is reported when a command names it.
		if p, err := caller.Resolve([]string{name}); err == nil {
			interpreters[name] = p.Path
			if len(p.Runtime) > 0 {
				p.Bin = append(p.Bin, filepath.Dir(p.Path))
			}
			agent.Runtime, agent.Bin = append(agent.Runtime, p.Runtime...), slices.Compact(append(agent.Bin, p.Bin...))
			agent.Env = append(agent.Env, p.Env...)
		}
	}
	return agent, interpreters, nil
}

// agentFor picks the image by the command, where there is a choice.
func (p *Pool) agentFor(m manifest.Manifest, command string) program.Program {
	agent := p.agent
	if m.Command = []string{command}; agent.Image != "" {
		agent.Image, _ = image.For(&m)
	}
	return agent
}
