package view

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
)

type grant struct {
	route
	named    string
	writable bool
	target   string // of a mount
	// socket is set for one to connect to, and git for a git folder that a repository brings.
	socket, git bool
}

func refuse(g grant, format string, args ...any) *fault.Error {
	return fault.New(fault.ExitUsage, "grant_refused", "can't grant %s: "+format, append([]any{g.named}, args...)...)
}

func (p *planner) addGrants() error {
	// Write grants come last, so that they win where a path is in both lists.
	granted := p.Manifest.Filesystem
	var asked []grant
	for i, path := range slices.Concat(granted.Read, granted.Write) {
		asked = append(asked, grant{named: path, writable: i >= len(granted.Read)})
	}
	for _, m := range granted.Mounts {
		g := grant{named: m.Source, writable: m.Writable, target: m.Target}
		if m.Writable {
			asked = append(asked, g)
		} else {
			asked = slices.Insert(asked, 0, g)
		}
	}
	for _, path := range p.Manifest.Sockets {
		asked = append(asked, grant{named: path, socket: true})
	}
	for _, g := range asked {
		if why := otherName(p.system, g.named); why != "" {
			return refuse(g, "%s", why).Fix("grant a folder of a local disk, by its usual path")
		}
		var err error
		if g.route, err = trace(g.named); errors.Is(err, fs.ErrNotExist) {
			if g.socket {
				return refuse(g, "there is no such socket").Fix("check the spelling, or start its program first")
			}
			if sqliteName(g.named) {
				return p.needsFolder(g, filepath.Dir(g.named), "it does not exist, and a SQLite database needs its folder for its journal")
			}
			return refuse(g, "it does not exist").Fix("check the spelling, or create it first")
		} else if err != nil {
			return refuse(g, "%w", err).Fix("grant a path that you can open")
		}
		p.grants = append(p.grants, g)
		// On macOS /tmp is a symlink, which the sandbox's own /tmp can't be.
		if inPlace(g) && len(g.links) > 0 && g.links[0].Path == "/tmp" && g.named != "/tmp" {
			g.target = g.named
			p.grants = append(p.grants, g)
		}
	}
	if err := p.addRepositories(); err != nil {
		return err
	}
	slices.SortStableFunc(p.grants, func(a, b grant) int { return strings.Compare(a.real, b.real) })
	for _, g := range p.grants {
		if err := p.check(g); err != nil {
			return err
		}
		if inPlace(g) {
			p.tree.addLinks(g.route)
		}
		var err error
		switch {
		case g.socket:
			err = p.addSocket(g)
		case slices.Contains(p.homes, g.real):
			err = p.addUserHome(g)
		default:
			p.tree[g.real] = Entry{Kind: Bind, Path: g.real, Dir: g.dir, Writable: g.writable}
		}
		if err != nil {
			return err
		}
	}
	// Pointed elsewhere, a grant's symlink would name a hidden file at the next start.
	for _, g := range p.grants {
		p.pinLinks(g.route)
	}
	return p.guardGrants()
}

