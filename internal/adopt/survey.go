package adopt

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/clients"
	"github.com/bulkhead/bulkhead/internal/clients/clientfile"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Survey reads the clients' files, and says of each server whether it is confined.
func Survey(ctx context.Context, caller config.Caller, scope Scope) (*Report, error) {
	m := machine(caller)
	var configs []clients.Config
	for _, path := range scope.Files {
		configs = append(configs, m.Identify(path))
	}
	if len(scope.Files) == 0 {
		configs = m.Find()
	}
	r := newReport(caller)
	for _, c := range clients.Distinct(configs) {
		r.Files = append(r.Files, c.Path)
		f, err := clientfile.Read(c.Path)
		if dirs.Real(c.Path) == dirs.Real(caller.Dirs.ConfigFile()) {
			err = fault.Usage("%s is Bulkhead's own config", c.Path).Fix("name a client's file")
		}
		if err != nil {
			r.Unreadable = append(r.Unreadable, FileProblem{c.Path, fault.From(err)})
			continue
		}
		entries := f.Entries()
		if len(entries) == 0 {
			continue
		}
		untouchable := leaveFile(ctx, c.Path)
		for _, e := range entries {
			s := &Server{Name: e.Name(), Client: c.Client.ID, File: c.Path, Project: cmp.Or(e.Project, c.Project), config: c, original: e, file: f}
			if s.classify(caller, untouchable); scope.takes(s.Name, s.Entry) {
				r.Servers = append(r.Servers, s)
			}
		}
	}
	if len(r.Unreadable) > 0 {
		return r, nil
	}
	return r, scope.check(r.Servers, "the clients' files have")
}

// classify leaves a server that could be imported unconfined, with no problem.
func (s *Server) classify(caller config.Caller, untouchable *fault.Error) {
	e := s.original
	argv, _ := unwrap(e.Start)
	switch s.State = Unconfined; {
	case s.config.Client.Obeys(e.Off):
		s.State = Disabled
	case e.Remote:
		s.Problem = problem("remote", "it is remote, so it runs elsewhere").Fix("to filter and audit its calls, give it an entry with url in Bulkhead's config")
	case isBulkhead(argv[0]):
		s.inspect(caller, argv)
	case len(e.Off) > 0:
		s.Problem = problem("not_disabled", "it has %s, which %s is not known to obey, so it may start", e.Off[0], s.config.Client.Title).
			Fix("remove the entry; or remove that setting, and import it again")
	case e.Obstacle != "":
		s.Problem = problem("unsupported_entry", "%s", e.Obstacle).Fix("change that, and import it again")
	default:
		s.Problem = untouchable
	}
}

func isBulkhead(command string) bool {
	if programName(command) == "bulkhead" {
		return true
	}
	self, err := os.Executable()
	return err == nil && filepath.IsAbs(command) && sameFile(command, self)
}

// inspect looks at an entry that starts Bulkhead, which may still be told to confine nothing.
func (s *Server) inspect(caller config.Caller, argv []string) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	isolation, file, profile := flags.String("isolation", "", ""), flags.String("config", "", ""), flags.String("profile", "", "")
	flags.BoolP("help", "h", false, "")
	for _, f := range config.Flags() {
		if f.Switch {
			flags.Bool(f.Name, false, "")
		}
	}
	_ = flags.Parse(argv[1:]) // a line that Bulkhead refuses starts nothing
	unconfined := strings.EqualFold(*isolation, string(manifest.Process))
	if cfg, err := config.Load(caller, *file); err == nil && flags.ArgsLenAtDash() < 0 {
		var names []string
		if flags.Arg(0) == "serve" {
			names, _ = cfg.Names(*profile)
		} else if flags.NArg() == 2 {
			s.Entry, names = flags.Arg(1), flags.Args()[1:]
		}
		for _, name := range names {
			unconfined = unconfined || *isolation == "" && cfg.Isolation(name) == manifest.Process
		}
		if m, err := cfg.Server(s.Entry); err == nil && flags.NFlag() == 0 && len(argv) == 3 {
			s.Grants = grantsOf(m)
		} else if s.Entry != "" && cfg.Written(s.Entry) == "" && !cfg.Shared(s.Entry) {
			s.note(cfg.File + " has no server " + s.Entry + ", so this entry can't start")
		}
	}
	if s.State = Confined; unconfined {
		s.end(Unconfined, problem("isolation_process", "it has isolation: process, which confines nothing").Fix("remove that setting"))
	}
	if _, err := os.Stat(argv[0]); filepath.IsAbs(argv[0]) && err != nil {
		s.note(argv[0] + " is gone, so this entry can't start; put Bulkhead's present path in its command")
	}
}

// leaveFile says why no entry of a file may be rewritten, if none may.
func leaveFile(ctx context.Context, path string) *fault.Error {
	for _, name := range slices.Compact([]string{filepath.Join(dirs.Real(filepath.Dir(path)), filepath.Base(path)), dirs.Real(path)}) {
		if tracked, err := trackedByGit(ctx, name); err != nil {
			return problem("git_unknown", "its file is in a repository, and git can't say whether it is tracked: %w", err).Fix("make git status work there")
		} else if tracked {
			return problem("tracked_by_git", "git tracks its file, and a path of this machine must not be committed").
				Fix("copy the entry to your own config of this client, and import that")
		}
	}
	if err := clientfile.CheckWritable(path); err != nil {
		return problem("not_writable", "%w", err).Fix("change that, and import it again")
	}
	return nil
}

func trackedByGit(ctx context.Context, path string) (bool, error) {
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			break
		} else if dir == filepath.Dir(dir) {
			return false, nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// A repository's own settings could name a program as its monitor.
	git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "-z", "--", filepath.Base(path))
	git.Dir = filepath.Dir(path)
	git.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") }), "LC_ALL=C")
	out, err := bounded.Output(git, 1<<20)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		first, _, _ := strings.Cut(string(exit.Stderr), "\n")
		if strings.Contains(first, "not a git repository") {
			return false, nil
		}
		err = errors.New(first)
	}
	return len(out) > 0, err
}
