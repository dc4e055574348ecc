package launcher

import (
	"slices"
	"strings"
)

// grammar is one launcher's command line.
type grammar struct {
	tool      string
	ecosystem Ecosystem
	// subcommand lists the words that make the program a launcher, each with its aliases.
	subcommand []string
	// mixed is set if the launcher also reads options after the package's name.
	mixed bool
	known []option
}

type action int

const (
	// The two that are ignored concern prompts, logging or the launcher's own cache.
	ignore action = iota
	bun
	noDownloads
	ignoreValue
	provider
	extra
	registry
	index
	extraIndex
	python
	setting
)

// option has its spellings separated by spaces.
type option struct {
	names  string
	action action
}

func (o option) valued() bool { return o.action >= ignoreValue }

func (g grammar) option(name string) (option, bool) {
	for _, o := range g.known {
		if slices.Contains(strings.Fields(o.names), name) {
			return o, true
		}
	}
	return option{}, false
}

func grammarOf(program string) (grammar, bool) {
	switch program {
	case "npx":
		return grammar{tool: "npx", ecosystem: NPM, known: npmOptions("-p --package")}, true
	case "npm":
		// Here -p is --parseable.
		return grammar{tool: "npm exec", ecosystem: NPM, subcommand: []string{"exec exe x"}, mixed: true, known: npmOptions("--package")}, true
	case "bunx":
		return grammar{tool: "bunx", ecosystem: NPM, known: bunOptions()}, true
	case "bun":
		return grammar{tool: "bunx", ecosystem: NPM, subcommand: []string{"x"}, known: bunOptions()}, true
	case "pnpx", "pnx":
		return grammar{tool: "pnpm dlx", ecosystem: NPM, known: pnpmOptions()}, true
	case "pnpm":
		return grammar{tool: "pnpm dlx", ecosystem: NPM, subcommand: []string{"dlx"}, known: pnpmOptions()}, true
	case "uvx":
		return grammar{tool: "uvx", ecosystem: Python, known: uvOptions()}, true
	case "uv":
		return grammar{tool: "uvx", ecosystem: Python, subcommand: []string{"tool", "run uvx"}, known: uvOptions()}, true
	case "pipx":
		return grammar{tool: "pipx run", ecosystem: Python, subcommand: []string{"run"}, known: pipxOptions()}, true
	}
	return grammar{}, false
}

func npmOptions(packageNames string) []option {
	return []option{
		{"-y --yes -q --quiet -s --silent --verbose --no-progress --no-color --no-audit --no-fund --no-update-notifier " +
			"--prefer-offline --prefer-online --ignore-existing --ignore-scripts", ignore},
		{"--loglevel --cache", ignoreValue},
		{packageNames, provider},
		{"--registry", registry},
		{"--before", setting},
	}
}

func bunOptions() []option {
	return []option{{"-y --yes --silent --verbose", ignore}, {"-b --bun", bun}, {"-p --package", provider}}
}

func pnpmOptions() []option {
	return []option{{"-s --silent", ignore}, {"--loglevel --reporter", ignoreValue}, {"--package", provider}, {"--registry", registry}}
}

func uvOptions() []option {
	return []option{
		{"-q -qq --quiet -v -vv --verbose --no-progress --no-color --isolated --no-env-file -n --no-cache --refresh -U --upgrade --reinstall " +
			"--native-tls --system-certs --compile-bytecode", ignore},
		{"--no-python-downloads", noDownloads},
		{"--color --cache-dir --link-mode --refresh-package -P --upgrade-package --reinstall-package", ignoreValue},
		{"--from", provider},
		{"-w --with", extra},
		{"-p --python", python},
		{"-i --index-url --default-index", registry},
		{"--index", index},
		{"--extra-index-url", extraIndex},
		{"--prerelease", setting},
		{"--resolution", setting},
		{"--exclude-newer", setting},
		{"--index-strategy", setting},
	}
}

func pipxOptions() []option {
	return []option{
		{"-q --quiet -v --verbose --no-cache --refresh --no-path-check", ignore},
		{"--spec", provider},
		{"--with", extra},
		{"--python", python},
		{"-i --index-url", registry},
	}
}
