package grants

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestASQLiteFileNeedsItsFolder(t *testing.T) {
	w := newWorld(t)
	data := w.home("data")
	w.write(data+"/notes", "SQLite format 3\x00 and its pages")
	w.write(data+"/empty.sqlite3", "")
	w.write(data+"/other.db", "another format")
	for _, flag := range []string{"--read", "--write"} {
		for _, name := range []string{"notes", "empty.sqlite3", "missing.db"} {
			w.sh("true", flag, filepath.Join(data, name)).Want(t, 2, "SQLite", "add "+flag+" "+data+" to")
		}
		w.sh("cat ~/data/other.db", flag, data+"/other.db").Want(t, 0, "another format")
		w.sh("true", flag, data+"/notes", flag, data).Want(t, 0)
	}
	w.sh("true", "--write", data+"/notes", "--read", data).Want(t, 2, "SQLite")
	w.sh("true", "--write", w.write(w.home("top.db"), ""), "--write", w.Home).Want(t, 2, "a folder of its own")
}

func TestGrantsAppearUnderThePrivateHome(t *testing.T) {
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		w := world{t, n.User(t)}
		w.write(w.home("notes/.git/config"), "")
		w.write(w.home("notes/.mcp.json"), "CANARY")
		w.write(w.home(".config/app/settings"), "dark")
		w.write(w.home(".config/other"), "CANARY")
		flags := []string{"--write", w.home("notes"), "--read", w.home(".config/app")}
		const script = `cat ~/.config/app/settings && echo -n x >> ~/notes/new && ! (echo > ~/notes/.git/config) && ! (echo > ~/.config/app/settings) &&
			! cat ~/.config/other && ! grep CANARY ~/notes/.mcp.json`
		w.sh(script, flags...).Want(t, 0, "dark")
		w.kept(script, flags...).Want(t, 0, "dark", "status=0")
		w.equal(w.read(w.home("notes/new")), "xx")
	})
}

func TestWhatAServerLeavesInItsHomeRedirectsNothing(t *testing.T) {
	w := newWorld(t)
	w.write(w.home(".config/app/settings"), "dark")
	w.write(w.home("notes/a"), "the user's")
	w.kept("ln -s "+w.Dir+" ~/.config; mkdir ~/notes; echo its own > ~/notes/a").Want(t, 0, "status=0")
	flags := []string{"--read", w.home(".config/app"), "--read", w.home("notes")}
	w.kept("cat ~/.config/app/settings ~/notes/a ~/notes.before-grant-*/a", flags...).Want(t, 0, "darkthe user'sits own", "is now at", "status=0")
	if made, _ := os.ReadDir(w.Dir); len(made) > 0 {
		t.Fatalf("the symlink was followed, and %s made", made[0].Name())
	}
	w.kept("ls ~/notes/a && ! ls ~/.config/app", "--read", w.Home).Want(t, 0, "status=0")
	w.kept("mkdir ~/notes ~/.config/app").Want(t, 0, "status=0")
}
