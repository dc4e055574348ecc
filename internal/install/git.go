package install

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// git runs the commands for one repository, with none of the user's settings or hooks.
type git struct {
	*job
	base step
}

func (j *job) gitFor(ctx context.Context, s launcher.Source) (*git, error) {
	tool, err := j.tool("git")
	if err != nil {
		return nil, err
	}
	resp, network, err := j.visit(ctx, s, strings.TrimSuffix(s.URL, "/")+"/info/refs?service=git-upload-pack")
	if err != nil {
		return nil, err
	}
	resp.Body.Close()
	g := &git{j, step{program: tool, via: &access{network: network}, env: map[string]string{
		"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.DevNull, "GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http", "GIT_LFS_SKIP_SMUDGE": "1",
	}, remedy: "check the repository's address, and its branch, tag or commit; a token for it can go in ~/.netrc"}}
	if j.in != nil {
		g.base.remedy += "; the image must have git"
	}
	if ca := cmp.Or(j.user.Env["GIT_SSL_CAINFO"], j.user.Env["SSL_CERT_FILE"]); ca != "" && !j.confined() {
		g.base.env["GIT_SSL_CAINFO"] = ca
	}
	cred, err := j.credentialFor(s)
	if u, _ := url.Parse(s.URL); cred.Secret != "" {
		answer := `echo "username=$BULKHEAD_GIT_USER"; echo "password=$BULKHEAD_GIT_SECRET"`
		if g.base.env["BULKHEAD_GIT_USER"] = cred.User; cred.User == "" {
			answer = `echo "username=$BULKHEAD_GIT_SECRET"; echo password=`
		}
		g.base.args = []string{"-c", "credential." + u.Scheme + "://" + u.Host + ".helper=!f() { " + answer + "; }; f"}
		g.base.via.secrets = map[string]manifest.Secret{"BULKHEAD_GIT_SECRET": j.lent(s.URL, manifest.Secret{From: given(cred.Secret)})}
	}
	return g, err
}

func (g *git) run(ctx context.Context, args ...string) (string, error) {
	s := g.base
	s.name, s.args = "git "+args[0], slices.Concat(s.args, args)
	return g.output(ctx, s)
}

// checkOut fills the job's tree, and returns the commit. The clone is whole,
// since some packages take their version from the tags.
func (j *job) checkOut(ctx context.Context, s launcher.Source, ref string) (string, error) {
	g, err := j.gitFor(ctx, s)
	if err == nil {
		_, err = g.run(ctx, "clone", "--quiet", "--no-checkout", "--template=", "--", s.URL, j.tree)
	}
	if err != nil {
		return "", err
	}
	commit := g.commitOf(ctx, cmp.Or(ref, "HEAD"))
	if commit == "" {
		commit = g.commitOf(ctx, "refs/remotes/origin/"+ref)
	}
	if commit == "" && ref != "" {
		if _, err := g.run(ctx, "fetch", "--quiet", "--", "origin", ref); err == nil {
			commit = g.commitOf(ctx, "FETCH_HEAD")
		}
	}
	if commit == "" || lockfile.IsCommit(ref) && commit != ref {
		e := fault.New(fault.ExitFailed, "no_commit", "%s has no branch, tag or commit %s", s, cmp.Or(ref, "HEAD")).Fix("check the line")
		if j.pinned != nil {
			e = e.Fix("%s", j.howToMove())
		}
		return "", e
	}
	if _, err = g.run(ctx, "checkout", "--quiet", "--detach", commit); err == nil {
		_, err = g.run(ctx, "submodule", "--quiet", "update", "--init", "--recursive")
	}
	return commit, err
}

func (g *git) commitOf(ctx context.Context, ref string) string {
	out, _ := g.run(ctx, "rev-parse", "--quiet", "--verify", ref+"^{commit}")
	if commit := strings.TrimSpace(out); lockfile.IsCommit(commit) {
		return commit
	}
	return ""
}

// headOf asks where a branch or tag is now. It returns nothing for an abbreviated commit.
func (j *job) headOf(ctx context.Context, s launcher.Source) (string, error) {
	g, err := j.gitFor(ctx, s)
	if err != nil {
		return "", err
	}
	ref := cmp.Or(s.Ref, "HEAD")
	out, err := g.run(ctx, "ls-remote", "--", s.URL, ref, ref+"^{}")
	for _, name := range []string{ref + "^{}", ref, "refs/tags/" + ref + "^{}", "refs/tags/" + ref, "refs/heads/" + ref} {
		for line := range strings.Lines(out) {
			if commit, found, _ := strings.Cut(strings.TrimSpace(line), "\t"); found == name && lockfile.IsCommit(commit) {
				return commit, nil
			}
		}
	}
	return "", err
}
