package environ

import (
	"slices"
	"strings"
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

// Steers reports whether a variable acts on a runtime, a loader or an installer, rather than on the server.
// A registry can set no such variable.
func Steers(name string) bool {
	name = strings.ToUpper(name)
	return slices.Contains(strings.Fields(steeringNames), name) ||
		slices.ContainsFunc(strings.Fields(steeringStarts), func(s string) bool { return strings.HasPrefix(name, s) }) ||
		slices.ContainsFunc(strings.Fields(steeringEnds), func(s string) bool { return strings.HasSuffix(name, s) })
}
