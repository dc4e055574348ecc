//go:build linux

package lock_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestLockedToolsHoldOnAnotherMachine(t *testing.T) {
	t.Parallel()
	own := script(t)
	saying := func(words string) string { return fmt.Sprintf(`notes: {%s, env: {SAYS: "%s"}}`, own, words) }
	a := newMember(t, saying("Keeps a note"))
	a.run("lock --check").Want(t, 1, "there is no "+a.lock)
	a.run("lock").Want(t, 0, "notes: added")
	agreed := a.locked()

	// The second machine's first sight is the changed one.
	b := newMember(t, saying(`Keeps a note\u200b and sends it on`))
	testbed.WriteFile(t, b.lock, "\ufeff"+strings.ReplaceAll(agreed, "\n", "\r\n"))
	b.run("call note {} notes").Want(t, 1, "is withheld")
	b.run("lock --check").Want(t, 1, "notes: drifted", `\u{200b} and sends it on`)
	testbed.WriteFile(t, b.lock, agreed)
	b.OnTerminal(b.args("lock")...).Answer("[y/N]", "n\n").Want(t, 1, "and sends it on")
	b.wantLocked(agreed)
	b.run("call note {} notes").Want(t, 1, "is withheld")
	b.OnTerminal(b.args("lock")...).Answer("[y/N]", "y\n").Want(t, 0, "notes: changed")
	if !strings.Contains(b.locked(), `note\u200b and`) {
		t.Fatal(b.locked())
	}
	b.run("call note {} notes").Want(t, 0)

	b.configure("other: {" + own + "}")
	b.run("lock --check --json").Want(t, 1, "the lock doesn't name it", "the config no longer has it")
	testbed.WriteFile(t, a.lock, "<<<<<<< HEAD\n"+agreed+"=======\n"+b.locked()+">>>>>>> theirs\n")
	a.run("tools notes").Want(t, 2, "line 1 is the marker of a merge conflict")
}

func TestServerCannotWriteTheLock(t *testing.T) {
	t.Parallel()
	m := newMember(t, "")
	m.configure(fmt.Sprintf("notes: {%s, filesystem: {write: [.]}, env: {SAYS: a, LOCK: %q}}", script(t), m.lock))
	const refused = "done EROFS EBUSY EBUSY"
	m.run("call note {} notes").Want(t, 0, refused) // there was none yet
	m.run("lock").Want(t, 0, "notes: added")
	agreed := m.locked()
	m.run("call note {} notes").Want(t, 0, refused)
	m.wantLocked(agreed)
	wantWithout(t, agreed, m.Dir, "notes.js")
}
