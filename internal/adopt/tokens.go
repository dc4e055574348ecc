package adopt

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/broker/credential"
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/config"
)

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// isToken errs toward a token: a setting that is taken for one still reaches the server, as an exposed secret.
func isToken(name, value string) bool {
	_, isDatabase := databaseHosts(value)
	return isDatabase || credential.In(name, value) && (!credential.IsPath(value) || !exists(value))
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
		if s, ok := e.Secret(name); ok && !among(credential.Words(name)[0], "API ACCESS AUTH TOKEN SECRET KEY") {
			return s
		}
	}
	return catalog.Secret{}
}
