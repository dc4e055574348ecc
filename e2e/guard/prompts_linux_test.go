package guard

import "testing"

// A lax server might take an unlisted name for a held prompt's.
func TestOnlyAListedPromptIsFetched(t *testing.T) {
	w := newWorld(t, "")
	c := w.connect(route{command: "run"})
	want(t, c.ask("prompts/get", `{"name":"greet"}`), ran)
	want(t, c.ask("prompts/get", `{"name":"Greet"}`), "unknown prompt", "!"+ran)
}
