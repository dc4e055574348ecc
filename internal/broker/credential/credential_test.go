package credential

import (
	"slices"
	"strings"
	"testing"
)

func TestARedactedCommandIsTheSameAfterARotation(t *testing.T) {
	for _, line := range []string{
		"x|--api-key|§", "x|--apiKey=§|dir", "x|--token|/§", "x|ghp_§", "x|--header|Authorization: Bearer §", "x|--header|Authorization: Basic §",
		"x|--header|X-Api-Key:§", "x|postgres://me:§@db.test/app", "x|postgres://me:§#@db.test/app", "x|--url=https://a.test/mcp?v=2&api_key=§",
		"x|https://a.test/s/§/mcp", "x|https://§@a.test", "sh|-c|API_TOKEN=§ node a.js", `x|--config|{"apiKey":"§","debug":true}`,
	} {
		want := strings.NewReplacer("/§|", redacted+"|", "ghp_§", redacted, "Bearer §", redacted, "Basic §", redacted, "§#", redacted, "§", redacted).Replace(line + "|")
		for _, token := range []string{"a1b2c3d4e5f6g7h8i9j0k1", "Z9y8X7w6V5u4T3s2R1q0P9o8"} {
			if got := strings.Join(Redact(strings.Split(strings.ReplaceAll(line, "§", token), "|")), "|") + "|"; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
	if got := Redact([]string{"x", "--token=t", "run --token t"}); !slices.Equal(got, []string{"x", "--token=REDACTED", "run --token REDACTED"}) {
		t.Errorf("a short token: %q", got)
	}
}

func TestSettingsAreNotRedacted(t *testing.T) {
	argv := []string{"npx", "-y", "@scope/server@1.2.3", "--token", "${secret:T}", "--token-file", "/keys/t", "--no-auth", "notes", "--token", "--verbose",
		"--max-tokens=4096", "postgres://db.test/app", "git+ssh://git@a.test/x", "https://a.test/@scope/x?page=2", "/tmp/TestName12345678901234567890/x.js", ""}
	if got := Redact(argv); !slices.Equal(got, argv) {
		t.Errorf("got %q", got)
	}
}
