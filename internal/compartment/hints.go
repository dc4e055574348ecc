package compartment

import (
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/dev"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/view"
)

// mostHints bounds what one Bulkhead says of its own accord, whatever clients and servers send.
const mostHints = 256

// hints turns what the kernel denies silently into the grant that would allow it.
type hints struct {
	manifest *manifest.Manifest
	view     view.View
	// refused is the latest git folder that the server has failed to write.
	refused atomic.Pointer[refusedWrite]
}

type refusedWrite struct {
	count  int
	folder string
}

// said outlives a compartment, so that neither a restart nor a second client repeats a hint.
var said struct {
	sync.Mutex
	hints []string
}

// sayOnce reports whether it said it.
func (c *Compartment) sayOnce(hint string) bool {
	key := c.host.Dirs.State + "\x00" + c.name + "\x00" + hint
	said.Lock()
	fresh := len(said.hints) < mostHints && !slices.Contains(said.hints, key)
	if fresh {
		said.hints = append(said.hints, key)
	}
	said.Unlock()
	if fresh {
		c.notify(hint)
	}
	return fresh
}

// OfferedRoot tells the person if one of the client's roots is not granted.
func (c *Compartment) OfferedRoot(uri string) {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" || u.Host != "" && u.Host != "localhost" || c.hints.view.Entries == nil || InPod(c.hints.manifest) || len(u.Path) > 4096 {
		return
	}
	path := u.Path
	if runtime.GOOS == "windows" {
		path = strings.TrimPrefix(path, "/")
	}
	if path = filepath.Clean(path); !filepath.IsAbs(path) || c.hints.view.Covers(path) {
		return
	}
	remedy := "to let it read there (or write, with --write): " + c.hints.manifest.HowToGrant("--read", path)
	if above, err := filepath.Rel(path, filepath.Dir(c.host.Dirs.UserHome)); err == nil && filepath.IsLocal(above) {
		remedy = "it holds your whole home folder, so grant the folders below it that the server needs"
	}
	c.sayOnce("the client's root " + text.Line(path) + " is not granted, so the server can't see it\n  " + text.Line(remedy))
}

// Failed shows a server's answer to the witness, and looks through it for git's complaint at a read-only .git.
func (c *Compartment) Failed(answer string) {
	if w := c.host.Witness; w != nil {
		w.Failed(c.Mask(answer))
	}
	if !strings.Contains(strings.ToLower(answer), "read-only file system") || !strings.Contains(answer, ".git") && !strings.Contains(answer, "object") {
		return
	}
	// The longest match, since a submodule lies in its parent. Git names some paths only from the tree.
	trees := c.hints.view.ReadOnlyRepositories()
	tree := ""
	for _, t := range trees {
		if len(t) > len(tree) && (strings.Contains(answer, t) || len(trees) == 1 && len(c.hints.view.GitFolders) == 0) {
			tree = t
		}
	}
	if tree == "" {
		return
	}
	c.hints.refused.Store(&refusedWrite{c.RefusedWrites() + 1, filepath.Join(tree, ".git")})
	if reason, remedy := c.hints.noCommits(tree); c.sayOnce(reason + "\n  " + remedy) {
		c.recordOrSay(audit.Record{Event: audit.LimitHit, Target: "filesystem", Code: "git_read_only", Reason: reason, Remedy: remedy})
	}
}

// RefusedWrites counts the failures that Failed has recognised.
func (c *Compartment) RefusedWrites() int {
	if last := c.hints.refused.Load(); last != nil {
		return last.count
	}
	return 0
}

// RefusedWritesSince names the latest of them, if there are more than count.
func (c *Compartment) RefusedWritesSince(count int) []string {
	if last := c.hints.refused.Load(); last != nil && last.count > count {
		return []string{"writing to " + last.folder}
	}
	return nil
}

func (h *hints) noCommits(tree string) (reason, remedy string) {
	return text.Line(filepath.Join(tree, ".git")) + " is read-only under a write grant", text.Line("to allow commits: " + h.manifest.HowToGrant("--git", tree))
}

// forExit guesses from the command line why it ended with a status.
func (h *hints) forExit(status int) string {
	m := h.manifest
	if status == 0 || status > 128 || m.Origin.Install || len(m.Command) == 0 || Isolation(m) == manifest.Process {
		return ""
	}
	// Git dies with 128, and its words went straight to the terminal.
	if trees := h.view.ReadOnlyRepositories(); status == 128 && len(trees) > 0 && slices.ContainsFunc(m.Command, runsGit) {
		tree := trees[0]
		for _, t := range trees {
			if strings.HasPrefix(m.Dir+string(os.PathSeparator), t+string(os.PathSeparator)) || slices.Contains(m.Command, t) {
				tree = t
			}
		}
		reason, remedy := h.noCommits(tree)
		return reason + "\n  " + remedy
	}
	return dev.Hint(m)
}

func runsGit(word string) bool {
	return filepath.Base(word) == "git" || strings.Contains(" "+word, " git ")
}
