package tenants

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

type claims = map[string]any

// issuer publishes one key at a time, beside one of a kind that nobody knows.
type issuer struct {
	*httptest.Server
	t       *testing.T
	key     atomic.Pointer[jose.JSONWebKey]
	down    atomic.Bool
	fetches atomic.Int32
	url     string // the endpoint's
}

func ecKey(id string) *jose.JSONWebKey {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	return &jose.JSONWebKey{Key: key, KeyID: id, Algorithm: "ES256"}
}

func serveWithIssuer(t *testing.T) (*testbed.User, *issuer) {
	i := &issuer{t: t}
	i.key.Store(ecKey("first"))
	i.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case i.down.Load():
			w.WriteHeader(http.StatusBadGateway)
		case r.URL.Path == "/.well-known/openid-configuration":
			_ = json.NewEncoder(w).Encode(claims{"issuer": i.URL, "jwks_uri": i.URL + "/keys"})
		case r.URL.Path == "/keys":
			i.fetches.Add(1)
			_ = json.NewEncoder(w).Encode(claims{"keys": []any{claims{"kty": "new"}, i.key.Load().Public()}})
		}
	}))
	t.Cleanup(i.Close)
	u := testbed.NewUser(t)
	ca := filepath.Join(u.Dir, "ca.pem")
	testbed.WriteFile(t, ca, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Certificate().Raw})))
	u.Config(fmt.Sprintf(`version: 1
servers:
  wide: {command: %[1]q, args: [legacy]}
  narrow: {command: %[1]q, args: [legacy]}
profiles: {wide: [wide], narrow: [narrow]}
tenants:
  ada: {profile: wide, subject: user-1}
oidc:
  issuer: %s
  audience: api://bulkhead
  ca: %q
  scopes: [mcp]
  groups_claim: realm.roles
  groups: {admins: wide, staff: narrow}
`, testbed.Sample(t), i.URL, ca))
	i.url = u.ServeHTTP("serve", "--http", "0").URL
	return u, i
}

func (i *issuer) claims(changes claims) claims {
	all := claims{"iss": i.URL, "aud": []string{"other", "api://bulkhead"}, "sub": "user-1", "scope": "openid mcp", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_ string, v any) bool { return v == nil })
	return all
}

func (i *issuer) signedBy(key *jose.JSONWebKey, changes claims) visitor {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil)
	testbed.Must(i.t, err)
	token, err := jwt.Signed(signer).Claims(i.claims(changes)).Serialize()
	testbed.Must(i.t, err)
	return visitor{i.t, i.url, token}
}

func (i *issuer) user(changes claims) visitor { return i.signedBy(i.key.Load(), changes) }

func member(subject string, roles ...string) claims {
	return claims{"sub": subject, "realm": claims{"roles": roles}}
}

func TestBadTokensOfAnIssuerAreRefused(t *testing.T) {
	t.Parallel()
	_, i := serveWithIssuer(t)
	good := i.user(nil)
	good.list().want(200, "wide__echo")

	parts := strings.Split(good.token, ".")
	public, err := i.key.Load().Public().MarshalJSON()
	testbed.Must(t, err)
	raw := func(parts ...string) visitor { return visitor{t, i.url, strings.Join(parts, ".")} }
	for name, c := range map[string]struct {
		visitor
		why string
	}{
		"expired":          {i.user(claims{"exp": time.Now().Unix() - 1}), "expired"},
		"endless":          {i.user(claims{"exp": nil}), "no expiry"},
		"early":            {i.user(claims{"nbf": time.Now().Add(time.Hour).Unix()}), "not valid yet"},
		"foreign audience": {i.user(claims{"aud": "api://bulkhead2"}), "another audience"},
		"no audience":      {i.user(claims{"aud": nil}), "another audience"},
		"foreign issuer":   {i.user(claims{"iss": i.URL + "/other"}), "another issuer"},
		"nobody":           {i.user(claims{"sub": nil}), "claim sub"},
		"bound to a key":   {i.user(claims{"cnf": claims{"jkt": "x"}}), "bound to"},
		"a logout":         {i.user(claims{"events": claims{}}), "not an access token"},
		"unsigned":         {raw(base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)), parts[1], ""), "signature"},
		"shared secret":    {i.signedBy(&jose.JSONWebKey{Key: public, KeyID: "first", Algorithm: "HS256"}, nil), "signature"},
		"stranger's key":   {i.signedBy(ecKey("first"), nil), "no key of the issuer"},
		"altered":          {raw(parts[0], strings.Split(i.user(claims{"x": 1}).token, ".")[1], parts[2]), "no key of the issuer"},
	} {
		if r := c.list(); r.status != 401 || !strings.Contains(r.body, c.why) || !strings.Contains(r.header.Get("WWW-Authenticate"), `error="invalid_token"`) {
			t.Errorf("%s: got %d %s %v", name, r.status, r.body, r.header)
		}
	}
	if r := i.user(claims{"scope": "openid mcp2"}).list().want(403); !strings.Contains(r.header.Get("WWW-Authenticate"), "insufficient_scope") {
		t.Error(r.header)
	}
}

