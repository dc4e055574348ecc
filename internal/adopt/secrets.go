package adopt

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/broker/credential"
	"github.com/bulkhead/bulkhead/internal/catalog"
)

// liftTokens turns into variables the arguments that have one for the same
// thing: the -e of a docker run line, and the options that the catalog knows.
func (m *move) liftTokens() {
	_, own := dissect(m.argv)
	for i := 1; i < len(m.argv); i++ {
		flag, value, words := option(m.argv, i)
		if strings.HasPrefix(flag, "-e") && len(flag) > 2 && words == 1 { // -eNAME=VALUE
			flag, value = "-e", m.argv[i][2:]
		}
		name, set, _ := strings.Cut(value, "=")
		if m.docker && (i < own || own == 1) && (flag == "-e" || flag == "--env") && set != "" && m.holdsToken(name, set) {
			m.env, m.argv = setVar(m.env, name, set), slices.Replace(m.argv, i, i+words, "-e", name)
			_, own = dissect(m.argv)
		}
		if m.known == nil || i < own || flag == "" || value == "" {
			continue
		}
		if k := slices.IndexFunc(m.known.Secrets, func(s catalog.Secret) bool { return s.Flag == flag }); k >= 0 {
			m.env, m.argv = setVar(m.env, m.known.Secrets[k].Name, value), slices.Delete(m.argv, i, i+words)
			i--
		}
	}
}

func (m *move) dockerPasses(name string) bool {
	for i := range m.argv {
		if flag, value, _ := option(m.argv, i); value == name && (flag == "--env" || strings.HasPrefix(flag, "-") && !strings.HasPrefix(flag, "--") && strings.HasSuffix(flag, "e")) || flag == "-e"+name {
			return true
		}
	}
	return false
}

// splitToken finds a token in argument i: what stands before it, the name that it goes by, and the token.
func (m *move) splitToken(i int) (before, name, value string) {
	word := m.argv[i]
	if flag := m.argv[i-1]; strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && !strings.HasPrefix(word, "-") {
		name = flag
	}
	for _, mark := range []string{"=", ":"} {
		key, rest, cut := strings.Cut(word, mark)
		if !cut || key == "" || strings.HasPrefix(rest, "//") || strings.ContainsFunc(key, func(r rune) bool { return credential.NotAlphanumeric(r) && r != '-' && r != '_' }) {
			continue
		}
		if rest = strings.TrimPrefix(strings.TrimLeft(rest, " "), "Bearer "); m.isOwnReference(rest) {
			return "", "", ""
		} else if m.holdsToken(key, rest) {
			return word[:len(word)-len(rest)], key, rest
		} else if strings.HasPrefix(key, "-") {
			return "", "", ""
		}
	}
	if m.isOwnReference(word) || !m.holdsToken(name, word) {
		return "", "", ""
	}
	return "", name, word
}

// isOwnReference tells ${NAME} where the client leaves it for the server to fill in.
func (m *move) isOwnReference(s string) bool {
	return !m.hasVariable(s) && strings.HasPrefix(s, "${") && strings.HasSuffix(s, "}")
}

// argumentSecret makes a secret of a token in an argument, and returns what stands for it there.
func (m *move) argumentSecret(name, value string) string {
	if _, isDatabase := databaseHosts(value); isDatabase {
		name = "DATABASE_URL"
	} else if sure, maybe := credential.Named(name); !sure && !maybe {
		name = "ARGUMENT"
	}
	name = m.freeName(strings.TrimLeft(strings.Join(credential.Words(name), "_"), "0123456789"), value)
	if !m.hasVariable(value) {
		m.store(name, value)
	} else {
		m.keep(name, value)
		m.entry.Secrets[name] = m.secret(name, m.supplied[name])
		m.noteLeftover(name)
	}
	return "${secret:" + name + "}"
}

// store plans a token's move from the file to the secret store.
func (m *move) store(name, value string) {
	m.tokens[name], m.entry.Secrets[name] = value, m.secret(name, value)
}

// passOn lets through a variable that the client supplies. A secret must have a value at each start, so one that may lack it stays a variable unless it can be brokered.
func (m *move) passOn(name, value string, token, present bool) {
	if token && value != "" && (present || m.isSettled(name)) {
		m.entry.Secrets[name] = m.secret(name, value)
	} else {
		m.entry.PassEnv = add(m.entry.PassEnv, name)
	}
	m.noteLeftover(name)
}

// noteLeftover speaks up if a value that stays in the client's file has a token beside its variable.
func (m *move) noteLeftover(name string) {
	for _, v := range m.kept {
		_, fallback, _ := strings.Cut(strings.TrimSuffix(v.Value, "}"), ":-")
		_, login, _ := strings.Cut(strings.Split(m.literal(v.Value), "@")[0], "://")
		_, password, _ := strings.Cut(login, ":")
		if v.Name == name && (isToken(name, fallback) || password != "" && strings.Contains(v.Value, "@")) {
			m.note(name + " has a token beside a variable, so it stays in the client's file; make the whole value one or the other")
		}
	}
}

func (m *move) isSettled(name string) bool { return m.destination(name, "").Hosts != nil }

// secret is brokered if its hosts are known and a header can carry it, and else exposed.
func (m *move) secret(name, value string) entrySecret {
	to := m.destination(name, value)
	if to.Hosts == nil || strings.ContainsAny(value, " \t\r\n{\"") || strings.Contains(value, "://") {
		return entrySecret{From: "env:" + name, Expose: true}
	}
	return entrySecret{From: "env:" + name, Hosts: to.Hosts, Query: to.Query}
}

// destination says where a token belongs. An entry that names an address may use a service of its own.
func (m *move) destination(name, value string) catalog.Secret {
	if m.known != nil {
		if s, ok := m.known.Secret(name); ok {
			if hosts, named := m.address(); named {
				s.Hosts = hosts
			}
			return s
		}
	}
	for setting, value := range m.settings() {
		words := credential.Words(setting)
		if strings.HasPrefix(value, "http") && urlHosts(value) != nil || len(words) > 0 && value != "" && among(words[len(words)-1], "HOST URL ENDPOINT") {
			if _, isDatabase := databaseHosts(value); !isDatabase {
				return catalog.Secret{}
			}
		}
	}
	return issuer(name, value)
}

// address returns the host that the entry gives a server of the catalog in place of its usual one.
func (m *move) address() (hosts []string, named bool) {
	for name, value := range m.settings() {
		isAddress := func(s catalog.Setting) bool { return s.Address && name != "" && (s.Name == name || s.Flag == name) }
		if value != "" && slices.ContainsFunc(m.known.Settings, isAddress) {
			if !strings.Contains(value, "://") {
				value = "https://" + value
			}
			// A token is brokered over TLS alone.
			if strings.HasPrefix(value, "https://") && !strings.Contains(value, standIn) {
				hosts = urlHosts(value)
			}
			return hosts, true
		}
	}
	return nil, false
}
