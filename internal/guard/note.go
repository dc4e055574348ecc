package guard

import (
	"fmt"
	"strings"

	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	mostTargets   = 5
	longestTarget = 200
)

// Note tells the model why a call may have failed. It holds no command: the
// model must not be taught to widen its own sandbox.
func Note(targets []string) string {
	var shown []string
	for _, target := range targets[:min(len(targets), mostTargets)] {
		shown = append(shown, text.Cut(text.Line(target), longestTarget))
	}
	if more := len(targets) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return "Note from this server's sandbox: during this call it blocked " + strings.Join(shown, ", ") +
		". Don't try to work around that. If the task needs it, ask the person you are working for to allow it."
}

const readOnlyNote = "Note from this server's sandbox: the server tried to write among its own installed files, which are read-only. " +
	"Tell the person you are working for: the server needs a setting that puts its data in its home or in a folder that it may write."

// wroteToInstall goes by a failure's words, as the kernel's refusal is not seen from outside.
func (g *Guard) wroteToInstall(failure *wire.Message) bool {
	said := string(failure.Bytes())
	return g.Installs != "" && strings.Contains(said, g.Installs) && strings.Contains(strings.ToLower(said), "read-only file system")
}

func withNote(response *wire.Message, note string) *wire.Message {
	if response.Failed() {
		return response.With(wire.String(response.Get("error", "message").Text()+"\n\n"+note), "error", "message")
	}
	return response.With(response.Get("result", "content").Append(textBlock(note)), "result", "content")
}

func textBlock(s string) wire.Value {
	return wire.Object(wire.Field("type", wire.String("text")), wire.Field("text", wire.String(s)))
}

// annotate adds to a call's failure what its sandbox had to do with it.
func (g *Guard) annotate(response *wire.Message, err error, blocked []string) (*wire.Message, error) {
	if err == nil && g.wroteToInstall(response) {
		response = withNote(response, readOnlyNote)
	}
	switch {
	case len(blocked) == 0:
	case err != nil:
		err = fmt.Errorf("%w\n\n%s", err, Note(blocked))
	default:
		response = withNote(response, Note(blocked))
	}
	return response, err
}
