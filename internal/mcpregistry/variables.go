package mcpregistry

import (
	"errors"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
)

// These choose which code is loaded, where packages or traffic go, or whom TLS trusts.
const (
	steeringNames = `PATH PATHEXT HOME USER LOGNAME SHELL ENV IFS PS4 CDPATH PROMPT_COMMAND SHELLOPTS BASHOPTS ZDOTDIR COMSPEC SYSTEMROOT
		USERPROFILE APPDATA LOCALAPPDATA TMPDIR TMP TEMP PREFIX DESTDIR EDITOR VISUAL PAGER BROWSER LESSOPEN LESSCLOSE CC CXX
		GCONV_PATH LOCPATH NLSPATH HOSTALIASES LOCALDOMAIN RES_OPTIONS TERMINFO NETRC WGETRC CURL_HOME SSLKEYLOGFILE PROXY VIRTUAL_ENV
		CLASSPATH JAVA_HOME JAVA_TOOL_OPTIONS JAVA_OPTS _JAVA_OPTIONS JDK_JAVA_OPTIONS RUBYOPT RUBYLIB PERLLIB
		GODEBUG GOFLAGS GOPROXY GOROOT GOPATH GOTOOLCHAIN CONTAINER_HOST KUBECONFIG`
	steeringStarts = `NODE_ NPM_ BUN_ DENO_ YARN_ PNPM_ COREPACK_ ELECTRON_ LD_ DYLD_ GLIBC_ MALLOC_ PYTHON __PYVENV UV_ PIP_ PIPX_ CONDA_
		SSL_ OPENSSL_ BASH_ PERL5 GEM_ BUNDLE_ DOTNET_ CORECLR_ GIT_ SSH_ASKPASS XDG_ DOCKER_ CONTAINERS_ GLOBAL_AGENT_ BULKHEAD_`
	steeringEnds = `_PROXY _CA_BUNDLE _CA_CERTS _CAINFO _SSL_ROOTS_FILE_PATH`
)

// steers reports whether a variable acts on a runtime, a loader or an installer, rather than on the server.
func steers(name string) bool {
	name = strings.ToUpper(name)
	return slices.Contains(strings.Fields(steeringNames), name) ||
		slices.ContainsFunc(strings.Fields(steeringStarts), func(s string) bool { return strings.HasPrefix(name, s) }) ||
		slices.ContainsFunc(strings.Fields(steeringEnds), func(s string) bool { return strings.HasSuffix(name, s) })
}

func isVariable(name string) bool {
	return len(name) <= 128 && isWord("x"+name, "_") && name != "" && (name[0] < '0' || name[0] > '9')
}

// steersHTTP reports whether a header is the protocol's, or a proxy's.
func steersHTTP(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains([]string{"accept", "accept-encoding", "content-type", "content-encoding", "expect", "origin", "forwarded", "last-event-id"}, name) ||
		strings.HasPrefix(name, "mcp-") || strings.HasPrefix(name, "proxy-") || strings.HasPrefix(name, "x-forwarded-")
}

// soundsSecret catches a credential that its publisher didn't mark, which would else be written to the config.
func soundsSecret(name string) bool {
	name = "_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	return slices.ContainsFunc([]string{"_TOKEN", "_SECRET", "PASSWORD", "_API_KEY", "_APIKEY", "_ACCESS_KEY", "_SECRET_KEY", "_PRIVATE_KEY", "_AUTHORIZATION"},
		func(end string) bool { return strings.HasSuffix(name, end) })
}

// Literal refuses a value that the config would not keep as it is, or that a person couldn't read.
func Literal(value string) error {
	first, _, _ := strings.Cut(strings.ReplaceAll(value, `\`, "/"), "/")
	switch {
	case len(value) > maxValue:
		return errors.New("it is longer than 4096 bytes")
	case text.Line(value) != value:
		return errors.New("it has a control or invisible character")
	case strings.Contains(value, "${"):
		return errors.New("it has a ${…}, which could stand for something of yours")
	case first == "~" || first == "." || first == "..":
		return errors.New("it would stand for a folder of yours")
	}
	return nil
}
