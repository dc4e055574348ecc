//go:build linux && full

package images_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestFilesystemServerAnswersFromABakedImageWithNoNetwork(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		r := w.withNode(testbed.RegistryOptions{})
		r.PublishSet("core")
		testbed.WriteFile(t, filepath.Join(w.Dir, "notes.txt"), "")
		w.Config(`servers:
  My_Files:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem", ` + w.Dir + `]
    isolation: container
    network: {mode: none}
    filesystem: {read: [` + w.Dir + `]}
`)
		w.run("explain My_Files").Want(t, 0, "not installed yet", "mcp-sandbox/my_files:latest")
		w.run("install").Want(t, 0, "in the image mcp-sandbox/my_files:latest")
		if bin := w.inspect("mcp-sandbox/my_files:latest", `{{index .Config.Labels "mcp.sandbox.bin"}}`); filepath.Base(bin) != "mcp-server-filesystem" {
			t.Errorf("the label is %q", bin)
		}
		// The image alone must do.
		testbed.Must(t, os.RemoveAll(filepath.Join(w.Bulkhead, "cache")))
		testbed.Must(t, os.RemoveAll(filepath.Join(w.Bulkhead, "state")))
		wantSilent(t, r, func() {
			w.Run("call", "list_directory", `{"path":"`+w.Dir+`"}`, "My_Files").Want(t, 0, "[FILE] notes.txt")
		})
	})
}

func TestBakedImageIsUsedOnlyForWhatItHolds(t *testing.T) {
	w := on(t, "docker")
	r := w.withNode(testbed.RegistryOptions{})
	const line = "exec --isolation container --name held -- npx -y "
	w.run(line+"hello a --b").Want(t, 0, "baking mcp-sandbox/held:latest", "hello 1.0.0 a --b")
	publish(r, "hello", "2.0.0", "")
	w.run(line+"hello@2.0.0").Want(t, 0, "hello 2.0.0")
	wantSilent(t, r, func() {
		w.run(line+"hello c").Want(t, 0, "hello 1.0.0 c")
		w.run("exec --image mcp-sandbox/held").Want(t, 0, "hello 1.0.0")
		w.run("exec --image mcp-sandbox/held -- npx hello@3").Want(t, 125, "baked for another line")
		w.run("exec --image mcp-sandbox/absent").Want(t, 125, "has no image mcp-sandbox/absent")

		w.derive("mcp-sandbox/held", "mcp-sandbox/held", "--label=mcp.sandbox.bin=")
		w.run("explain --isolation container --name held -- npx -y hello d").Want(t, 0, "runs         npx -y hello d")
		w.run(line+"hello d").Want(t, 0, "hello 1.0.0 d")
	})
}

func TestImageMadeByHandIsAskedWhatItHolds(t *testing.T) {
	w := on(t, "docker")
	r := w.withNode(testbed.RegistryOptions{})
	w.derive(image.DefaultNode, "mcp-sandbox/labelled", "--label=mcp.sandbox.bin=preinstalled")
	w.derive(image.DefaultNode, "mcp-sandbox/unlabelled")
	wantSilent(t, r, func() {
		w.run("exec --isolation container --name labelled -- npx -y preinstalled@2.0.0 a").Want(t, 0, "preinstalled a")
		w.run("exec --isolation container --name unlabelled -- npx -y preinstalled b").Want(t, 0, "preinstalled b")
	})
	w.run("exec --isolation container --name labelled -- npx -y hello").Want(t, 0, "hello 1.0.0")
}

func TestBakingIsConfinedAndLeavesNothingInTheImage(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		const token, secret = "registry-token-0123456789", "server-secret-0123456789"
		r := w.withNode(testbed.RegistryOptions{TLS: true, Authorization: "Bearer " + token})
		r.Use(w.User, "cafile="+r.CAFile, strings.TrimPrefix(r.URL, "https:")+":_authToken="+token)
		w.Env = append(w.Env, "KEY="+secret)
		testbed.WriteFile(t, filepath.Join(w.Dir, "granted"), secret)
		publish(r, "scripted", "1.0.0", `,"scripts":{"postinstall":"env > ran; cat `+w.Dir+`/granted >> ran; true"}`)
		const flags, find = " --isolation container --read . --env KEY -- npx -y scripted", " -- find /opt/mcp/node_modules/scripted"

		w.run("install --name quiet"+flags).Want(t, 0, "skipped the install scripts")
		if listing := w.run("exec --image mcp-sandbox/quiet"+find).Want(t, 0, "cli.js").Stdout; strings.Contains(listing, "/ran") {
			t.Error("an install script ran")
		}
		w.run("install --name loud --install-scripts"+flags).Want(t, 0)
		content := w.run("exec --image mcp-sandbox/loud -- sh -c", "find /opt; cat $(find /opt -type f)").Want(t, 0, "npm_lifecycle_event=postinstall").Stdout
		content += w.inspect("mcp-sandbox/loud", "{{json .}}")
		for _, leak := range []string{token, secret, "CERTIFICATE", "BULKHEAD_REGISTRY", "/opt/mcp.given\n"} {
			if strings.Contains(content, leak) {
				t.Errorf("the image holds %q", leak)
			}
		}
		if left := w.engine.Run(t, "ps", "--all", "--quiet", "--filter", "label=mcp.sandbox.package=scripted 1.0.0"); left != "" {
			t.Errorf("containers are left: %s", left)
		}
	})
}

func TestBakingReachesOnlyTheRegistry(t *testing.T) {
	w := on(t, "docker")
	r, other := w.withNode(testbed.RegistryOptions{}), testbed.NewRegistry(t, testbed.RegistryOptions{})
	publish(r, "astray", "1.0.0", `,"dependencies":{"x":"`+other.URL+`x.tgz"}`)
	wantSilent(t, other, func() {
		w.run("install --isolation container --allow "+strings.Trim(other.URL, "htp:/")+" -- npx astray").Want(t, 1, "can't install astray")
	})
	if w.engine.Command("image", "inspect", "mcp-sandbox/astray").Run() == nil || len(w.Audit(audit.EgressAllowed)) == 0 {
		t.Error("want no image, and the registry's connections on record")
	}
}
