package container

import (
	"os"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/view"
)

// mounted is a line of the container's mountinfo.
type mounted struct {
	kind string
	// origin is the device, and the path within its file system.
	origin   string
	writable bool
}

// parseMounts maps each mount point to the mount on top.
func parseMounts(mountinfo string) map[string]mounted {
	all, unescape := map[string]mounted{}, strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(mountinfo) {
		mount, system, _ := strings.Cut(line, " - ")
		if fields := strings.Split(mount, " "); len(fields) > 5 {
			kind, _, _ := strings.Cut(system, " ")
			all[unescape.Replace(fields[4])] = mounted{kind, fields[2] + unescape.Replace(fields[3]), !slices.Contains(strings.Split(fields[5], ","), "ro")}
		}
	}
	return all
}

// enginesOwn reports whether engines give containers such a mount, and it shows no file of the user's.
func enginesOwn(target string, m mounted) bool {
	return view.Below(target, "/proc") || view.Below(target, "/sys") ||
		view.Below(target, "/dev") && slices.Contains([]string{"tmpfs", "devtmpfs", "devpts", "mqueue"}, m.kind) ||
		slices.Contains([]string{"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/etc/localtime", "/run/.containerenv"}, target)
}

// strays are mount points that nobody asked for: an image's volumes, an
// engine's default mounts, and writable file systems below a read grant.
type strays []string

func (s strays) Error() string { return "unexpected mounts at " + strings.Join(s, ", ") }

// addCovers lays a read-only mount over each stray that an earlier container had.
func (r *run) addCovers() (err error) {
	for _, target := range r.covers {
		m := mount{target: target, dir: true, size: 4096}
		if above := r.cover(target); above.was != nil {
			m = mount{target: target, source: above.source + strings.TrimPrefix(target, above.target)}
			if m.was, err = inspect(m.source); err != nil {
				return err
			}
		}
		r.mounts = append(r.mounts, m)
	}
	return nil
}

// verifyMounts checks that the container has the mounts that were asked for, and no others.
func (r *run) verifyMounts(facts channel.Facts) error {
	actual := parseMounts(facts.Mounts)
	wrong := func(format string, args ...any) error {
		return fault.NoSandbox("wrong_mounts", "%s didn't build the container as asked: "+format, append([]any{r.engine.Client}, args...)...).
			Fix("look for a symlink at that place in the image, and for default mounts in the engine's settings")
	}
	if root, ok := actual["/"]; !ok || root.writable {
		return wrong("its root is writable")
	}
	delete(actual, "/")
	for i, m := range r.mounts {
		got, ok := actual[m.target]
		switch {
		case !ok:
			return wrong("nothing is mounted at %s", m.target)
		case got.writable && !m.writable, m.source == "" && got.kind != "tmpfs":
			return wrong("something else is mounted at %s", m.target)
		case m.was != nil && !r.isSource(m, facts.Files[i], facts.BootID):
			return changed(m.source)
		}
		delete(actual, m.target)
	}
	var found strays
	for target, m := range actual {
		above := r.cover(target)
		if ofGrant := above.was != nil; ofGrant && (above.writable || !m.writable) || !ofGrant && enginesOwn(target, m) {
			continue
		}
		found = append(found, target)
	}
	if slices.Sort(found); found == nil {
		return nil
	}
	return wrong("it has %w", found)
}

// isSource reports whether the engine mounted the file that was planned. It
// goes by path, and another server may have swapped a symlink in and out again.
func (r *run) isSource(m mount, got channel.FileID, bootID string) bool {
	now, err := inspect(m.source)
	if err != nil || !os.SameFile(m.was, now) {
		return false
	}
	is := identify(now)
	switch {
	case r.outside != nil && (r.GVisor || got == channel.FileID{}): // gVisor numbers inodes anew, and root can mount what the guest can't reach
		return r.outside.mounted(m)
	case bootID != "" && bootID == hostBootID():
		return got.Device == is.Device && got.Inode == is.Inode
	}
	return true // a virtual machine shares files by name alone
}
