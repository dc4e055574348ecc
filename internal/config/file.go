package config

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const (
	version    = 1
	maxServers = 1000
)

// compile checks a whole file.
func compile(caller Caller, file string, data []byte) (*Config, error) {
	c, err := compilePartly(caller, file, data)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// compilePartly returns what it could read beside the faults, or nil.
func compilePartly(caller Caller, file string, data []byte) (*Config, error) {
	doc, p := parse(file, data)
	if p != nil {
		return nil, problems{*p}.err(file)
	}
	c := &Config{File: file, caller: caller, data: data, doc: doc}
	root := doc.root
	c.foreign = doc.json && (root.get("mcpServers") != nil || root.get("version") == nil)

	var ps problems
	if v := root.get("version"); v != nil && !c.foreign {
		// A newer file's other keys would be false faults.
		if n, _ := decimal(v.text); n > version {
			return nil, fault.New(fault.ExitUsage, "config_newer", "%s:%d: the config has version %s, and this Bulkhead reads version %d", file, v.line, v.text, version).
				Fix("upgrade Bulkhead")
		} else if n != version {
			ps.add(v.line, "version: must be %d", version)
		}
	}
	c.readTop(&ps)
	if !c.foreign {
		if p := root.pair("images"); p != nil {
			c.readImages(&ps, *p)
		}
		c.readKubernetes(&ps, root.pair(kubernetesKey))
	}
	// A client may have keys of these names, of other types than ours.
	if n := root.get("registry"); n != nil && (!c.foreign || n.get("url") != nil) {
		c.readRegistry(&ps, n)
	}
	if n := root.get("trust"); n != nil && (!c.foreign || n.kind == mapping) {
		c.readTrust(&ps, n)
	}
	servers := root
	for _, key := range c.serversAt {
		servers = servers.get(key)
	}
	if c.serversAt != nil {
		c.readServers(&ps, servers)
	}
	if profiles := root.get("profiles"); profiles != nil && (!c.foreign || profiles.kind == mapping) {
		c.readProfiles(&ps, profiles)
	}
	if !c.foreign {
		c.readTenancy(&ps, root)
	}
	c.stamp = c.tierStamp()
	return c, ps.err(file)
}

// readTop checks the keys at the top, and finds the servers.
func (c *Config) readTop(ps *problems) {
	valid := []string{"version", "servers", "profiles", "tenants", "oidc", "images", kubernetesKey, "registry", "trust", "mcpServers"}
	for _, p := range ps.pairsOf(c.doc.root, "the top of the file") {
		key, at := p.key.text, []string(nil)
		_, edits := nearest(key, []string{"servers", "mcpServers"})
		switch {
		case key == "servers", key == "mcpServers":
			at = []string{key}
		case c.foreign && key == "mcp" && p.value.get("servers") != nil:
			at = []string{key, "servers"}
		case c.foreign && slices.Contains([]string{"tenants", "oidc", "images", kubernetesKey}, key) && p.value.kind == mapping:
			ps.add(p.key.line, "%s has no effect in a client's file; put it in a config that has version and servers", key)
		case slices.Contains(valid, key), key == "$schema":
		case c.foreign && (edits > 1 || c.doc.root.get("mcpServers") != nil || c.doc.root.get("servers") != nil):
		case strings.HasPrefix(key, "x-") && hasAnchor(p.value):
		case strings.HasPrefix(key, "x-"):
			ps.add(p.key.line, "%s defines no anchor, so it has no effect; remove it", quoteKey(key))
		case p.value.get("command") != nil || p.value.get("url") != nil:
			ps.add(p.key.line, "unknown key %s; a server belongs under \"servers\"", quoteKey(key))
		default:
			ps.add(p.key.line, "%s", misplaced(key, valid))
		}
		if at != nil && c.serversAt != nil {
			ps.add(p.key.line, "there are servers under both %s and %s; keep one", c.serversAt[0], key)
		} else if at != nil {
			c.serversAt = at
		}
	}
}

func hasAnchor(n *node) bool {
	return n.anchor != "" || slices.ContainsFunc(n.items, hasAnchor) ||
		slices.ContainsFunc(n.pairs, func(p pair) bool { return hasAnchor(p.value) })
}

func (c *Config) readServers(ps *problems, servers *node) {
	entries := ps.pairsOf(servers, strings.Join(c.serversAt, "."))
	if len(entries) > maxServers {
		ps.add(entries[maxServers].key.line, "there are more than %d servers", maxServers)
		return
	}
	taken := map[string]int{}
	for _, entry := range entries {
		// Clients allow any name. Ours are also names of files, and words in commands.
		s := server{name: slug(entry.key.text), entry: entry}
		if err := checkName(entry.key.text); err != nil && !c.foreign {
			ps.add(entry.key.line, "%v", err)
		}
		if s.name == "" {
			s.name = fmt.Sprintf("server-%08x", crc32.ChecksumIEEE([]byte(entry.key.text)))
		}
		if line, twice := taken[strings.ToLower(s.name)]; twice {
			ps.add(entry.key.line, "the name %s is too like the one on line %d; rename one", quote(entry.key.text), line)
		}
		taken[strings.ToLower(s.name)] = entry.key.line

		d := c.draft(s)
		d.finish()
		s.disabled, s.claim = d.disabled, d.claim
		*ps = append(*ps, d.problems...)
		c.servers = append(c.servers, s)
		c.secretFiles = append(c.secretFiles, d.Origin.SecretFiles...)
	}
	slices.Sort(c.secretFiles)
	c.secretFiles = slices.Compact(c.secretFiles)
}

func (c *Config) readProfiles(ps *problems, profiles *node) {
	c.profiles = map[string][]string{}
	for _, p := range ps.pairsOf(profiles, "profiles") {
		name, members := p.key.text, p.value.items
		if c.foreign && p.value.kind == mapping {
			continue
		}
		if err := checkName(name); err != nil {
			ps.add(p.key.line, "profiles: %v", err)
		}
		if p.value.kind != list {
			members = []*node{p.value}
		}
		c.profiles[name] = nil
		for _, member := range members {
			if member.kind != scalar {
				ps.add(member.line, "profiles.%s: must be a list of servers' names", name)
			} else if s, err := c.find(member.text); err == nil {
				c.profiles[name] = append(c.profiles[name], s.name)
			} else if s, ok := c.sharedNamed(member.text); ok {
				c.profiles[name] = append(c.profiles[name], s.name)
			} else {
				names, _ := c.Names("")
				ps.add(member.line, "profiles.%s: there is no server %s; %s", name, quote(member.text), choose(member.text, names, "add it under servers"))
			}
		}
	}
}