func (p *planner) check(g grant) error {
	if err := cmp.Or(p.underCeiling(g), p.inTenantsFolder(g)); err != nil {
		return err
	}
	if why := otherName(p.system, g.real); why != "" {
		return refuse(g, "it leads to %s, and %s", g.real, why).Fix("grant a folder of a local disk, by its usual path")
	}
	if isRoot(g.real) || slices.ContainsFunc(p.homes, func(home string) bool { return home != g.real && dirs.Within(home, g.real) }) {
		return refuse(g, "it holds your whole home folder").Fix("grant the folders that the server needs")
	}
	if withinAny(g.real, "/proc", "/dev") && !dirs.Within(g.real, "/dev/shm") || g.writable && dirs.Within(g.real, "/sys") {
		return refuse(g, "it is the kernel's own interface, and would open the host to the server").Fix("grant ordinary files and folders")
	}
	if g.info.Mode()&(fs.ModeSocket|fs.ModeDevice) != 0 && !p.Manifest.UnixSockets && !g.socket {
		return refuse(g, "it is a socket or a device, and a grant gives no use of those").Fix("grant a Unix socket under sockets (--socket) instead")
	}
	if p.own.holds(g.route) {
		return refuse(g, "it is part of Bulkhead's own config or state, which no server sees").Fix("keep the server's files in another folder")
	}
	if g.writable && !p.Manifest.Origin.Install && withinAny(g.real, p.own.caches...) {
		return refuse(g, "it is in Bulkhead's own cache, which other servers run from").Fix("keep the server's files in another folder")
	}
	if link, ok := p.redirected(g.route); ok {
		return refuse(g, "it goes through the symlink %s, which the server itself can change", link).Fix("grant the place that you mean by its real path: %s", g.real)
	}
	if what := Sensitive(g.real, g.writable); what != "" && !g.git {
		p.warn("%s is granted by name, and %s", g.named, what)
	}
	return p.checkSQLite(g)
}

// redirected finds a symlink on the route that an earlier run of the server
// could have planted, and that leads out of what it could already write.
func (p *planner) redirected(r route) (string, bool) {
	for _, link := range r.links {
		for _, g := range p.grants {
			if g.writable && g.dir && dirs.Within(link.Path, g.real) && (!dirs.Within(r.real, g.real) || Sensitive(r.real, true) != "") && !p.isHomeEntry(g, link.Path) {
				return link.Path, true
			}
		}
	}
	return "", false
}

// isHomeEntry reports whether path is out of reach of g because g is a home:
// its top level is frozen and its dot-folders are left out.
func (p *planner) isHomeEntry(g grant, path string) bool {
	top, _, nested := strings.Cut(strings.TrimPrefix(path, g.real+separator), separator)
	return slices.Contains(p.homes, g.real) && (!nested || p.keptFromHome(top))
}

func (p *planner) granted(path string, counts func(grant) bool) bool {
	return slices.ContainsFunc(p.grants, func(g grant) bool { return counts(g) && dirs.Within(path, g.real) })
}

func anywhere(grant) bool { return true }

func (p *planner) namedInGrant(path string) bool {
	return slices.ContainsFunc(p.grants, func(g grant) bool { return path == g.real })
}

// addUserHome shows a home one entry at a time. Bound whole, it would let the
// server create the dot-files that shells run, and see those made later.
func (p *planner) addUserHome(g grant) error {
	err := p.split(g.real, g.writable, p.keptFromHome)
	if err != nil {
		return refuse(g, "%w", err).Fix("grant the folders that the server needs")
	}
	if bin := filepath.Join(g.real, "bin"); p.tree[bin].Dir && !p.namedInGrant(bin) {
		p.tree[bin] = Entry{Kind: Bind, Path: bin, Dir: true, Guard: g.writable}
	}
	p.warn("%s is your home: the server sees what is in it now, except dot-files, and can add nothing at its top level", g.named)
	return nil
}

// split shows what dir holds now, but for the names left out. Unlike a file
// that is covered, one that is left out stays so when the host replaces it.
func (p *planner) split(dir string, writable bool, leaveOut func(name string) bool) error {
	children, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if p.tree[dir].Kind != Scratch {
		p.tree[dir] = Entry{Kind: Hide, Path: dir, Dir: true}
	}
	for _, child := range children {
		path := filepath.Join(dir, child.Name())
		switch {
		case leaveOut(child.Name()), p.namedInGrant(path) && p.tree[path].Kind == Bind:
		case child.Type() == fs.ModeSymlink:
			if target, err := os.Readlink(path); err == nil {
				p.tree[path] = Entry{Kind: Link, Path: path, Data: target}
			}
		case child.IsDir(), child.Type().IsRegular():
			p.tree[path] = Entry{Kind: Bind, Path: path, Dir: child.IsDir(), Writable: writable}
		}
	}
	return nil
}
