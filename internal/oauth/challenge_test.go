package oauth

import (
	"maps"
	"net/http"
	"testing"
)

func TestChallenge(t *testing.T) {
	for value, want := range map[string]map[string]string{
		``:       {},
		`Bearer`: {},
		`bearer Scope = "a b", resource_metadata=https://h/m`:            {"scope": "a b", "resource_metadata": "https://h/m"},
		`Basic realm="Bearer scope=x", Bearer error="a\"b,c", DPoP x=1`:  {"error": `a"b,c`},
		`Negotiate dG9rZW4==, Bearer scope="unfinished\`:                 {"scope": `unfinished\`},
		`Bearer error_description="scope=\"admin\"" scope="read", ,, ==`: {"error_description": `scope="admin"`, "scope": "read", "": "="},
	} {
		if got := Challenge(http.Header{"Www-Authenticate": {value}}); !maps.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}
