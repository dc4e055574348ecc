package pin

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

func TestServersAtTwoPathsOfAHostHaveTheirOwnPins(t *testing.T) {
	id := func(url string) string {
		return ID(&manifest.Manifest{Name: "s", Command: []string{"npx", "-y", "bridge", url}})
	}
	const one, other = "0a1b2c3d4e5f60718293a4b5c6d7e8f9", "f9e8d7c6b5a49382716054e3d2c1b0a0"
	if id("https://a.test/"+one+"/mcp") == id("https://a.test/"+other+"/mcp") {
		t.Error("they share them")
	}
	if id("https://a.test/mcp?api_key="+one) != id("https://a.test/mcp?api_key="+other) {
		t.Error("a token in the query counts")
	}
}
