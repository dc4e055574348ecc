package oidc

import (
	"crypto/ed25519"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestEveryKeyOfALargeSetCounts(t *testing.T) {
	var set jose.JSONWebKeySet
	var private []ed25519.PrivateKey
	for i := range maxKeys + 1 {
		public, key, err := ed25519.GenerateKey(nil)
		testbed.Must(t, err)
		set.Keys, private = append(set.Keys, jose.JSONWebKey{Key: public, KeyID: strconv.Itoa(i)}), append(private, key)
	}
	// verify checks a token that the last of n keys has signed.
	verify := func(n int, keyID string) error {
		issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = json.NewEncoder(w).Encode(claims{"issuer": "http://" + r.Host, "jwks_uri": "http://" + r.Host, "keys": set.Keys[:n]})
		}))
		defer issuer.Close()
		signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: jose.JSONWebKey{Key: private[n-1], KeyID: keyID}}, nil)
		testbed.Must(t, err)
		token, err := jwt.Signed(signer).Claims(jwt.Claims{
			Issuer: issuer.URL, Audience: jwt.Audience{"here"}, Subject: "ann", Expiry: jwt.NewNumericDate(time.Now().Add(time.Hour)),
		}).Serialize()
		testbed.Must(t, err)
		v, err := New(Settings{Issuer: issuer.URL, Audience: "here", SubjectClaim: "sub"}, func(problem string) { t.Error(problem) })
		testbed.Must(t, err)
		_, err = v.Verify(t.Context(), token)
		return err
	}
	testbed.Must(t, verify(maxKeys+1, strconv.Itoa(maxKeys)))
	testbed.Limit(t, maxKeys, "more than 100", func(n int) error { return verify(n, "") })
}
