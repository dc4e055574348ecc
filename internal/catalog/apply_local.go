package catalog

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// The limits of a server with a browser, unless a person sets others.
const (
	browserMemory = 4 << 30
	browserPids   = 4096
)

// addFolders grants the folders that the line names, and spells each in full:
// the server has another home, and may start in another folder.
func (p *plan) addFolders() {
	if p.m.Isolation == manifest.Kubernetes {
		return // they are the pod's, where only claims grant
	}
	for _, f := range p.entry.Folders {
		for _, u := range p.args.uses(f.Flag) {
			if u.value != "" {
				p.args.set(u, p.addFolder(u.value, f.Write))
			}
		}
		for i, word := range p.args {
			if f.Flag == "" && !strings.HasPrefix(word, "-") {
				p.args[i] = p.addFolder(word, f.Write)
			}
		}
	}
}

func (p *plan) addFolder(word string, write bool) string {
	path, err := p.Path(word)
	if err != nil {
		if !p.ownFiles {
			p.refuse(fault.New(fault.ExitUsage, "grant_refused", "can't grant the server's argument: %w", err).Fix("write the folder's path out"))
		}
		return word
	}
	list, verb := &p.m.Filesystem.Read, "read"
	if write {
		list, verb = &p.m.Filesystem.Write, "write"
	}
	if !p.ownFiles && !slices.Contains(*list, path) {
		*list = append(*list, path)
		p.grant(verb+" "+path, "filesystem."+verb, path)
	}
	return path
}

// addSettings passes on the settings that are set. Many narrow what the server
// does with its token, so that dropping them would widen it.
func (p *plan) addSettings() {
	var passed []string
	for _, s := range p.entry.Settings {
		value := p.variable(s.Name)
		if _, isSecret := p.m.Secrets[s.Name]; isSecret || p.Tiered || p.sourceOfSecret(s.Name) {
			continue
		}
		switch {
		case value == "" && s.Required && p.args.value(s.Flag) == "":
			p.refuse(fault.New(fault.ExitUsage, "setting_missing", "%s needs the variable %s, which is not set", p.entry.Package, s.Name).
				Fix("set %s where Bulkhead is started, such as in the client's env", s.Name))
		case value == "":
			continue
		case s.File && (!p.names(s.Name) || slices.Contains(p.ClientEnv, s.Name)):
			p.checkFile(s.Name, value)
		}
		if value != "" && !p.names(s.Name) {
			passed = append(passed, s.Name)
		}
	}
	if passed != nil {
		p.m.PassEnv = append(p.m.PassEnv, passed...)
		p.grant("get "+strings.Join(passed, ", "), "pass_env", passed...)
	}
}

func (p *plan) sourceOfSecret(variable string) bool {
	for _, s := range p.m.Secrets {
		if s.From.Kind == manifest.FromEnv && s.From.Ref == variable {
			return true
		}
	}
	return false
}

// checkFile refuses a file that the server would find empty, and then lose.
func (p *plan) checkFile(variable, file string) {
	unsaved := fault.New(fault.ExitUsage, "setting_not_granted", "%s names %s, and the server can't write its folder", variable, file)
	if p.m.Isolation == manifest.Kubernetes {
		if !slices.ContainsFunc(p.m.Kubernetes.Claims, func(c manifest.Claim) bool { return c.Writable && strings.HasPrefix(file, c.Path+"/") }) {
			p.refuse(unsaved.Fix("put it in a claim of kubernetes.claims.write, or unset %s", variable))
		}
	} else if !filepath.IsAbs(file) {
		p.refuse(unsaved.Fix("give a full path and grant its folder, or unset %s to keep the file in the server's private home", variable))
	} else if !under(filepath.Dir(file), p.m.Filesystem.Write) {
		p.refuse(unsaved.Fix("to allow it: %s; or unset %s to keep the file in the server's private home", p.m.HowToGrant("--write", filepath.Dir(file)), variable))
	}
}

// under reports whether path is in one of folders, by either's name or by where that leads.
func under(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		return dirs.Within(filepath.Clean(path), filepath.Clean(folder)) || dirs.Within(dirs.Real(path), dirs.Real(folder))
	})
}

func (p *plan) addBrowser() {
	if p.entry.Browser == nil {
		return
	}
	for _, flag := range p.entry.Browser.Flags {
		for _, u := range p.args.uses(flag) {
			// A tiered server's arguments may be a registry's words, which must show it no file.
			if path, err := p.Path(u.value); err == nil && p.m.Image == "" && !p.Tiered {
				p.out.BrowserPath = path
				p.args.set(u, path)
			}
		}
	}
	p.out.Browser = p.out.BrowserPath != ""
	if p.m.Limits.Defaults == (manifest.Defaults{}) {
		p.m.Limits.Defaults = manifest.Defaults{Memory: browserMemory, Pids: browserPids}
		p.grant("", "limits.defaults", "")
	}
}

// addDefaults adds the options and variables that the person has left unsaid.
func (p *plan) addDefaults() {
	chosen := func(name string) bool { return p.args.has(name) || p.names(name) }
	var added arguments
	for _, a := range p.entry.Args {
		needsBrowser := strings.Contains(a.Arg, browserVariable)
		if !chosen(a.Arg) && !slices.ContainsFunc(a.Unless, chosen) && (!needsBrowser || p.entry.Browser != nil && !chosen(option(a.Arg))) {
			added, p.out.Browser = append(added, a.Arg), p.out.Browser || needsBrowser
		}
	}
	p.args = append(added, p.args...)
	if p.entry.Browser != nil && slices.ContainsFunc(p.args, func(arg string) bool { return strings.HasSuffix(arg, "--no-sandbox") }) {
		p.note("the browser's own sandbox is off, so a page that breaks the browser has all that the server has")
	}
	for _, name := range slices.Sorted(maps.Keys(p.entry.Env)) {
		if _, isSecret := p.m.Secrets[name]; isSecret || p.variable(name) != "" && (p.names(name) || slices.Contains(p.m.PassEnv, name)) {
			continue
		}
		if p.out.Env == nil {
			p.out.Env = map[string]string{}
		}
		p.out.Env[name] = p.entry.Env[name]
		p.grant("", "env", name)
		if file, ok := strings.CutPrefix(p.entry.Env[name], homeVariable+"/"); ok {
			p.note("%s is %s in its private home", name, text.Shell(file))
		}
	}
}
