// Package mcpremote reads the command line of mcp-remote, a bridge from stdio
// to a remote server. Bulkhead is such a bridge itself.
package mcpremote

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const program = "mcp-remote"

// Line is what such a command line asks for.
type Line struct {
	URL          string
	Transport    manifest.Transport
	CallbackPort string
	// Headers holds the last value of each name, with its variables as written.
	Headers     []Header
	IgnoreTools []string
	// Idle lists the options that change nothing here.
	Idle []string
}

// Header is one --header.
type Header struct{ Name, Value string }

// instead says what takes the place of an option that is refused.
var instead = map[string]string{
	"--header-file":                  "name the file as a secret's source (from: file:PATH)",
	"--static-oauth-client-info":     "the login's redirect differs, so register it and set oauth.client_id",
	"--static-oauth-client-metadata": "scopes go in oauth.scopes",
	"--connect-timeout":              "a call's time-out is limits.timeout",
	"--headers-timeout":              "a call's time-out is limits.timeout",
	"--body-timeout":                 "a call's time-out is limits.timeout",
}

// Parse returns nil, and no error, unless argv runs mcp-remote with a URL. No error quotes a value, which may be a token.
func Parse(argv []string) (*Line, error) {
	args := arguments(argv)
	if !slices.ContainsFunc(args, isURL) {
		return nil, nil
	}
	l, allowHTTP := &Line{}, false
	for ; len(args) > 0; args = args[1:] {
		switch word := args[0]; {
		case slices.Contains([]string{"--header", "--transport", "--ignore-tool", "--auth-timeout", "--protocol"}, word):
			if args = args[1:]; len(args) == 0 {
				return nil, fmt.Errorf("%s needs a value", word)
			}
			if err := l.take(word, args[0]); err != nil {
				return nil, err
			}
		case word == "--allow-http":
			allowHTTP = true
		case word == "--debug", word == "--silent", word == "--enable-proxy":
			l.Idle = append(l.Idle, word)
		case strings.HasPrefix(word, "--"):
			name, _, _ := strings.Cut(strings.Fields(word)[0], "=")
			if name != word {
				return nil, fmt.Errorf("%.60q has its value attached, which mcp-remote doesn't read; make it an argument of its own", name)
			}
			return nil, fmt.Errorf("%.60q can't be kept: %s", name, cmp.Or(instead[name], "leave it out"))
		case l.URL == "" && isURL(word):
			l.URL = word
		case l.URL != "" && l.CallbackPort == "" && isPort(word):
			l.CallbackPort = word
		default:
			return nil, errors.New("an argument is neither the URL, a port nor an option; if a header was split at a space, keep it in one argument")
		}
	}
	if l.URL == "" {
		return nil, errors.New("it names no URL")
	}
	if u, err := url.Parse(l.URL); err == nil && u.Scheme == "http" && !allowHTTP && u.Hostname() != "localhost" && u.Hostname() != "127.0.0.1" {
		return nil, errors.New("an http URL of another machine needs --allow-http; use https if you can")
	}
	return l, nil
}

func (l *Line) take(option, value string) error {
	switch option {
	case "--header":
		name, value, ok := strings.Cut(value, ":")
		if !ok {
			return errors.New("--header takes Name: value")
		}
		l.Headers = slices.DeleteFunc(l.Headers, func(h Header) bool { return strings.EqualFold(h.Name, name) })
		l.Headers = append(l.Headers, Header{name, strings.TrimSpace(value)})
	case "--transport":
		var known bool
		if l.Transport, known = map[string]manifest.Transport{"http-first": "", "sse-first": "", "http-only": manifest.Streamable, "sse-only": manifest.SSE}[value]; !known {
			return errors.New("--transport takes http-first, sse-first, http-only or sse-only")
		}
	case "--ignore-tool":
		l.IgnoreTools = append(l.IgnoreTools, value)
	default:
		l.Idle = append(l.Idle, option)
	}
	return nil
}

// arguments are mcp-remote's own, if argv runs that package from the usual registry, or a program of that name on PATH.
func arguments(argv []string) []string {
	if len(argv) > 0 && strings.TrimSuffix(argv[0], ".cmd") == program {
		return argv[1:]
	}
	line, _ := launcher.Parse(argv)
	if line == nil || line.Ecosystem != launcher.NPM || line.Registry != "" || line.Packages[0].Name != program || !line.Guess && line.Command != program {
		return nil
	}
	return line.Args
}

func isURL(word string) bool {
	word = strings.ToLower(word)
	return strings.HasPrefix(word, "https://") || strings.HasPrefix(word, "http://")
}

func isPort(word string) bool {
	_, err := strconv.ParseUint(word, 10, 16)
	return err == nil
}
