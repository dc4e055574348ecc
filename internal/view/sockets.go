package view

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const agentVariable = "SSH_AUTH_SOCK"

// addSocket shows one socket on a mount of its own, by which the guest knows it.
func (p *planner) addSocket(g grant) error {
	if g.info == nil || g.info.Mode()&fs.ModeSocket == 0 {
		return refuse(g, "it is not a Unix socket").Fix("name the socket itself, while its program runs; for a file or folder, use --read or --write")
	}
	p.tree[g.real] = Entry{Kind: Bind, Path: g.real, Socket: true}
	agent, err := trace(os.Getenv(agentVariable))
	isAgent := err == nil && agent.real == g.real
	if isAgent {
		p.env[agentVariable] = g.real
	}
	p.warn("the socket %s is a way out of the sandbox, and what passes it is neither checked nor recorded: %s", g.named, socketPower(g, isAgent))
	return nil
}

// socketPower says what a socket lends to whoever connects.
func socketPower(g grant, isAgent bool) string {
	named := func(words ...string) bool {
		for _, word := range words {
			if strings.Contains(filepath.Base(g.real), word) || strings.Contains(filepath.Base(g.named), word) {
				return true
			}
		}
		return false
	}
	switch {
	case isAgent:
		return "the server can sign with every key in your ssh-agent, and so log in as you wherever it can reach"
	case named("docker", "podman", "containerd", "crio", "buildkit", "libvirt"):
		return "a container engine runs anything with any of your files, often as root, so this undoes the whole sandbox"
	case filepath.Base(g.real) == "bus", named("_bus_", "dbus"), strings.Contains(os.Getenv("DBUS_SESSION_BUS_ADDRESS"), "path="+g.named):
		return "the message bus starts programs outside the sandbox and opens your keyring, so this undoes the whole sandbox"
	}
	return "the server can ask of the program behind it whatever you can"
}
