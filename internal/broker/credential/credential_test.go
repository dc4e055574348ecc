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

func TestOnlyTheTokenGoesFromALongerText(t *testing.T) {
	const uuid, line = "3f2a9c1e-7b4d-4c1a-9e2f-0a1b2c3d4e5f", "MIIEvQIBADANBgkqhkiG9w0B"
	for given, want := range map[string]string{
		"Authorization:Bearer " + uuid:                                                 "Authorization:Bearer REDACTED",
		"Authorization=Basic " + uuid:                                                  "Authorization=Basic REDACTED",
		"curl -H 'Authorization: Bearer " + uuid + "' x":                               "curl -H 'Authorization: Bearer REDACTED' x",
		"rm notes; exec cat # PRIVATE KEY-----":                                        "rm notes; exec cat # PRIVATE KEY-----",
		"A_TOKEN=$(./fetch-it) run":                                                    "A_TOKEN=$(./fetch-it) run",
		"-----BEGIN PRIVATE KEY-----\n" + line:                                         "REDACTED",
		`{"k":"-----BEGIN PRIVATE KEY-----\n` + line + `\n-----END PRIVATE KEY-----"}`: `{"k":"-----BEGIN PRIVATE KEY-----\nREDACTED\n-----END PRIVATE KEY-----"}`,
	} {
		if got := Redact([]string{"x", given})[1]; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSettingsAreNotRedacted(t *testing.T) {
	argv := []string{"npx", "-y", "@scope/server@1.2.3", "--token", "${secret:T}", "--token-file", "/keys/t", "--no-auth", "notes", "--token", "--verbose",
		"--max-tokens=4096", "postgres://db.test/app", "git+ssh://git@a.test/x", "https://a.test/@scope/x?page=2", "/tmp/TestName12345678901234567890/x.js", ""}
	if got := Redact(argv); !slices.Equal(got, argv) {
		t.Errorf("got %q", got)
	}
}
