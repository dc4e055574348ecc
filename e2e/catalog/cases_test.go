package catalog

const (
	reference = "@modelcontextprotocol/server-"
	// marker is in what each test host answers, and must come back in the call's result.
	marker = "Lighthouse"
)

// proof is the call that shows that an entry works.
type proof struct {
	pkg, tool, arguments string
	// host is the API, which gives answer only to a request with the real token. That starts with prefix.
	host, prefix, answer string
	// args are the server's, and env is what else its user sets.
	args, env []string
}

// proofs has one for each entry. Those of the browsers are made in browser_linux_test.go.
func proofs() []proof {
	const project = `[{"id":1,"name":"Lighthouse","path_with_namespace":"a/b","visibility":"private","web_url":"https://gitlab.com/a/b","description":null,
		"fork":false,"ssh_url_to_repo":"a","http_url_to_repo":"a","created_at":"2026","last_activity_at":"2026","default_branch":"main"}]`
	const page = `{"title":"Lighthouse","url":"https://example.test/","description":"a","text":"a","content":"a","snippet":"a","id":"/a/b"}`
	return []proof{
		{pkg: reference + "everything", tool: "echo", arguments: `{"message":"Lighthouse"}`},
		{pkg: reference + "filesystem", tool: "search_files", arguments: `{"path":".","pattern":"*.md"}`, args: []string{"notes"}},
		{pkg: reference + "memory", tool: "create_entities", arguments: `{"entities":[{"name":"Lighthouse","entityType":"place","observations":[]}]}`},
		{pkg: reference + "sequential-thinking", tool: "sequentialthinking",
			arguments: `{"thought":"a","thoughtNumber":2,"totalThoughts":2,"nextThoughtNeeded":false,"branchFromThought":1,"branchId":"Lighthouse"}`},
		{pkg: "@playwright/mcp", tool: "browser_take_screenshot", arguments: `{}`},
		{pkg: "chrome-devtools-mcp", tool: "take_screenshot", arguments: `{"pageId":2}`},

		{pkg: reference + "github", tool: "search_users", arguments: `{"q":"a"}`,
			host: "api.github.com", prefix: "ghp_", answer: `{"items":[{"login":"Lighthouse"}]}`},
		{pkg: reference + "gitlab", tool: "search_repositories", arguments: `{"search":"a"}`, host: "gitlab.com", prefix: "glpat-", answer: project},
		{pkg: "@zereight/mcp-gitlab", tool: "list_projects", arguments: `{}`, host: "gitlab.com", prefix: "glpat-", answer: project},
		{pkg: "@circleci/mcp-server-circleci", tool: "list_followed_projects", arguments: `{"params":{}}`,
			host: "circleci.com", prefix: "CCIPAT_", answer: `{"items":[{"name":"Lighthouse","slug":"gh/a/b","vcs_type":"github"}],"next_page_token":null}`},
		{pkg: "@sentry/mcp-server", tool: "whoami", arguments: `{}`,
			host: "sentry.io", prefix: "sntryu_", answer: `{"id":"1","name":"Lighthouse","email":"a@example.test"}`},

		{pkg: "@brave/brave-search-mcp-server", tool: "brave_web_search", arguments: `{"query":"a"}`,
			host: "api.search.brave.com", prefix: "BSA", answer: `{"web":{"results":[` + page + `]}}`},
		{pkg: reference + "brave-search", tool: "brave_web_search", arguments: `{"query":"a"}`,
			host: "api.search.brave.com", prefix: "BSA", answer: `{"web":{"results":[` + page + `]}}`},
		{pkg: "@upstash/context7-mcp", tool: "resolve-library-id", arguments: `{"libraryName":"a","query":"a"}`,
			host: "context7.com", prefix: "ctx7sk-", answer: `{"results":[` + page + `]}`},
		{pkg: "exa-mcp-server", tool: "web_search_exa", arguments: `{"query":"a"}`, host: "api.exa.ai", answer: `{"results":[` + page + `]}`},
		{pkg: "firecrawl-mcp", tool: "firecrawl_scrape", arguments: `{"url":"https://example.test/"}`,
			host: "api.firecrawl.dev", prefix: "fc-", answer: `{"success":true,"data":{"markdown":"Lighthouse"}}`},
		{pkg: "@perplexity-ai/mcp-server", tool: "perplexity_search", arguments: `{"query":"a"}`,
			host: "api.perplexity.ai", prefix: "pplx-", answer: `{"results":[` + page + `]}`},
		{pkg: "tavily-mcp", tool: "tavily_search", arguments: `{"query":"a"}`, host: "api.tavily.com", prefix: "tvly-", answer: `{"results":[` + page + `]}`},

		{pkg: "airtable-mcp-server", tool: "list_bases", arguments: `{}`,
			host: "api.airtable.com", prefix: "pat", answer: `{"bases":[{"id":"app1","name":"Lighthouse","permissionLevel":"read"}]}`},
		{pkg: "figma-developer-mcp", tool: "get_figma_data", arguments: `{"fileKey":"abc"}`,
			host: "api.figma.com", prefix: "figd_", answer: `{"name":"Lighthouse","document":{"children":[]},"components":{},"componentSets":{},"styles":{}}`},
		{pkg: reference + "google-maps", tool: "maps_geocode", arguments: `{"address":"a"}`,
			host: "maps.googleapis.com", prefix: "AIza", answer: `{"status":"OK","results":[{"geometry":{},"formatted_address":"Lighthouse"}]}`},
		{pkg: "@hubspot/mcp-server", tool: "hubspot-list-objects", arguments: `{"objectType":"contacts"}`,
			host: "api.hubspot.com", prefix: "pat-", answer: `{"results":[{"id":"1","properties":{"name":"Lighthouse"}}]}`},
		{pkg: "@notionhq/notion-mcp-server", tool: "API-get-self", arguments: `{}`, host: "api.notion.com", prefix: "ntn_", answer: `{"name":"Lighthouse"}`},
		{pkg: reference + "slack", tool: "slack_list_channels", arguments: `{}`, env: []string{"SLACK_TEAM_ID=T1"},
			host: "slack.com", prefix: "xoxb-", answer: `{"ok":true,"channels":[{"name":"Lighthouse"}]}`},
		// This package relays to Stripe's own MCP server.
		{pkg: "@stripe/mcp", tool: "get_stripe_account_info", arguments: `{}`, host: "mcp.stripe.com", prefix: "rk_test_",
			answer: `{"jsonrpc":"2.0","id":ID,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"a","version":"1"},
				"tools":[{"name":"get_stripe_account_info","inputSchema":{"type":"object"}}],"content":[{"type":"text","text":"Lighthouse"}]}}`},
		{pkg: "@supabase/mcp-server-supabase", tool: "list_organizations", arguments: `{}`,
			host: "api.supabase.com", prefix: "sbp_", answer: `[{"id":"a","slug":"a","name":"Lighthouse"}]`},
	}
}

func proofOf(pkg string) proof {
	for _, p := range proofs() {
		if p.pkg == pkg {
			return p
		}
	}
	return proof{}
}
