package adopt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/broker/credential"
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/clients"
	"github.com/bulkhead/bulkhead/internal/clients/clientfile"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/image/dockerrun"
	"github.com/bulkhead/bulkhead/internal/program"
)

// entry is a server as Bulkhead's config spells it.
type entry struct {
	Command    string   `json:"command"`
	Args       []string `json:"args,omitempty"`
	Filesystem struct {
		Read  []string `json:"read,omitempty"`
		Write []string `json:"write,omitempty"`
	} `json:"filesystem,omitzero"`
	Env     map[string]string      `json:"env,omitempty"`
	PassEnv []string               `json:"pass_env,omitempty"`
	Secrets map[string]entrySecret `json:"secrets,omitempty"`
	Network struct {
		Mode    string   `json:"mode,omitempty"`
		Allow   []string `json:"allow,omitempty"`
		Private []string `json:"private,omitempty"`
	} `json:"network,omitzero"`
}

type entrySecret struct {
	From   string   `json:"from"`
	Hosts  []string `json:"hosts,omitempty"`
	Query  string   `json:"query,omitempty"`
	Expose bool     `json:"expose,omitempty"`
}

// move is the translation of a client's entry. Servers that are alike in all share one.
type move struct {
	caller config.Caller
	server *Server // the first that has it
	// project stands for ${project}, and dir is where the client would start it, as far as can be told here.
	project, dir string

	argv []string
	env  []clientfile.Var
	// outside holds what the client adds from its envFile and its own environment.
	outside map[string]string
	docker  bool
	known   *catalog.Entry

	entry entry
	// kept is the client's env afterwards, and supplied is what the client would make of it.
	kept     []clientfile.Var
	supplied map[string]string
	// tokens are the values that leave the file, by the secret's name.
	tokens map[string]string
	notes  []string

	name         string
	final, trial *config.Loose
	// replaces is the record of an earlier import of this entry, which the client has since overwritten.
	replaces  *record
	committed bool
}

// translate works out a server's entry in Bulkhead's config.
func translate(caller config.Caller, s *Server) (*move, error) {
	m := &move{caller: caller, server: s, project: cmp.Or(s.Project, caller.Dir), supplied: map[string]string{}, tokens: map[string]string{}}
	m.entry.Env, m.entry.Secrets = map[string]string{}, map[string]entrySecret{}
	m.argv, m.env = unwrap(s.original.Start)
	if m.dir, _ = m.expand(s.original.Dir); !filepath.IsAbs(m.dir) {
		m.dir = filepath.Join(m.project, m.dir)
	}
	if !exists(m.dir) {
		m.dir = caller.Dir
	}
	line, err := dockerrun.Parse(m.argv)
	m.docker = line != nil || err != nil
	if known, ok := config.Catalog().Match(m.argv); ok {
		m.known = &known
	}
	if m.outside, err = m.envFile(); err != nil {
		return nil, err
	}
	for _, name := range s.original.Forwarded {
		m.outside[name] = os.Getenv(name)
	}
	m.liftTokens()
	m.takeVariables()
	if err := m.takeCommand(); err != nil {
		return nil, err
	}
	m.proposeHosts()
	if m.known != nil {
		for _, setting := range m.known.Settings {
			if _, moved := m.entry.Env[setting.Name]; setting.File && !moved && !slices.Contains(m.entry.PassEnv, setting.Name) {
				m.note("its earlier data stays beside its old install; to keep using that, copy the file and run: bulkhead grant " +
					entryMark + " --write FOLDER --env " + setting.Name + "=FILE")
			}
		}
	}
	for _, v := range ownFolders(caller.Dirs.UserHome) {
		m.keep(v.Name, v.Value)
	}
	// Sandboxes hide a moved config only if its variable reaches Bulkhead, and clients clear those too.
	for _, moved := range clients.Moved() {
		if _, own := m.outside[moved.Variable]; !own && !slices.ContainsFunc(m.env, func(v clientfile.Var) bool { return v.Name == moved.Variable }) {
			m.keep(moved.Variable, moved.Folder)
		}
	}
	return m, nil
}

func (m *move) note(note string) { m.notes = add(m.notes, note) }

