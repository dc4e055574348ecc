package tenants

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// labelledBy is the start of an entry whose answers hold what a shell command prints.
func labelledBy(t *testing.T, name, command string) string {
	return fmt.Sprintf("  %s:\n    command: /bin/sh\n    args: [-c, %q, %q]\n", name, `LABEL="$(`+command+` 2>/dev/null | xargs)" exec "$0" legacy`, testbed.Sample(t))
}

func (v visitor) echo(server string) reply {
	return v.send("POST", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+server+`__echo"}}`, v.open()...)
}

func TestNoTenantsSecretFileShowsInAGrant(t *testing.T) {
	u := testbed.NewUser(t)
	app := filepath.Join(u.Dir, "app[1]")
	for _, name := range []string{"ada.key", "bob.key", "plain"} {
		testbed.WriteFile(t, filepath.Join(app, name), "content-of-"+name+"\n")
	}
	reads, grant := "cat '"+app+"'/*", fmt.Sprintf("    filesystem: {read: [%q, %q]}\n", testbed.Sample(t), app)
	p := servePair(t, u, labelledBy(t, "user", reads)+grant+
		fmt.Sprintf("    secrets: {KEY: {from: %q, hosts: [api.example.test]}}\n", "file:"+app+"/${tenant}.key")+labelledBy(t, "other", reads)+grant, "user, other", "")
	for _, server := range []string{"user", "other"} {
		p.ada.echo(server).want(200, "content-of-plain").lacks(".key")
	}
}

func TestASymlinkLeadsNoTenantToAnothersFiles(t *testing.T) {
	u := testbed.NewUser(t)
	testbed.WriteFile(t, filepath.Join(u.Dir, "bob", "docs", "note"), "of-bob")
	testbed.WriteFile(t, filepath.Join(u.Dir, "ada", "mine", "note"), "of-ada")
	link, docs := filepath.Join(u.Dir, "ada", "docs"), filepath.Join(u.Dir, "${tenant}", "docs")
	testbed.Must(t, os.Symlink("../bob/docs", link))
	p := servePair(t, u, labelledBy(t, "reads", "cat "+docs+"/note")+fmt.Sprintf("    filesystem: {read: [%q, %q]}\n", testbed.Sample(t), docs)+
		labelledBy(t, "holds", "echo $KEY")+fmt.Sprintf("    filesystem: {read: [%q]}\n    secrets: {KEY: {from: %q, expose: true}}\n", testbed.Sample(t), "file:"+docs+"/note")+
		fmt.Sprintf("  writes: {command: %q, args: [legacy], filesystem: {write: [%q]}}", testbed.Sample(t), docs+"/${tenant}"), "reads, holds, writes", "")
	for _, server := range []string{"reads", "holds", "writes"} {
		p.ada.echo(server).want(200, "out of the tenant's own folder").lacks("of-bob")
	}
	if _, err := os.Stat(filepath.Join(u.Dir, "bob", "docs", "ada")); err == nil {
		t.Error("a folder was made in bob's")
	}
	if refused := p.Audit(audit.Disconnect); len(refused) == 0 || refused[0].Code != "grant_refused" || refused[0].Tenant != "ada" {
		t.Errorf("got %+v", refused)
	}
	testbed.Must(t, os.Remove(link))
	testbed.Must(t, os.Symlink("mine", link))
	testbed.Eventually(t, "a symlink within the folder is followed", func() bool { return strings.Contains(p.ada.call("holds__echo", "").body, "of-ada") })
}

func TestMountsAndFoldersAboveTenantsAreSaidToBeInCommon(t *testing.T) {
	u := testbed.NewUser(t)
	p := servePair(t, u, fmt.Sprintf("  own: {command: /bin/true, filesystem: {write: ['%[1]s/all/${tenant}']}}\n"+
		"  index: {command: /bin/true, filesystem: {read: ['%[1]s/all', '%[1]s/manual']}, sockets: ['%[1]s/db.sock']}\n"+
		"  image: {command: docker, args: [run, -i, -v, '%[1]s/data:/data', img]}", u.Dir), "own, index, image", "")
	said := p.Stderr()
	for _, want := range []string{"index reads " + u.Dir + "/all,", "index uses the socket " + u.Dir + "/db.sock", "image writes " + u.Dir + "/data"} {
		if !strings.Contains(said, want) || strings.Contains(said, "manual") || strings.Contains(said, "own writes") {
			t.Errorf("want %q, and nothing of manual or own, in %s", want, said)
		}
	}
}
