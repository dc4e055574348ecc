package learn

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/view"
)

const maxPath = 1024

type patterns struct{ noFile, readOnly, path, noVariable, variable, secretName, secretPath *regexp.Regexp }

// cues are compiled on first use, as every start pays for a package's init.
var cues = sync.OnceValue(func() patterns {
	return patterns{
		noFile:     regexp.MustCompile(`(?i)ENOENT|EACCES|EPERM|EROFS|no such file|permission denied|access denied|not permitted|read-only file system|not found|not exist|(cannot|can't|could not|couldn't|unable to|failed to) (open|read|find|access|load|write|create)`),
		readOnly:   regexp.MustCompile(`(?i)EROFS|read-only file system|\bmkdir\b|(cannot|can't|could not|couldn't|unable to|failed to) (write|create)`),
		path:       regexp.MustCompile(`'(~?/[^']+)'|"(~?/[^"]+)"|(?:^|[\s=(\[])(~?/[^\s'",;:()\[\]]+)`),
		noVariable: regexp.MustCompile(`(?i)not set|unset|missing|required|must be|undefined|not defined|KeyError|environment variable|env var|please set`),
		variable:   regexp.MustCompile(`\b[A-Z][A-Z0-9_]{2,63}\b`),
		secretName: regexp.MustCompile(`TOKEN|SECRET|KEY|PASS|CREDENTIAL|AUTH|COOKIE|(^|_)PAT(_|$)`),
		secretPath: regexp.MustCompile(`(?i)secret|credential|token|passw|shadow|keychain|keyring|cookies|wallet|/id_[a-z0-9]+$|\.(pem|key|p12|pfx|kdbx)$|^/(etc|root|run|var/run|var/lib)(/|$)`),
	}
})

// Write takes the server's stderr, in whole lines.
func (l *Lesson) Write(p []byte) (int, error) {
	l.heard(string(p))
	return len(p), nil
}

// Failed implements compartment.Witness. An answer that was cut short is read as far as it goes.
func (l *Lesson) Failed(answer string) {
	for dec := json.NewDecoder(strings.NewReader(answer)); ; {
		token, err := dec.Token()
		if err != nil {
			return
		}
		if said, ok := token.(string); ok {
			l.heard(said)
		}
	}
}

func (l *Lesson) heard(said string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.own == nil {
		return
	}
	var found []Suggestion
	for line := range strings.Lines(said) {
		found = slices.Concat(found, l.paths(line), l.missingVariables(line))
	}
	if len(found) > 0 {
		l.save(func(d *Draft) {
			for _, s := range found {
				add(&d.Suggestions, s, maxNotes)
			}
		})
	}
}

func (l *Lesson) paths(line string) (found []Suggestion) {
	if !cues().noFile.MatchString(line) {
		return nil
	}
	flag := "read"
	if cues().readOnly.MatchString(line) {
		flag = "write"
	}
	for _, match := range cues().path.FindAllStringSubmatch(line, 8) {
		path := match[1] + match[2] + strings.TrimRight(match[3], ".")
		if len(path) > maxPath || strings.HasPrefix(path, "//") || !l.fresh("path", flag+" "+path) {
			continue
		}
		if s, ok := l.forPath(flag, path); ok {
			found = append(found, s)
		}
	}
	return found
}

// forPath suggests only what exists on the host, and what a grant could mend.
func (l *Lesson) forPath(flag, path string) (_ Suggestion, ok bool) {
	home := l.Dirs.UserHome
	if rest, tilde := strings.CutPrefix(path, "~"); tilde {
		path = home + rest
	}
	// What it misses in its private home, it expects in the person's.
	if path = filepath.Clean(path); home != "" && dirs.Within(path, l.files.Home) {
		path = filepath.Join(home, strings.TrimPrefix(path, l.files.Home))
	}
	if _, err := os.Lstat(path); err != nil && flag == "write" {
		path = filepath.Dir(path)
	}
	actual, err := filepath.EvalSymlinks(path)
	if err != nil || strings.Contains(actual, "${") || flag == "read" && l.files.Covers(path) {
		return Suggestion{}, false
	}
	// The real path is what a grant would open, so that is what the person is shown.
	home = dirs.Real(home)
	closed := []string{"/proc", "/dev", "/sys", dirs.Real(l.Dirs.Config), dirs.Real(l.Dirs.State), dirs.Real(l.Dirs.Cache)}
	if actual == "/" || actual != home && dirs.Within(home, actual) || slices.ContainsFunc(closed, func(dir string) bool { return dirs.Within(actual, dir) }) {
		return Suggestion{}, false
	}
	return Suggestion{flag, actual, sensitive(actual, home, flag == "write")}, true
}

func sensitive(path, home string, writable bool) string {
	info, err := os.Stat(path)
	below := path
	if home != "/" && dirs.Within(path, home) {
		below = "~" + strings.TrimPrefix(path, home)
	}
	switch why := view.Sensitive(path, writable); {
	case why != "":
		return why
	case path == home:
		return "it is your whole home folder"
	case err == nil && info.Mode()&(fs.ModeSocket|fs.ModeDevice) != 0:
		return "it is a socket or a device"
	case strings.Contains(below, "/."), dirs.Within(below, "~/Library"):
		return "hidden files and programs' own folders often hold keys and tokens"
	case cues().secretPath.MatchString(below):
		return "it may hold credentials, or the system's settings"
	case writable && slices.ContainsFunc([]string{"~/bin", "/usr", "/bin", "/sbin", "/lib", "/opt"}, func(dir string) bool { return dirs.Within(below, dir) }):
		return "the host later executes what is written there"
	}
	return ""
}

func (l *Lesson) missingVariables(line string) (found []Suggestion) {
	if !cues().noVariable.MatchString(line) {
		return nil
	}
	for _, name := range cues().variable.FindAllString(line, 8) {
		// A word in capitals may be ERROR or JSON, and one with an underscore an error's code.
		_, set := os.LookupEnv(name)
		likely := set || strings.Contains(name, "_") && !strings.HasPrefix(name, "ERR_") && !strings.HasSuffix(name, "_NOT_FOUND")
		if !likely || strings.HasPrefix(name, "BULKHEAD_") || slices.Contains(l.variables, name) || !l.fresh("variable", name) {
			continue
		}
		switch {
		case name == "SSH_AUTH_SOCK":
			found = append(found, Suggestion{"socket", "$" + name, "it could sign with every key in your ssh-agent"})
		case cues().secretName.MatchString(name):
			found = append(found, Suggestion{"secret", name + "@HOST", "it looks like a credential; for HOST, put only the service that issued it"})
		case slices.ContainsFunc([]string{"URL", "URI", "DSN", "CONNECTION", "PROXY"}, func(word string) bool { return strings.Contains(name, word) }):
			found = append(found, Suggestion{"env", name, "an address may hold a password"})
		default:
			found = append(found, Suggestion{Flag: "env", Value: name})
		}
	}
	return found
}
