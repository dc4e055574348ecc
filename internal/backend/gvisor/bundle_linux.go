package gvisor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/backend/attach"
	"github.com/bulkhead/bulkhead/internal/guest"
	"github.com/bulkhead/bulkhead/internal/view"
)

type object = map[string]any

// maxMounts bounds the mounts that gVisor is told of: each takes descriptors and time.
const maxMounts = 200

// bundle is what runsc is told about a view that the stage has built. The host's
// mounts decide what can be written. gVisor is told the same where it can be,
// since it hides the failure of a chmod, and the host lets a named pipe be fed.
type bundle struct {
	mounts []object
	// sources lists the paths of the view that mounts name, each as guest.StagedSource of its index.
	sources []string
	// exact is set if gVisor knows of each read-only path.
	exact bool
}

func planBundle(entries []view.Entry, scratchSize int64) bundle {
	b := plan(entries, scratchSize, true)
	if len(b.mounts) > maxMounts || slices.ContainsFunc(b.mounts, func(m object) bool { return !utf8.ValidString(m["destination"].(string)) }) {
		return plan(entries, scratchSize, false) // JSON can't spell every path
	}
	return b
}

func plan(entries []view.Entry, scratchSize int64, exact bool) bundle {
	b := bundle{exact: exact, mounts: []object{{"destination": "/proc", "type": "proc", "source": "proc"}}}
	writable := map[string]bool{"/": false}
	for _, e := range entries {
		above := path.Dir(e.Path)
		for _, known := writable[above]; !known; _, known = writable[above] {
			above = path.Dir(above)
		}
		execution := map[bool]string{true: "noexec", false: "exec"}[e.NoExec]
		switch {
		case e.Kind == view.Scratch && isEmpty(e, entries) && utf8.ValidString(e.Path):
			// gVisor's own tmpfs is far quicker than one of the host's.
			b.mounts = append(b.mounts, object{"destination": e.Path, "type": "tmpfs", "source": "tmpfs",
				"options": []string{"mode=0700", fmt.Sprint("size=", cmp.Or(e.Size, scratchSize)), execution}})
		case e.NoExec, e.Path == "/dev/shm", // gVisor's /dev covers the root's
			exact && e.Writable != writable[above] && !isLink(e):
			b.mounts = append(b.mounts, object{"destination": e.Path, "type": "bind", "source": guest.StagedSource(len(b.sources)),
				"options": []string{"rbind", map[bool]string{true: "rw", false: "ro"}[e.Writable], execution}})
			b.sources, writable[e.Path] = append(b.sources, e.Path), e.Writable
		}
	}
	return b
}

func isEmpty(dir view.Entry, entries []view.Entry) bool {
	return !slices.ContainsFunc(entries, func(e view.Entry) bool { return strings.HasPrefix(e.Path, dir.Path+"/") })
}

func isLink(e view.Entry) bool {
	if e.Kind != view.Bind || e.Dir {
		return e.Kind == view.Link
	}
	info, err := os.Lstat(e.Path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// config names only the guest: the command, its arguments and its environment travel on the guest's channel.
func (b bundle) config(user int) ([]byte, error) {
	capabilities := object{}
	if user != 0 { // to show uid 0 as another, the guest needs this one
		for _, set := range []string{"bounding", "permitted", "effective"} {
			capabilities[set] = []string{"CAP_SETFCAP"}
		}
	}
	return json.Marshal(object{
		"ociVersion": "1.0.2",
		"hostname":   view.Hostname,
		"root":       object{"path": guest.StageRoot, "readonly": b.exact},
		"mounts":     b.mounts,
		"process": object{
			"args": []string{guest.StagedBinary, attach.GuestArg}, "cwd": "/",
			"user": object{"uid": 0, "gid": 0}, "capabilities": capabilities, "noNewPrivileges": true,
		},
		"linux": object{"sysctl": object{"net.ipv4.ip_unprivileged_port_start": "0"}},
	})
}

// stagedEntries adapts the files that Bulkhead supplies. runsc must be uid 0 of
// its namespace, so that is what the user is called there.
func stagedEntries(spec backend.Spec) []view.Entry {
	entries := slices.Clone(spec.View.Entries)
	uid, gid := os.Getuid(), os.Getgid()
	for i, e := range entries {
		if e.Kind != view.File || spec.Manifest.User != 0 && e.Path != "/etc/resolv.conf" {
			continue
		}
		switch e.Path {
		case "/etc/resolv.conf":
			entries[i].Data = attach.ResolvConf(spec.Egress)
		case "/etc/passwd":
			entries[i].Data = strings.Replace(e.Data, fmt.Sprintf(":x:%d:%d:", uid, gid), ":x:0:0:", 1)
		case "/etc/group":
			entries[i].Data = strings.Replace(e.Data, fmt.Sprintf(":x:%d:", gid), ":x:0:", 1)
		}
	}
	return entries
}

// arguments leaves the cgroup to the stage. Without an overlay and with shared
// access, writes reach the host and the host's changes are seen.
func (b bundle) arguments(hostSockets bool) []string {
	access := map[bool]string{true: "open", false: "none"}
	return []string{"runsc", "--rootless", "--root=" + guest.StageDir + "/state", "--network=none", "--ignore-cgroups",
		"--overlay2=none", "--file-access=shared", "--host-uds=" + access[hostSockets], "--host-fifo=" + access[b.exact],
		"run", "--bundle=" + guest.StageDir, "bulkhead"}
}
