package grants

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

const commit = "echo 2 > second && git add second && git commit -qm second"

func TestCommitsNeedTheGitGrant(t *testing.T) {
	w := newWorld(t)
	w.repository(w.Dir)
	w.sh(commit, "--write", ".").Want(t, 128, "Read-only file system", "to allow commits: add --git "+w.Dir)
	w.User.Run("explain", "--write", ".", "--", "true").Want(t, 0, "no commits", "--git "+w.Dir)
	w.User.Run("explain", "--git", ".", "--", "true").Want(t, 0, "commits to")
	if _, err := os.Stat(w.Dir + "/.git/config.worktree"); err == nil {
		t.Fatal("explain wrote to the repository")
	}
	r := w.sh(commit+" && git checkout -qb side && git branch -qD main && git config --list", "--git", ".").Want(t, 0, "safe.directory="+w.Dir)
	w.lacks(r.Stdout, "CANARY", "protocol")
	w.equal(w.host(w.Dir, "git", "log", "-1", "--format=%s %an %ce %D"), `second Ada "A" Test ada@example.test HEAD -> side`)
	w.equal(w.host(w.Dir, "git", "status", "--porcelain"), "")
}

func TestAGitGrantWarnsOfWhatItCannotStop(t *testing.T) {
	w := newWorld(t)
	warning := w.repository(w.Dir) + " is granted for commits: its hooks and config are read-only, but a hostile server can still leave there what your own git would run"
	said := func(flag string) []string {
		started := w.sh("true", flag, ".").Want(t, 0)
		w.equal(started.Stdout, "")
		return []string{started.Stderr, w.kept("true", flag, ".").Stderr, w.kept("true", flag, ".").Stderr,
			w.User.Run("explain", flag, ".", "--", "true").Want(t, 0).Stdout, w.User.Run("explain", "--json", flag, ".", "--", "true").Want(t, 0).Stdout}
	}
	for _, text := range said("--git") {
		testbed.Result{Stdout: strings.Join(strings.Fields(text), " ")}.Want(t, 0, warning)
	}
	w.lacks(strings.Join(said("--write"), ""), "hostile")
}

func TestBareAndBorrowingRepositories(t *testing.T) {
	w := newWorld(t)
	origin := w.repository(w.home("origin"))
	w.host(w.Home, "sh", "-c", "git clone -q --bare origin bare.git && git clone -q --shared origin "+w.Dir)
	w.sh("true", "--git", w.home("bare.git")).Want(t, 2, "it is a bare repository")
	w.sh(commit, "--git", ".").Want(t, 128, "borrows objects from "+origin+"/.git/objects", "git repack -a")
	w.lacks(w.sh("git log", "--git", ".", "--read", origin).Want(t, 0, "first").Stderr, "borrows")
	w.host(w.Dir, "sh", "-c", "git repack -aq && rm .git/objects/info/alternates")
	w.sh(commit, "--git", ".").Want(t, 0)
}

func TestWhatGitRunsStaysReadOnly(t *testing.T) {
	w := newWorld(t)
	w.repository(w.Dir)
	w.write(w.Dir+"/tools/hooks/readme", "")
	w.write(w.Dir+"/tools/check", "")
	w.write(w.Dir+"/team.gitconfig", "")
	w.write(w.Dir+"/.git/rebase-merge/git-rebase-todo", "")
	w.host(w.Dir, "sh", "-c", "git config core.hooksPath tools/hooks && git config include.path ../team.gitconfig && ln -s ../check tools/hooks/pre-push && rm -r .git/info .git/hooks")
	r := w.sh(`for f in .git/config .git/config.worktree .git/hooks/pre-commit .git/info/attributes .git/modules/x .git/worktrees/x .git/objects/info/alternates 		.git/rebase-merge/git-rebase-todo tools/hooks/pre-commit tools/check team.gitconfig .git/description tools/other; do (echo >> $f) 2>/dev/null && echo $f; done
		for f in .git .git/config .git/hooks .git/objects tools; do mv $f moved 2>/dev/null && echo moved $f; done; true`, "--git", ".").Want(t, 0)
	w.equal(r.Stdout, ".git/description\ntools/other\n")
}

func TestRedirectionOfGitIsUndone(t *testing.T) {
	for name, script := range map[string]string{
		"commondir":      "echo ../elsewhere > .git/commondir; exec sleep 100",
		"COMMIT_EDITMSG": "rm .git/COMMIT_EDITMSG; ln -s ../first .git/COMMIT_EDITMSG; exec sleep 100",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.repository(w.Dir)
			w.sh(script, "--git", ".").Want(t, 137, name+" appeared", "set-aside-by-bulkhead")
			if _, err := os.Lstat(w.Dir + "/.git/" + name); err == nil {
				t.Fatal("it is still there")
			}
			w.equal(w.Audit(audit.LimitHit)[0].Code, "git_redirected")
			w.sh(commit+" && mkdir .git/rebase-merge", "--git", ".").Want(t, 0, "rebase-merge appeared while it ran")
		})
	}
}