func add(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// keep leaves a variable in the client's entry, or puts it there.
func (m *move) keep(name, value string) {
	m.kept, m.supplied[name] = setVar(m.kept, name, value), m.forTrial(value)
	if i := slices.IndexFunc(m.env, func(v clientfile.Var) bool { return v.Name == name && v.Value == value }); i >= 0 {
		m.kept[len(m.kept)-1] = m.env[i]
	}
}

// freeName returns name, with a number if it is in use for another value.
func (m *move) freeName(name, value string) string {
	for n, free := 2, name; ; n++ {
		other := func(v clientfile.Var) bool { return v.Name == free && v.Value != value }
		if token, ok := m.tokens[free]; (!ok || token == value) && !slices.ContainsFunc(slices.Concat(m.env, m.kept), other) && !slices.Contains(m.entry.PassEnv, free) {
			return free
		}
		free = fmt.Sprintf("%s_%d", name, n)
	}
}

// takeVariables moves each variable to Bulkhead's config or to the store, or passes it through from the client.
func (m *move) takeVariables() {
	for _, v := range m.env {
		token := m.holdsToken(v.Name, v.Value)
		switch {
		case m.docker && !m.dockerPasses(v.Name):
			m.keep(v.Name, v.Value) // it is for the engine's client
		case m.hasVariable(v.Value):
			m.keep(v.Name, v.Value)
			_, unknown := m.expand(v.Value)
			m.passOn(v.Name, m.supplied[v.Name], token, len(unknown) == 0 || strings.Contains(v.Value, "${input:"))
		case token:
			m.store(v.Name, v.Value)
		case strings.Contains(v.Value, "${") || strings.HasPrefix(v.Value, "~"): // our config would expand these
			m.keep(v.Name, v.Value)
			m.entry.PassEnv = add(m.entry.PassEnv, v.Name)
		default:
			m.entry.Env[v.Name] = v.Value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.outside)) {
		if !slices.ContainsFunc(m.env, func(v clientfile.Var) bool { return v.Name == name }) && (!m.docker || m.dockerPasses(name)) {
			token := isToken(name, cmp.Or(m.outside[name], standIn))
			if m.supplied[name] = m.outside[name]; token && m.outside[name] == "" && m.isSettled(name) {
				m.supplied[name] = standIn
				m.note("it is tried with a stand-in for " + name + ", and won't start unless the client has that variable")
			}
			m.passOn(name, m.supplied[name], token, m.outside[name] != "")
		}
	}
}

func (m *move) holdsToken(name, value string) bool {
	if m.known != nil {
		if _, ok := m.known.Secret(name); ok && strings.TrimSpace(value) != "" {
			return true
		}
	}
	if !m.hasVariable(value) {
		return isToken(name, value)
	}
	// A variable's own name may tell, as in --header ${env:API_TOKEN}.
	named := false
	replaceVariables(value, m.syntax(value), func(_, inside string) string {
		sure, maybe := credential.Named(strings.Split(inside, ":-")[0])
		named = named || (sure || maybe) && m.folderOf(inside) == ""
		return ""
	})
	expanded, _ := m.expand(value)
	return named || m.asksPassword(value) || isToken(name, expanded)
}

// takeCommand fills in the command and its arguments, and the folders that they name.
func (m *move) takeCommand() error {
	if !credential.IsPath(m.argv[0]) && isToken("", m.argv[0]) {
		return problem("unsupported_entry", "its command is a shell's line with a token in it").Fix("put the program in command, and the rest in args and env")
	}
	_, own := dissect(m.argv)
	words := slices.Clone(m.argv)
	for i := 1; i < len(words); i++ {
		before, name, value := m.splitToken(i)
		switch {
		case value == "":
			words[i], _ = m.carry(m.anchor(words[i], i, isScript(words[i]) && (i < own || m.isInDir(words[i]))))
		case i < own && !m.docker && strings.Contains(value, "://"):
			return problem("unsupported_entry", "the launcher's own options hold a credential").Fix("put it in .npmrc or uv.toml, and import the server again")
		case i < own:
			words[i], _ = m.carry(words[i])
		default:
			words[i] = before + m.argumentSecret(name, value)
		}
	}
	command := m.argv[0]
	if strings.ContainsAny(command, `/\`) {
		command = m.anchor(command, 0, true)
	}
	// With no value for its variable, a command is not empty but missing.
	command, _ = m.carry(cmp.Or(program.OnlyOnPath(command, m.caller.Dirs.UserHome), command))
	m.entry.Command, m.entry.Args = strings.ReplaceAll(command, ":-}", "}"), words[1:]
	if !m.docker {
		m.proposeFolders(own)
	}
	return nil
}

func (m *move) isInDir(file string) bool {
	return exists(filepath.Join(m.dir, file)) && !slices.Contains(m.argv, "--directory")
}

// anchor makes a relative path mean what it meant to the client. Our config would take it from its own folder.
func (m *move) anchor(word string, i int, isFile bool) string {
	first, _, _ := strings.Cut(filepath.ToSlash(word), "/")
	relative := first == "." || first == ".." || isFile && !credential.IsPath(word) && !strings.HasPrefix(word, "$")
	if _, own := dissect(m.argv); !relative || m.docker && (i >= own || i == 0) {
		return word
	}
	base := m.server.original.Dir
	if !credential.IsPath(base) && !strings.HasPrefix(base, "$") {
		base = filepath.Join(cmp.Or(m.server.Project, projectVariable), base)
	}
	if strings.HasPrefix(base, "$") && strings.Contains(word, "..") {
		return base + "/" + word
	}
	return filepath.Join(base, word)
}

// identity is the same for servers that can share an entry.
func (m *move) identity() string {
	data, _ := json.Marshal([]any{m.server.Name, m.entry, m.kept, m.tokens, m.supplied, m.dir}) // all are strings
	return string(data)
}

// compile checks the entry under its name, as it will be stored and as it will be tried.
func (m *move) compile(grants []config.Grant) (err error) {
	loose := func(from func(secret string) string) (*config.Loose, error) {
		e := m.entry
		e.Secrets = maps.Clone(e.Secrets)
		for name := range m.tokens {
			s := e.Secrets[name]
			s.From = from(name)
			e.Secrets[name] = s
		}
		data, err := json.Marshal(e)
		if err != nil {
			return nil, err
		}
		return config.NewLoose(m.caller, m.name, data, grants)
	}
	if m.final, err = loose(func(secret string) string { return "keyring:" + m.storedAs(secret) }); err == nil {
		m.trial, err = loose(func(secret string) string { return "env:" + onTrial + secret })
	}
	return err
}

// storedAs is a token's name in the secret store.
func (m *move) storedAs(secret string) string { return m.name + "/" + secret }
