package container

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/backend/attach"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/view"
)

// Label marks every container of Bulkhead's. Its value is the server's name.
const Label = "bulkhead.server"

// arguments states even what is the default, since an image and containers.conf can change defaults.
func (r *run) arguments() []string {
	var args []string
	if r.GVisor && r.engine.Kind == engine.Podman {
		args = []string{"--runtime=" + gvisorRuntime, "--runtime-flag=network=" + map[bool]string{true: "sandbox", false: "none"}[isDirect(r.spec.Manifest)]}
	}
	args = append(args, "run", "--rm", "--interactive", "--pull=never", "--log-driver=none", "--sig-proxy=false",
		"--name="+r.folder.name, "--cidfile="+r.folder.idFile(), "--label="+Label+"="+r.spec.Manifest.Name,
		"--entrypoint="+guestPath, "--workdir=/", "--init=false", "--no-healthcheck", "--hostname="+view.Hostname,
		"--read-only", "--privileged=false", "--cap-drop=ALL", "--security-opt=no-new-privileges",
		// SELinux would let it read a grant only after relabelling the user's files.
		"--security-opt=label=disable",
		"--ipc=private", "--cgroupns=private")
	if r.engine.Kind == engine.Podman {
		args = append(args, "--pid=private", "--uts=private", "--image-volume=ignore", "--read-only-tmpfs=false", "--systemd=false",
			"--unsetenv-all", "--http-proxy=false", "--no-hosts", "--passwd=false", "--detach-keys=")
		// Its env_host outweighs --unsetenv-all, and would store Bulkhead's variables, secrets among them.
		if !r.engine.Service { // a service's client has neither the setting nor the flag
			args = append(args, "--env-host=false")
		}
	} else if r.GVisor {
		args = append(args, "--runtime="+runtimeName(r.engine, r.spec.Manifest))
	}
	args = append(args, r.networkArguments()...)
	args = append(args, r.user.arguments...)
	args = append(args, limitArguments(r.engine, r.spec.Manifest.Limits, r.GVisor)...)
	for _, m := range r.mounts {
		args = append(args, m.argument(r.engine.Kind))
	}
	return append(args, "--", r.spec.Image, attach.GuestArg)
}

func (r *run) networkArguments() []string {
	network := "--network=none"
	if isDirect(r.spec.Manifest) {
		network = "--network=bridge"
	}
	return []string{network, "--sysctl=net.ipv4.ip_unprivileged_port_start=0"}
}

func (m mount) argument(kind engine.Kind) string {
	fields := []string{"type=bind", "source=" + m.source}
	if m.source == "" {
		options := "nosuid,nodev," + map[bool]string{false: "exec", true: "noexec"}[m.noExec] + ",mode=1777,size=" + strconv.FormatInt(m.size, 10)
		fields = []string{"type=tmpfs", "tmpfs-mode=1777", fmt.Sprint("tmpfs-size=", m.size)}
		if kind == engine.Podman {
			options, fields = options+",notmpcopyup", append(fields, "notmpcopyup")
		}
		// Only this spelling lets Docker execute files there, and it can't quote.
		if m.writable && !strings.ContainsAny(m.target, ":,") {
			return "--tmpfs=" + m.target + ":" + options
		}
	}
	if fields = append(fields, "target="+m.target); !m.writable {
		fields = append(fields, "readonly")
	}
	// Both engines read the value as a line of CSV.
	for i, field := range fields {
		if strings.ContainsAny(field, ",\"\n") {
			fields[i] = `"` + strings.ReplaceAll(field, `"`, `""`) + `"`
		}
	}
	return "--mount=" + strings.Join(fields, ",")
}
