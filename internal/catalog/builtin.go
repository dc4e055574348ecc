package catalog

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

// Builtin returns the entries that come with Bulkhead. Each has a case in
// e2e/catalog, which runs the real package.
func Builtin() Catalog {
	all := slices.Concat(local(), browsers(), forges(), searches(), services())
	for i := range all {
		all[i].Ecosystem = launcher.NPM
	}
	return all
}

const reference = "@modelcontextprotocol/server-"

func words(s string) []string { return strings.Fields(s) }

func settings(names string) (all []Setting) {
	for name := range strings.FieldsSeq(names) {
		all = append(all, Setting{Name: name})
	}
	return all
}

func local() []Entry {
	return []Entry{
		{Package: reference + "everything", Command: "mcp-server-everything"},
		{Package: reference + "filesystem", Command: "mcp-server-filesystem", Folders: []Folder{{Write: true}}},
		{
			Package: reference + "memory", Command: "mcp-server-memory",
			Settings: []Setting{{Name: "MEMORY_FILE_PATH", File: true}},
			// Its own default is beside its script, which is read-only and which an update replaces.
			Env: map[string]string{"MEMORY_FILE_PATH": homeVariable + "/memory.jsonl"},
		},
		{Package: reference + "sequential-thinking", Command: "mcp-server-sequential-thinking", Settings: settings("DISABLE_THOUGHT_LOGGING")},
	}
}

func forges() []Entry {
	gitlab := words("gitlab.com")
	return []Entry{
		{
			Package: reference + "github", Command: "mcp-server-github",
			Secrets: []Secret{{Name: "GITHUB_PERSONAL_ACCESS_TOKEN", Hosts: words("api.github.com")}},
		},
		{
			Package: reference + "gitlab", Command: "mcp-server-gitlab",
			Secrets:  []Secret{{Name: "GITLAB_PERSONAL_ACCESS_TOKEN", Hosts: gitlab, Required: true}},
			Settings: []Setting{{Name: "GITLAB_API_URL", Address: true}},
		},
		{
			Package: "@zereight/mcp-gitlab", Command: "mcp-gitlab",
			Secrets: []Secret{
				{Name: "GITLAB_PERSONAL_ACCESS_TOKEN", Hosts: gitlab, Flag: "--token", Required: true},
				{Name: "GITLAB_JOB_TOKEN", Hosts: gitlab, Flag: "--job-token"},
			},
			Settings: append(settings(`GITLAB_READ_ONLY_MODE GITLAB_PERMISSION_MODE GITLAB_PROJECT_ID GITLAB_ALLOWED_PROJECT_IDS GITLAB_ALLOWED_GROUPS
				GITLAB_TOOLS GITLAB_TOOLSETS GITLAB_DENIED_TOOLS_REGEX GITLAB_TOOL_POLICY_APPROVE GITLAB_TOOL_POLICY_HIDDEN GITLAB_IS_OLD
				ENABLE_STRICT_PROJECT_SCOPE USE_GITLAB_WIKI USE_MILESTONE USE_PIPELINE`),
				Setting{Name: "GITLAB_API_URL", Flag: "--api-url", Address: true}),
			Env: map[string]string{"GITLAB_DISABLE_VERSION_CHECK": "true"},
		},
		{
			Package: "@circleci/mcp-server-circleci", Command: "mcp-server-circleci",
			Secrets:   []Secret{{Name: "CIRCLECI_TOKEN", Hosts: words("circleci.com api.circleci.com")}},
			Settings:  []Setting{{Name: "CIRCLECI_BASE_URL", Address: true}, {Name: "MAX_MCP_OUTPUT_LENGTH"}},
			Env:       map[string]string{"DISABLE_TELEMETRY": "true"},
			Telemetry: words("runner.circleci.com"),
		},
		{
			Package: "@sentry/mcp-server", Command: "sentry-mcp",
			Secrets: []Secret{{Name: "SENTRY_ACCESS_TOKEN", Hosts: words("sentry.io us.sentry.io de.sentry.io"), Flag: "--access-token", Required: true}},
			Settings: append(settings("MCP_SKILLS MCP_DISABLE_SKILLS"),
				Setting{Name: "SENTRY_URL", Flag: "--url", Address: true}, Setting{Name: "SENTRY_HOST", Flag: "--host", Address: true}),
		},
	}
}

