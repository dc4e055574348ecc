package adopt

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/bulkhead/bulkhead/internal/broker"
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/config"
)

// This file tells tokens from settings. It errs toward a token: a setting that
// is taken for one still reaches the server, as an exposed secret.

// nameWords splits API_KEY, --api-key and apiKey alike.
func nameWords(name string) []string {
	var b strings.Builder
	last := rune(0)
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			b.WriteByte(' ')
		}
		b.WriteRune(unicode.ToUpper(r))
		last = r
	}
	return strings.FieldsFunc(b.String(), notAlphanumeric)
}

func notAlphanumeric(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// tokenName says whether a name is a token's: surely, or if the value is long enough.
func tokenName(name string) (sure, maybe bool) {
	words := nameWords(name)
	if len(words) == 0 || among(words[0], "NO USE ENABLE DISABLE MAX") ||
		among(words[len(words)-1], "PATH FILE DIR URL URI ENDPOINT HOST PORT SOCK MODE TYPE METHOD SCHEME LIMIT NAME USER USERNAME EMAIL TTL ENV") {
		return false, false
	}
	for i, word := range words {
		ends := func(end string) bool { return strings.HasSuffix(word, end) }
		sure = sure || slices.ContainsFunc(strings.Fields("TOKEN SECRET PASSWORD PASSWD PASSPHRASE APIKEY"), ends) ||
			i > 0 && (among(word, "PASS PWD") || word == "KEY" && words[i-1] == "API")
		maybe = maybe || among(word, "KEY KEYS PAT PASS AUTH AUTHORIZATION CREDENTIAL CREDENTIALS COOKIE BEARER DSN JWT")
	}
	return sure, maybe
}

// isToken judges a value, by its name if it has one and by its form.
func isToken(name, value string) bool {
	sure, maybe := tokenName(name)
	switch {
	case strings.TrimSpace(value) == "", among(strings.ToLower(value), "true false yes no on off none 0 1"):
		return false
	case isPath(value) && (exists(value) || !sure && !hasRandomRun(value[strings.LastIndexAny(value, `/\`)+1:])):
		return false
	case sure, maybe && len(value) >= 8, hasTokenForm(value):
		return true
	}
	// A shell's line, a header, JSON or a connection string may hold one.
	fields := strings.FieldsFunc(value, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"';,{}`, r) })
	for i, field := range fields {
		key, rest, cut := strings.Cut(field, "=")
		if !cut {
			key, rest, cut = strings.Cut(field, ":")
		}
		if next := slices.DeleteFunc(slices.Clone(fields[i+1:min(i+3, len(fields))]), func(s string) bool { return s == ":" }); rest == "" && len(next) > 0 {
			rest, cut = next[0], cut || strings.HasPrefix(key, "--") || key == "Bearer" || fields[i+1] == ":"
		}
		if sure, maybe := tokenName(key); hasTokenForm(field) || cut && rest != "" && (hasTokenForm(rest) || sure || strings.EqualFold(key, "pwd") || maybe && (len(rest) >= 8 || rest == "Bearer")) {
			return true
		}
	}
	return false
}

func hasTokenForm(value string) bool {
	if _, isDatabase := databaseHosts(value); isDatabase || strings.Contains(value, "PRIVATE KEY-----") {
		return true
	}
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		for key, values := range u.Query() {
			if isToken(key, values[0]) {
				return true
			}
		}
		return u.User != nil && u.User.String() != "git" || hasRandomRun(u.Path) && !strings.HasPrefix(u.Scheme, "git")
	}
	odd := func(r rune) bool { return notAlphanumeric(r) && !strings.ContainsRune("_-.+=/", r) }
	return len(value) >= 20 && !isPath(value) && !strings.ContainsFunc(value, odd) && (broker.HasPublicPrefix(value) || len(value) >= 32 && hasRandomRun(value))
}

// hasRandomRun finds twenty letters and digits together, with some of each.
func hasRandomRun(s string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(s, notAlphanumeric), func(run string) bool {
		return len(run) >= 20 && strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter)
	})
}

func isPath(s string) bool {
	return strings.HasPrefix(s, "/") || strings.HasPrefix(s, "~/") || strings.HasPrefix(s, "./") || len(s) > 2 && s[1] == ':' && (s[2] == '\\' || s[2] == '/')
}

// issuer says where a token belongs, for a server that the catalog doesn't know.
func issuer(name, value string) catalog.Secret {
	for _, known := range []struct{ names, prefixes, hosts string }{
		{"GITHUB_TOKEN GH_TOKEN", "ghp_ github_pat_ gho_ ghu_ ghs_", "api.github.com"},
		{"GITLAB_TOKEN", "glpat-", "gitlab.com"},
		{"", "xoxb- xoxp-", "slack.com"},
		{"NOTION_API_KEY", "ntn_", "api.notion.com"},
		{"LINEAR_API_KEY", "lin_api_", "api.linear.app"},
		{"", "figd_", "api.figma.com"},
		{"", "tvly-", "api.tavily.com"},
		{"ANTHROPIC_API_KEY", "sk-ant-", "api.anthropic.com"},
		{"OPENAI_API_KEY", "sk-proj- sk-svcacct-", "api.openai.com"},
	} {
		if among(name, known.names) || slices.ContainsFunc(strings.Fields(known.prefixes), func(p string) bool { return strings.HasPrefix(value, p) }) {
			return catalog.Secret{Hosts: strings.Fields(known.hosts)}
		}
	}
	// A name such as API_KEY says nothing of its service.
	for _, e := range config.Catalog() {
		if s, ok := e.Secret(name); ok && !among(nameWords(name)[0], "API ACCESS AUTH TOKEN SECRET KEY") {
			return s
		}
	}
	return catalog.Secret{}
}
