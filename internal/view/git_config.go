package view

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/text"
)

// gitConfig is where a sandbox finds the user's name. Git's libraries read it as git does.
const gitConfig = "/etc/gitconfig"

// gitPatience bounds a config that includes a pipe, or a file on a lost network disk.
const gitPatience = 30 * time.Second

// maxGitConfig bounds what git lists: a server with a write grant may have made the config.
const maxGitConfig = 16 << 20

// gitSettings is what the host's git makes of its config in one checkout.
type gitSettings struct {
	name, email string
	// followed lists the files that git reads as config or runs, and the folder of hooks.
	followed []string
}

// hostGit is empty if there is no git, or none that the server can't replace.
func (p *planner) hostGit() string {
	git, err := program.Caller{}.Find("git")
	if err != nil {
		return ""
	}
	r, err := trace(git)
	if err != nil || p.tree.writable(r.real) || slices.ContainsFunc(r.links, p.planted) {
		return ""
	}
	return git
}

// readGitSettings leaves includes and their conditions to git. Listing the config runs nothing that it names.
func (p *planner) readGitSettings(git string, c checkout) (s gitSettings, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), gitPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, git, "--no-pager", "--git-dir="+c.own, "config", "--list", "--includes", "--show-origin", "--null")
	cmd.Dir = c.own
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "GIT_") && !strings.HasPrefix(pair, "GIT_CONFIG_")
	})
	out, err := bounded.Output(cmd, maxGitConfig)
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		return s, errors.New(text.Cut(strings.TrimSpace(string(failed.Stderr)), 300))
	} else if err != nil {
		return s, err
	}
	follow := func(dir, path string) {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(p.Dirs.UserHome, rest)
		}
		if path = fromFolder(dir, path); !slices.Contains(s.followed, path) {
			s.followed = append(s.followed, path)
		}
	}
	for fields := strings.Split(string(out), "\x00"); len(fields) > 1; fields = fields[2:] {
		file, inFile := strings.CutPrefix(fields[0], "file:")
		if inFile {
			follow(c.own, file)
		}
		switch key, value, _ := strings.Cut(fields[1], "\n"); {
		case key == "user.name":
			s.name = value
		case key == "user.email":
			s.email = value
		case key == "core.hookspath" && value != "", key == "core.fsmonitor" && strings.Contains(value, "/"):
			follow(c.tree, value)
		case inFile && (key == "include.path" || strings.HasPrefix(key, "includeif.") && strings.HasSuffix(key, ".path")):
			follow(filepath.Dir(fromFolder(c.own, file)), value)
		}
	}
	return s, nil
}

func (s gitSettings) identity() string {
	return fmt.Sprintf("[user]\n\tname = %s\n\temail = %s\n", gitQuote(s.name), gitQuote(s.email))
}

func gitQuote(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s) + `"`
}

// addGitConfig gives git the user's name in each checkout, and nothing else of the user's.
func (p *planner) addGitConfig() {
	if len(p.checkouts) == 0 {
		return
	}
	// Housekeeping is left to the host, which can write all that it touches.
	config := "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n[safe]\n"
	for _, c := range p.checkouts {
		config += "\tdirectory = " + gitQuote(c.tree) + "\n"
	}
	usual := p.identities[0].identity()
	config += usual
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	for i, c := range p.checkouts {
		if identity := p.identities[i].identity(); identity != usual {
			file := fmt.Sprintf("%s-%d", gitConfig, i)
			p.addFile(file, identity)
			config += fmt.Sprintf("[includeIf %s]\n\tpath = %s\n", gitQuote("gitdir:"+literal.Replace(c.own)), file)
		}
	}
	p.addFile(gitConfig, config)
	p.env["GIT_CONFIG_SYSTEM"] = gitConfig // for a git that was built for another prefix
}
