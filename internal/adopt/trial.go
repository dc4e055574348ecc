package adopt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	// onTrial starts the names of the variables from which a trial reads its tokens. They are stored only if it passes.
	onTrial = "BULKHEAD_TRIAL_"
	// atOnce bounds the installs and trials under way.
	atOnce = 4
	// patience is how long an installed server has to list its tools.
	patience = 90 * time.Second
)

// outcome is how a trial went.
type outcome struct {
	tools int
	err   error
}

// try installs each planned server and has it list its tools, confined.
func (r *Report) try(ctx context.Context, progress func(string)) error {
	dir := filepath.Join(r.caller.Dirs.State, "import-trials")
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	log := audit.NewReader(r.caller.Dirs.Audit())
	_ = log.Read(func(audit.Line) error { return nil }) // without the log, only advice is lost

	outcomes := map[*move]*outcome{}
	var trials sync.WaitGroup
	slots := make(chan struct{}, atOnce)
	for _, s := range r.In(Planned) {
		if outcomes[s.move] != nil {
			continue
		}
		o := &outcome{}
		outcomes[s.move] = o
		slots <- struct{}{}
		trials.Go(func() {
			defer func() { <-slots }()
			progress("trying " + s.Entry)
			o.tools, o.err = s.move.try(ctx, r.self, filepath.Join(dir, s.Entry+".json"))
		})
	}
	trials.Wait()
	blocked := map[string][]string{}
	_ = log.Read(func(l audit.Line) error {
		if e := l.Entry; e.Event == audit.EgressBlocked && e.Remedy != "" && len(blocked[e.Server]) < 5 {
			blocked[e.Server] = add(blocked[e.Server], e.Target)
		}
		return nil
	})
	for _, s := range r.In(Planned) {
		r.judge(s, outcomes[s.move], blocked[s.Entry])
	}
	return nil
}

func (r *Report) judge(s *Server, o *outcome, blocked []string) {
	var allow []string
	for _, target := range blocked {
		allow = append(allow, "--allow", target)
	}
	if o.err == nil {
		if s.Tools = &o.tools; blocked != nil {
			s.note("as it started, it was refused " + strings.Join(blocked, ", ") + "; if it needs that: " + text.Shell(append([]string{"bulkhead", "grant", s.Entry}, allow...)...))
		}
		return
	}
	f := s.move.masked(o.err)
	again := text.Shell("bulkhead", "import", s.File, "--server", s.Name)
	if blocked != nil {
		f.Reason += "\nit was refused " + strings.Join(blocked, ", ")
		f.Remedy = "if it needs that: " + again + " " + text.Shell(allow...)
	} else if f.Remedy == "" {
		f.Remedy = "if it lacks a grant, add --read, --write or --allow to: " + again
	}
	s.end(Failed, f)
	s.Entry, s.Notes = "", nil
}

// try runs Bulkhead as the client will: in its folder and with its variables.
func (m *move) try(ctx context.Context, self, file string) (tools int, err error) {
	if err := os.WriteFile(file, m.trial.Config(), 0o600); err != nil {
		return 0, err
	}
	if home := filepath.Join(m.caller.Dirs.Homes(), m.name); !exists(home) {
		defer os.RemoveAll(home) // it may hold what a stand-in led to
	}
	// The home is no project, so an entry for any project is tried in an empty one.
	if home := m.caller.Dirs.UserHome + string(filepath.Separator); m.server.Project == "" && strings.HasPrefix(home, strings.TrimRight(m.project, `/\`)+string(filepath.Separator)) {
		empty, err := os.MkdirTemp("", "bulkhead-project-")
		if err != nil {
			return 0, err
		}
		defer os.RemoveAll(empty)
		for _, path := range slices.Concat(m.server.Grants.Read, m.server.Grants.Write) {
			if below, ok := strings.CutPrefix(path, projectVariable); ok && filepath.IsLocal("."+below) {
				_ = os.MkdirAll(empty+below, 0o700) // the trial says so if one is missing
			}
		}
		if m.supplied = m.suppliedIn(empty); m.dir == m.project {
			m.dir = empty
		}
	}
	if _, err := m.bulkhead(ctx, self, file, "install"); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// A machine policy may forbid --pin off, so the trial is pinned, under its own file's name.
	defer m.forgetPins(file)
	out, err := m.bulkhead(ctx, self, file, "tools")
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return 0, problem("trial_timeout", "confined, it listed no tools within %v", patience)
	} else if err != nil {
		return 0, err
	}
	var list struct{ Tools []json.RawMessage }
	err = json.Unmarshal(out, &list)
	return len(list.Tools), err
}

func (m *move) forgetPins(file string) {
	pins := pin.Store{State: m.caller.Dirs.State}.File(&manifest.Manifest{Name: m.name, Origin: manifest.Origin{File: file}})
	beside, _ := os.ReadDir(filepath.Dir(pins))
	for _, f := range beside {
		if strings.HasPrefix(f.Name(), strings.TrimSuffix(filepath.Base(pins), "json")) {
			_ = os.Remove(filepath.Join(filepath.Dir(pins), f.Name())) // what is left only holds a later trial's changes
		}
	}
}

func (m *move) bulkhead(ctx context.Context, self, file, command string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, self, command, m.name, "--json", "--config", file)
	cmd.Dir, cmd.Env, cmd.WaitDelay = m.dir, os.Environ(), 15*time.Second
	for name, value := range m.supplied {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	for name, value := range m.tokens {
		cmd.Env = append(cmd.Env, onTrial+name+"="+value)
	}
	if runtime.GOOS != "windows" {
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	}
	var stdout bytes.Buffer
	var stderr tail
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err == nil {
		return stdout.Bytes(), nil
	} else if cmd.ProcessState == nil {
		return nil, err
	}
	var installed struct {
		Servers []struct{ Error *fault.Error }
	}
	if json.Unmarshal(stdout.Bytes(), &installed) == nil && len(installed.Servers) == 1 && installed.Servers[0].Error != nil {
		return nil, installed.Servers[0].Error
	}
	// A remedy that names the trial's config can't be followed.
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(stderr)), "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.Contains(line, "--config "+text.Shell(file)) || strings.HasPrefix(line, "    at ")
	})
	lines = lines[max(0, len(lines)-8):]
	for i, line := range lines {
		lines[i] = text.Cut(strings.ReplaceAll(strings.TrimPrefix(line, "bulkhead: "), file+":1: ", ""), 300)
	}
	return nil, problem("trial_failed", "confined, it did not list its tools:\n%s", strings.Join(lines, "\n"))
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-32<<10):]
	return len(p), nil
}
