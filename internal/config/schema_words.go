package config

import "strings"

// describeKey says what a server's key is for. One that has a flag needs no entry here.
func describeKey(path string) string {
	if about, ok := keyDescriptions()[path]; ok {
		return about
	}
	for _, f := range Flags() {
		if f.key == path && path != "" && !f.negated {
			return "Like --" + f.Name + ": " + strings.TrimSuffix(strings.ReplaceAll(f.Help, "`", ""), " (repeats)") + "."
		}
	}
	return ""
}

func topDescriptions() map[string]string {
	return map[string]string{
		"version":     "The version of this file's format.",
		"servers":     "Servers by name. Nothing is granted unless it is named.",
		"mcpServers":  "The same as servers.",
		"profiles":    "Lists of servers' names, for serve --profile.",
		"images":      "The default images of containers.",
		kubernetesKey: "Defaults for servers with isolation: kubernetes.",
		"registry":    "A private MCP registry, or its URL alone.",
		"trust":       "The namespaces that are verified and trusted, and the isolation of the lower tiers.",
		"tenants":     "Who may use serve --http, each with a profile.",
		"oidc":        "An OpenID Connect issuer whose users may use serve --http.",
	}
}

func keyDescriptions() map[string]string {
	return map[string]string{
		"command":                 "The program alone. No shell reads it.",
		"args":                    "The program's arguments.",
		"builtin":                 "Bulkhead's own code tools, in place of a command.",
		"url":                     "The http or https URL of a remote server or, beside a command, where that listens inside its sandbox.",
		"publish":                 "Ports of this machine's loopback to forward into the sandbox: PORT, or HOST:INSIDE.",
		"transport":               "Streamable HTTP, or HTTP+SSE. By default the first, then the second.",
		"headers":                 "Headers to send to a remote server. Tokens belong in secrets.",
		"oauth":                   "The client that bulkhead login uses.",
		"disabled":                "Keep the entry, and don't start it.",
		"trust":                   "A tier, whose defaults replace the usual ones.",
		"registry":                "Its NAME@VERSION in the registry, which gives it a tier.",
		"registry_url":            "That registry, if it is not the config's.",
		"catalog":                 "false takes no grants or settings from the catalog.",
		"dev":                     "Run it from its project: true for the caller's folder, or a folder's path.",
		"filesystem":              "The host's paths that it may use. By default none.",
		"env":                     "Variables and their values. Tokens belong in secrets.",
		"pass_env":                "Variables to take from Bulkhead's environment, each by its full name.",
		"inherit_defaults":        "Pass PATH, HOME, USER, LOGNAME, SHELL, TERM, TZ and the locale. On by default.",
		"subprocess":              "Let it start programs, inside its sandbox. On by default.",
		"network":                 "What it may connect to. By default nothing.",
		"network.idle":            "none leaves it no network between tool calls.",
		"limits":                  "Bounds on memory, CPU, processes and time.",
		"install":                 "How its package is installed.",
		"install.private":         "Names under install.allow that may resolve to an inward address.",
		"install.check_updates":   "Look once a day for newer releases. On by default.",
		kubernetesKey:             "Settings for isolation: kubernetes.",
		"secrets":                 "Secrets by the name of their variable. The server gets a placeholder.",
		"secrets.*.from":          "env:NAME, file:PATH, keyring:NAME, aws:PROFILE, kube:CONTEXT or {command: [program, argument]}. Never the secret itself.",
		"secrets.*.hosts":         "Where the value may go.",
		"secrets.*.header":        "A header to stamp it on, whether or not the server sent one.",
		"secrets.*.format":        "That header's value, with {} for the secret.",
		"secrets.*.query":         "A query parameter where the placeholder is swapped.",
		"secrets.*.ttl":           "Read the source again after so long.",
		"secrets.*.expose":        "Hand over the real value.",
		"secrets.*.as_file":       "Hand over the real value as a file in memory. The variable holds its path.",
		"tools":                   "Which tools may be called, and on what terms.",
		"tools.allow":             "The only tools to list and call. * is a wildcard.",
		"tools.deny":              "Tools never to list or call.",
		"tools.rate":              "The most calls to the server.",
		"tools.approval_timeout":  "How long a call waits for a person before it is refused.",
		"tools.rules":             "Rules by a tool's name, which may hold *.",
		"tools.rules.*.approve":   "When a call waits for a person.",
		"tools.rules.*.arguments": "A JSON Schema that a call must also fit.",
		"tools.rules.*.network":   "Network rules that are open only while a call to the tool runs.",
		"tools.rules.*.rate":      "The most calls to each such tool.",
	}
}
