package catalog

import "slices"

// The words that Env and Args may hold.
const (
	homeVariable    = "${home}"
	browserVariable = "${browser}"
)

// Chromium can't make its own sandbox inside Bulkhead's, which forbids new
// namespaces. Its profile is a fresh one, since its lock on a kept one can't
// tell two sandboxes apart.
func browsers() []Entry {
	// With these, the server drives some other browser than the installed Chromium.
	playwright := words(`--cdp-endpoint --endpoint --extension --browser=firefox --browser=webkit PLAYWRIGHT_MCP_CDP_ENDPOINT PLAYWRIGHT_MCP_EXTENSION`)
	devtools := words("--browser-url -u --ws-endpoint -w --auto-connect")
	return []Entry{
		{
			Package: "@playwright/mcp", Command: "playwright-mcp", AnyHost: true,
			Browser: &Browser{Flags: words("--executable-path")},
			Args: []Arg{
				{Arg: "--headless", Unless: playwright},
				{Arg: "--no-sandbox", Unless: playwright},
				{Arg: "--isolated", Unless: slices.Concat(playwright, words("--user-data-dir --config PLAYWRIGHT_MCP_USER_DATA_DIR PLAYWRIGHT_MCP_ISOLATED PLAYWRIGHT_MCP_CONFIG"))},
				{Arg: "--executable-path=" + browserVariable, Unless: slices.Concat(playwright, words("PLAYWRIGHT_MCP_EXECUTABLE_PATH"))},
			},
			Settings: settings(`PLAYWRIGHT_MCP_ALLOWED_ORIGINS PLAYWRIGHT_MCP_BLOCKED_ORIGINS PLAYWRIGHT_MCP_BLOCK_SERVICE_WORKERS PLAYWRIGHT_MCP_CAPS
				PLAYWRIGHT_MCP_DEVICE PLAYWRIGHT_MCP_VIEWPORT_SIZE PLAYWRIGHT_MCP_USER_AGENT PLAYWRIGHT_MCP_IMAGE_RESPONSES
				PLAYWRIGHT_MCP_TIMEOUT_ACTION PLAYWRIGHT_MCP_TIMEOUT_NAVIGATION`),
			Folders:   []Folder{{Flag: "--output-dir", Write: true}},
			Telemetry: chromiumChatter(),
		},
		{
			Package: "chrome-devtools-mcp", Command: "chrome-devtools-mcp", AnyHost: true,
			Browser: &Browser{Flags: words("--executable-path -e")},
			Args: []Arg{
				{Arg: "--headless", Unless: devtools},
				{Arg: "--chrome-arg=--no-sandbox", Unless: devtools},
				{Arg: "--isolated", Unless: slices.Concat(devtools, words("--user-data-dir --config"))},
				{Arg: "--executable-path=" + browserVariable, Unless: slices.Concat(devtools, words("-e --channel"))},
				{Arg: "--no-performance-crux"},
			},
			Env:       map[string]string{"CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS": "1", "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1"},
			Telemetry: append(chromiumChatter(), "play.googleapis.com", "chromeuxreport.googleapis.com"),
		},
	}
}

// chromiumChatter lists the hosts that Chromium calls on its own account.
// It leaves out accounts.google.com and google.com, which pages need too.
func chromiumChatter() []string {
	return words("clients2.google.com update.googleapis.com")
}
