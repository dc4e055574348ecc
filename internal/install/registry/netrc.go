package registry

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// CredentialAt returns the credential for an origin: the one given, else that of ~/.netrc.
func CredentialAt(u User, origin, user, password string) (Credential, error) {
	c := &Config{Sources: Sources{Default: origin}}
	c.addCredential(basic(prefixOf(origin), user, password))
	if err := c.loadNetrc(u); err != nil || len(c.Credentials) == 0 {
		return Credential{}, err
	}
	return c.Credentials[0], nil
}

// loadNetrc adds the entries that name a configured index's host.
func (c *Config) loadNetrc(u User) error {
	content, err := read(cmp.Or(u.Env["NETRC"], filepath.Join(u.Home, ".netrc")))
	machines := map[string]map[string]string{}
	entry := map[string]string{}
	for words := netrcWords(content); len(words) > 1; words = words[1:] {
		switch words[0] {
		case "default":
			entry = map[string]string{}
		case "machine":
			entry = map[string]string{}
			machines[strings.ToLower(words[1])], words = entry, words[1:]
		case "login", "password", "account":
			entry[words[0]], words = words[1], words[1:]
		}
	}
	for _, address := range c.URLs() {
		if parsed, err := url.Parse(address); err == nil && address != "" {
			entry := machines[parsed.Hostname()]
			cred := Credential{Prefix: prefixOf(address), User: entry["login"], Secret: entry["password"]}
			// A URL may name the user alone, who was then taken for a token.
			if i := slices.Index(c.Credentials, basic(cred.Prefix, cred.User, "")); i >= 0 && cred.Secret != "" {
				c.Credentials[i] = cred
			}
			c.addCredential(cred)
		}
	}
	return err
}

// netrcWords leaves out comments, and takes the quotes off a word that has them.
func netrcWords(content string) (words []string) {
	word := regexp.MustCompile(`"(\\.|[^"\\])*"|\S+`)
	for line := range strings.Lines(content) {
		for _, w := range word.FindAllString(line, -1) {
			if w[0] == '#' && (len(words) == 0 || words[len(words)-1] != "password") {
				break
			}
			if len(w) > 1 && w[0] == '"' && w[len(w)-1] == '"' {
				w = strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(w[1 : len(w)-1])
			}
			words = append(words, w)
		}
	}
	return words
}
