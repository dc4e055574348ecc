package engine

import (
	"context"
	"encoding/json"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
)

// endpoint asks only the client, so that a remote engine is not contacted.
func (e *Engine) endpoint(ctx context.Context) string {
	if e.Client == string(Podman) {
		if os.Getenv("CONTAINER_CONNECTION")+os.Getenv("CONTAINER_HOST") == "" {
			return ""
		}
		return e.connection(ctx)
	}
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		return host
	}
	out, _ := e.Output(ctx, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	return strings.TrimSpace(string(out))
}

// connection is where Podman's client looks for a service. With none, it uses a socket of this machine.
func (e *Engine) connection(ctx context.Context) string {
	name, host := os.Getenv("CONTAINER_CONNECTION"), os.Getenv("CONTAINER_HOST")
	if name == "" && host != "" {
		return host
	}
	var known []struct {
		Name, URI string
		Default   bool
	}
	out, _ := e.Output(ctx, "system", "connection", "list", "--format=json")
	_ = json.Unmarshal(out, &known) // a client that can't list its connections can't use them
	for _, c := range known {
		if c.Name == name || name == "" && c.Default {
			return c.URI
		}
	}
	return ""
}

// isLocal counts loopback as local, since that is where a desktop's virtual machine listens.
func isLocal(endpoint string) bool {
	if !strings.Contains(endpoint, "://") && endpoint != "" {
		endpoint = "tcp://" + endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil {
		return false
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	return slices.Contains([]string{"", "unix", "npipe"}, u.Scheme) || u.Hostname() == "localhost" || addr.IsLoopback()
}
