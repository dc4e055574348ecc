// Package image names images: the default for a command, the tag of a baked
// one, and what a reference may look like. It talks to no engine.
package image

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// The images that apply where the config names none.
const (
	DefaultNode   = "node:22-alpine"
	DefaultPython = "python:3.12-slim"
)

// Launcher is a command's name without its folder, its case, and .exe or .cmd.
func Launcher(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

// For returns the image that a server starts from, and whether a person chose it.
func For(m *manifest.Manifest) (ref string, chosen bool) {
	configured, fallback := m.Container.Node, DefaultNode
	if len(m.Command) > 0 && isPython(Launcher(m.Command[0])) {
		configured, fallback = m.Container.Python, DefaultPython
	}
	ref = cmp.Or(m.Image, configured)
	return cmp.Or(ref, fallback), ref != ""
}

func isPython(launcher string) bool {
	return slices.Contains([]string{"uvx", "uv", "python", "pip", "pipx"}, strings.TrimRight(launcher, "0123456789."))
}

const bakedPrefix = "mcp-sandbox/"

// Tag names the baked image of a server.
func Tag(server string) string { return bakedPrefix + slug(server) + ":latest" }

// IsBaked reports whether ref is among the names that Tag gives. Podman puts
// those under localhost, and to Docker they are the same names as Docker Hub's.
func IsBaked(ref string) bool {
	return slices.ContainsFunc([]string{"", "localhost/", "docker.io/", "index.docker.io/"}, func(host string) bool {
		return strings.HasPrefix(ref, host+bakedPrefix)
	})
}

// slug also mends what engines refuse in a name: punctuation at either end,
// and runs of it other than __ and dashes.
func slug(name string) string {
	rest := strings.Map(func(r rune) rune {
		if isLowerOrDigit(r) || r == '_' || r == '.' {
			return r
		}
		return '-'
	}, strings.ToLower(name))
	var out strings.Builder
	for rest = strings.Trim(rest, "_.-"); rest != ""; {
		word := strings.TrimLeft(rest, "_.-")
		if gap := rest[:len(rest)-len(word)]; isSeparator(gap) {
			out.WriteString(gap)
		} else {
			out.WriteString(strings.Repeat("-", len(gap)))
		}
		rest = strings.TrimLeftFunc(word, isLowerOrDigit)
		out.WriteString(word[:len(word)-len(rest)])
	}
	return cmp.Or(out.String(), "server")
}

func isLowerOrDigit(r rune) bool { return r >= 'a' && r <= 'z' || r >= '0' && r <= '9' }

func isSeparator(s string) bool {
	return s == "." || s == "_" || s == "__" || strings.Trim(s, "-") == ""
}

const maxRef = 512

// transports are what Podman takes, before a colon, for a place on the host rather than a name.
var transports = []string{"containers-storage", "dir", "docker-archive", "docker-daemon", "oci", "oci-archive", "ostree", "sif", "tarball"}

// CheckRef accepts [HOST[:PORT]/]NAME[:TAG][@DIGEST], or an id. What passes is never an option to an engine.
func CheckRef(ref string) error {
	if len(ref) > maxRef {
		return fmt.Errorf("is longer than %d bytes", maxRef)
	}
	named, digest, pinned := strings.Cut(ref, "@")
	name, tag, tagged := cutTag(named)
	parts := strings.Split(name, "/")
	ok := (!tagged || isWord(tag, "_.-")) && (!pinned || isWord(digest, ":") && strings.Count(digest, ":") == 1)
	if len(parts) > 1 && strings.ContainsAny(parts[0], ".:") {
		host, port, hasPort := strings.Cut(parts[0], ":")
		ok = ok && isWord(host, ".-") && (!hasPort || port != "" && strings.Trim(port, "0123456789") == "")
		parts = parts[1:]
	}
	for _, part := range parts {
		ok = ok && slug(part) == part
	}
	if first, _, found := strings.Cut(ref, ":"); !ok || found && slices.Contains(transports, first) {
		return errors.New("is not an image's name, such as mcp/time or registry.example.com/team/server:1.2")
	}
	return nil
}

func cutTag(named string) (name, tag string, found bool) {
	if i := strings.LastIndex(named, ":"); i > strings.LastIndex(named, "/") {
		return named[:i], named[i+1:], true
	}
	return named, "", false
}

func isWord(s, punctuation string) bool {
	return s != "" && s[0] != '-' && s[0] != '.' && !strings.ContainsFunc(s, func(r rune) bool {
		return !isLowerOrDigit(r) && (r < 'A' || r > 'Z') && !strings.ContainsRune(punctuation, r)
	})
}

// WithoutHost is a reference without its registry.
func WithoutHost(ref string) string {
	if host, rest, ok := strings.Cut(ref, "/"); ok && (strings.ContainsAny(host, ".:") || host == "localhost") {
		return rest
	}
	return ref
}

// Repository is a reference without its tag and digest.
func Repository(ref string) string {
	named, _, _ := strings.Cut(ref, "@")
	name, _, _ := cutTag(named)
	return name
}