func TestASymlinkAmongTheReflogsIsSetAside(t *testing.T) {
	w := newWorld(t)
	w.repository(w.Dir)
	w.sh("ln -sf ../../first .git/logs/HEAD", "--git", ".").Want(t, 0, "logs/HEAD appeared")
	w.host(w.Dir, "sh", "-c", commit)
	w.equal(w.read(w.Dir+"/first"), "1")
}

func TestTheHostRewritingTheConfigStopsTheServer(t *testing.T) {
	w := newWorld(t)
	w.repository(w.Dir)
	c := testbed.NewTalk(t, w.Command("exec", "--git", ".", "--", "sh", "-c", "echo ready; exec sleep 100"))
	c.Expect("ready")
	w.host(w.Dir, "git", "config", "a.b", "c")
	status, _ := c.Wait()
	testbed.Result{Status: status, Stderr: c.Stderr()}.Want(t, 137, ".git/config was replaced")
}

func TestWorktreesAndSubmodules(t *testing.T) {
	w := newWorld(t)
	main, linked := w.repository(w.home("main")), w.home("linked")
	w.repository(w.home("library"))
	w.host(main, "sh", "-c", "git submodule -q add ../library lib && git commit -qm lib && git worktree add -q ../linked")

	w.sh("cd "+linked+" && "+commit+" && ! ls ../main/first && for f in .git ../main/.git/config ../main/.git/hooks/x ../main/.git/worktrees/linked/commondir; do ! (echo >> $f) || exit 9; done", "--git", linked).Want(t, 0)
	w.equal(w.host(main, "git", "log", "-1", "--format=%s", "linked"), "second")
	w.host(main, "git", "worktree", "remove", linked)

	w.sh("cd "+main+"/lib && "+commit+" && ! (echo >> ../.git/modules/lib/config) && ! (echo >> .git) && cd .. && git commit -qam bump", "--git", main).Want(t, 0)
	w.sh("cd "+main+"/lib && git commit -q --allow-empty -m third && ! ls ../.git/HEAD", "--git", main+"/lib").Want(t, 0)
	w.equal(w.host(main+"/lib", "git", "log", "--format=%s"), "third\nsecond\nfirst")
}

func TestAGitFileCannotPointTheGrantElsewhere(t *testing.T) {
	w := newWorld(t)
	other := w.repository(w.home("other"))
	w.host(other, "git", "worktree", "add", "-q", "../its-own")
	forged := filepath.Join(w.Dir, "forged", "worktrees", "x")
	w.write(forged+"/gitdir", w.Dir+"/.git\n")
	w.write(forged+"/commondir", other+"/.git\n")
	for target, why := range map[string]string{
		other + "/.git":                   "does not name it in return",
		other + "/.git/worktrees/its-own": "does not name it in return",
		forged:                            "git did not put it there",
		w.Home:                            "is not a git folder",
		"nowhere":                         "names no folder",
	} {
		w.write(w.Dir+"/.git", "gitdir: "+target+"\n")
		w.sh("true", "--git", ".").Want(t, 2, why)
	}
	testbed.Must(t, os.Remove(w.Dir+"/.git"))
	w.sh("true", "--git", ".").Want(t, 2, "git init")
	testbed.Must(t, os.Symlink(other+"/.git", w.Dir+"/.git"))
	w.sh("true", "--git", ".").Want(t, 2, "is a symlink")
	w.write(other+"/sub/file", "")
	w.sh("true", "--git", other+"/sub").Want(t, 2, "grant "+other+" for commits")
}

func TestEachRepositoryGetsItsOwnIdentity(t *testing.T) {
	w := newWorld(t)
	own, work := w.repository(w.home("own")), w.repository(w.home("work/a[1]"))
	w.write(w.home(".gitconfig"), "[include]\npath = more\n[includeIf \"gitdir:~/work/\"]\npath = work.inc\n")
	w.write(w.home("more"), "[user]\nname = Ada\nemail = ada@home.test\n")
	w.write(w.home("work.inc"), "[user]\nemail = ada@work.test\nsigningkey = CANARY\n")
	r := w.sh("git -C ~/own config user.email; cd ~/work/a*; git config user.email; git config user.name; git config user.signingkey", "--git", own, "--git", work)
	w.equal(r.Stdout, "ada@home.test\nada@work.test\nAda\n")
}

func TestGrantWritesTheNewKeys(t *testing.T) {
	w := newWorld(t)
	w.repository(w.Dir)
	w.write(w.Dir+"/key", "k")
	file := w.Config("servers:\n  s:\n    command: sh\n    args: [-c, '" + commit + " && cat $KEY']\n")
	w.User.Run("grant", "s", "--yes", "--git", ".", "--secret-file", "KEY=key").Want(t, 0, "add "+w.Dir+" to filesystem.git")
	w.equal(w.User.Run("exec", "s").Want(t, 0).Stdout, "k")
	w.User.Run("grant", "s", "--yes", "--socket", "${SSH_AUTH_SOCK}", "--aws-profile", "dev", "--kube-context", "c", "--dev").Want(t, 0)
	testbed.Result{Stdout: w.read(file)}.Want(t, 0, "${SSH_AUTH_SOCK}", "aws:dev", "kube:c", "dev: true")
	w.User.Run("exec", "s").Want(t, 2, "SSH_AUTH_SOCK is not set")
}