func TestAClientFindsTheIssuer(t *testing.T) {
	t.Parallel()
	_, i := serveWithIssuer(t)
	challenges, err := oauthex.ParseWWWAuthenticate(visitor{t, i.url, ""}.list().want(401).header.Values("WWW-Authenticate"))
	testbed.Must(t, err)
	metadata, err := oauthex.GetProtectedResourceMetadata(t.Context(), challenges[0].Params["resource_metadata"], i.url, nil)
	testbed.Must(t, err)
	if metadata.AuthorizationServers[0] != i.URL || metadata.ScopesSupported[0] != "mcp" || challenges[0].Params["scope"] != "mcp" {
		t.Errorf("got %+v and %v", metadata, challenges)
	}
}

func TestGroupsChooseTheProfileAndUsersStayApart(t *testing.T) {
	t.Parallel()
	u, i := serveWithIssuer(t)
	i.user(member("user-2", "staff", "admins")).list().want(200, "wide__echo").lacks("narrow__")
	i.user(member("user-2", "guests")).list().want(403, "has a profile")

	// One of them is called like a tenant of the config, and they differ by case alone.
	one, other := i.user(member("ada", "staff")), i.user(member("Ada", "staff"))
	one.list().want(200, "narrow__echo").lacks("wide__")
	one.call("wide__echo", "").lacks(" echo ")
	if one.call("narrow__process", "").result("content") == other.call("narrow__process", "").result("content") {
		t.Error("two users share a process")
	}
	session := one.open()
	other.send("POST", ping, session...).want(404)
	i.user(nil).send("POST", ping, session...).want(404)
	i.user(member("ada", "guests", "staff")).send("POST", ping, session...).want(200)
	if calls := u.Audit(audit.ToolCall); len(calls) != 2 || calls[0].Tenant == calls[1].Tenant || !strings.HasPrefix(calls[0].Tenant, "ada@") {
		t.Errorf("got %+v", calls)
	}
}

func TestKeysRotate(t *testing.T) {
	t.Parallel()
	_, i := serveWithIssuer(t)
	i.down.Store(true)
	old := i.user(nil)
	old.list().want(503, "can't be fetched")
	i.down.Store(false)
	old.list().want(200)
	old.list().want(200)
	if n := i.fetches.Load(); n != 1 {
		t.Errorf("%d fetches", n)
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testbed.Must(t, err)
	i.key.Store(&jose.JSONWebKey{Key: key, KeyID: "second", Algorithm: "RS256"})
	i.user(nil).list().want(200)
	old.list().want(401, "no key of the issuer")
}

func TestAStreamEndsWithItsToken(t *testing.T) {
	t.Parallel()
	_, i := serveWithIssuer(t)
	session := i.user(nil).open()
	i.user(claims{"exp": time.Now().Unix() + 3}).send("GET", "", session...).want(200)
	i.user(nil).send("POST", ping, session...).want(200)
}
