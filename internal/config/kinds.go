package config

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// finishKind decides what kind of server this is, and refuses the keys that would do nothing for it.
func (d *draft) finishKind() {
	switch {
	case d.has("builtin"):
		d.finishBuiltin()
	case d.has("url") && d.runsHere():
		d.finishListening()
		d.finishInstall()
	case d.has("url") && d.given["url"].label == "--url":
		d.refuse("url", "says where a command listens, and this server has none; a remote server's url goes in the config")
	case d.has("url"):
		d.finishRemote()
	default:
		for _, path := range d.scoped[remote] {
			d.refuse(path, "applies only to a server with a url; remove it")
		}
		d.finishInstall()
	}
}

// refuseIdle refuses what is set at or below any of these keys.
func (d *draft) refuseIdle(where string, keys ...string) {
	for _, path := range slices.Concat(d.scoped[both], d.scoped[local], d.scoped[remote]) {
		if slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(path+".", key+".") }) {
			d.refuse(path, "has no effect %s; remove it", where)
		}
	}
}

func (d *draft) finishBuiltin() {
	d.refuseIdle("on a built-in server", "command", "args", "url", "transport", "headers", "oauth",
		"publish", "dev", "install", "catalog", "trust", "registry")
	if d.Isolation != manifest.WASM {
		return
	}
	keys := []string{"image", "filesystem", "sockets", "unix_sockets", "env", "pass_env", "secrets",
		"limits.memory", "limits.cpu", "limits.pids", "network.allow", "network.private", "network.ca"}
	if d.Network.Mode != manifest.None {
		keys = append(keys, "network.mode")
	}
	for _, r := range d.Tools.Grants() {
		keys = append(keys, "tools.rules."+r.Match+".network")
	}
	d.refuseIdle("under isolation: wasm, where the only tool is execute_wasm, which has no grants and fixed limits", keys...)
}

func (d *draft) finishRemote() {
	const where = "on a remote server, which runs elsewhere"
	d.Remote = &d.remote
	d.refuseIdle(where, d.scoped[local]...)
	if d.Network.Mode == manifest.Direct {
		d.refuse("network.mode", "direct has no effect %s; remove it", where)
	}
	if oauth := d.remote.OAuth; d.has("oauth.client_secret") && !d.faulty["oauth"] && (oauth.ClientID == "" || oauth.ClientSecret == nil || oauth.ClientSecret.Kind == "") {
		d.refuse("oauth.client_secret", "needs a source, and oauth.client_id beside it")
	}
}

// finishInstall refuses grants to an install that can't happen. In an image, its arguments or uv may still bring one.
func (d *draft) finishInstall() {
	if !d.has("install") || len(d.Command) == 0 || d.has("image") || d.faulty["command"] || d.faulty["args"] || image.Launcher(d.Command[0]) == "uv" {
		return
	}
	if line, err := launcher.Parse(d.Command); line == nil && err == nil {
		d.refuseIdle("here, since Bulkhead installs only what a launcher such as npx or uvx names", "install.scripts", "install.allow", "install.private")
	}
}