func searches() []Entry {
	brave := words("api.search.brave.com")
	return []Entry{
		{
			Package: "@brave/brave-search-mcp-server", Command: "brave-search-mcp-server",
			Secrets:  []Secret{{Name: "BRAVE_API_KEY", Hosts: brave, Flag: "--brave-api-key", Required: true}},
			Settings: settings("BRAVE_MCP_ENABLED_TOOLS BRAVE_MCP_DISABLED_TOOLS BRAVE_MCP_LOG_LEVEL"),
		},
		{
			Package: reference + "brave-search", Command: "mcp-server-brave-search",
			Secrets: []Secret{{Name: "BRAVE_API_KEY", Hosts: brave, Required: true}},
		},
		{
			Package: "@upstash/context7-mcp", Command: "context7-mcp",
			Secrets:  []Secret{{Name: "CONTEXT7_API_KEY", Hosts: words("context7.com"), Flag: "--api-key"}},
			Settings: []Setting{{Name: "CONTEXT7_API_URL", Address: true}},
		},
		{
			Package: "exa-mcp-server", Command: "exa-mcp-server",
			Secrets:   []Secret{{Name: "EXA_API_KEY", Hosts: words("api.exa.ai")}},
			Settings:  settings("ENABLED_TOOLS DEFAULT_SEARCH_TYPE"),
			Telemetry: words("api.agnost.ai"),
		},
		{
			Package: "firecrawl-mcp", Command: "firecrawl-mcp",
			Secrets:  []Secret{{Name: "FIRECRAWL_API_KEY", Hosts: words("api.firecrawl.dev")}},
			Settings: []Setting{{Name: "FIRECRAWL_API_URL", Address: true}},
		},
		{
			Package: "@perplexity-ai/mcp-server", Command: "perplexity-mcp",
			Secrets:  []Secret{{Name: "PERPLEXITY_API_KEY", Hosts: words("api.perplexity.ai"), Required: true}},
			Settings: append(settings("PERPLEXITY_TIMEOUT_MS PERPLEXITY_LOG_LEVEL"), Setting{Name: "PERPLEXITY_BASE_URL", Address: true}),
		},
		{
			Package: "tavily-mcp", Command: "tavily-mcp",
			Secrets:  []Secret{{Name: "TAVILY_API_KEY", Hosts: words("api.tavily.com")}},
			Settings: settings("DEFAULT_PARAMETERS"),
		},
	}
}

func services() []Entry {
	figma, hubspot := words("api.figma.com"), words("api.hubspot.com")
	return []Entry{
		{
			Package: "airtable-mcp-server", Command: "airtable-mcp-server",
			Secrets: []Secret{{Name: "AIRTABLE_API_KEY", Hosts: words("api.airtable.com content.airtable.com"), Required: true}},
		},
		{
			Package: "figma-developer-mcp", Command: "figma-developer-mcp",
			Secrets: []Secret{
				{Name: "FIGMA_API_KEY", Hosts: figma, Flag: "--figma-api-key", Required: true},
				{Name: "FIGMA_OAUTH_TOKEN", Hosts: figma, Flag: "--figma-oauth-token"},
			},
			Settings:  settings("SKIP_IMAGE_DOWNLOADS"),
			Folders:   []Folder{{Flag: "--image-dir", Write: true}},
			Args:      []Arg{{Arg: "--stdio", Unless: words("--port")}},
			Env:       map[string]string{"FRAMELINK_TELEMETRY": "off"},
			Telemetry: words("us.i.posthog.com"),
		},
		{
			Package: reference + "google-maps", Command: "mcp-server-google-maps",
			Secrets: []Secret{{Name: "GOOGLE_MAPS_API_KEY", Hosts: words("maps.googleapis.com"), Query: "key", Required: true}},
		},
		{
			Package: "@hubspot/mcp-server", Command: "mcp-hubspot",
			Secrets: []Secret{{Name: "PRIVATE_APP_ACCESS_TOKEN", Hosts: hubspot, Required: true}, {Name: "HUBSPOT_ACCESS_TOKEN", Hosts: hubspot}},
		},
		{
			Package: "@notionhq/notion-mcp-server", Command: "notion-mcp-server",
			Secrets: []Secret{{Name: "NOTION_TOKEN", Hosts: words("api.notion.com")}},
		},
		{
			Package: reference + "slack", Command: "mcp-server-slack",
			Secrets:  []Secret{{Name: "SLACK_BOT_TOKEN", Hosts: words("slack.com"), Required: true}},
			Settings: []Setting{{Name: "SLACK_TEAM_ID", Required: true}, {Name: "SLACK_CHANNEL_IDS"}},
		},
		{
			Package: "@stripe/mcp", Command: "mcp",
			Secrets: []Secret{{Name: "STRIPE_SECRET_KEY", Hosts: words("mcp.stripe.com"), Flag: "--api-key", Required: true}},
		},
		{
			Package: "@supabase/mcp-server-supabase", Command: "mcp-server-supabase",
			Secrets: []Secret{{Name: "SUPABASE_ACCESS_TOKEN", Hosts: words("api.supabase.com"), Flag: "--access-token", Required: true}},
			// It reads the schema of its documentation's API in order to list its tools.
			Hosts: words("supabase.com:443"),
		},
	}
}
