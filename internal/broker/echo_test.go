package broker

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/broker/scrub"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const canary = "ghp_Canary0123456789abcdefghijklmnopqr"

func b64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func brokering(t *testing.T, s manifest.Secret, value Value) (b *Broker, placeholder string) {
	t.Helper()
	b = new(Broker)
	if err := b.Add("T", s, value); err != nil {
		t.Fatal(err)
	}
	return b, b.Placeholders()["T"]
}

// stamped returns a header as the upstream gets it, and the scrubber for the answer.
func stamped(t *testing.T, b *Broker, name, value string) (string, *scrub.Set) {
	t.Helper()
	req := httptest.NewRequest(http.MethodGet, "https://a.test/", nil)
	req.Header.Set(name, value)
	_, set, err := b.Stamp(t.Context(), req, []string{"T"})
	if err != nil {
		t.Fatal(err)
	}
	return req.Header.Get(name), set
}

func respond(set *scrub.Set, h http.Header, body io.Reader) (string, error) {
	w := httptest.NewRecorder()
	err := Respond(w, &http.Response{StatusCode: http.StatusOK, Header: h, ContentLength: -1, Body: io.NopCloser(body)}, set)
	return w.Body.String(), err
}

func TestASlowEchoIsNotLetGoPieceByPiece(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, placeholder := brokering(t, manifest.Secret{}, Fixed(canary))
		echo, set := stamped(t, b, "Authorization", placeholder)
		body, upstream := io.Pipe()
		go func() {
			defer upstream.Close()
			for i := range len(echo) {
				_, _ = io.WriteString(upstream, echo[i:i+1])
				time.Sleep(2 * patience)
			}
		}()
		if got, err := respond(set, http.Header{}, body); err != nil || got != placeholder {
			t.Errorf("the server got %q: %v", got, err)
		}
	})
}

func TestAnEchoOfTheTokenInAValueIsScrubbed(t *testing.T) {
	for value, s := range map[string]manifest.Secret{
		canary + " ": {}, " " + canary: {}, "Token " + canary: {Header: "Authorization"}, "me@a.test:" + canary: {}, canary + ":": {},
		"Basic " + b64("me:"+canary): {Header: "Authorization"}, b64("me:" + canary): {Header: "Authorization", Format: "Basic {}"},
	} {
		b, placeholder := brokering(t, s, Fixed(value))
		_, set := stamped(t, b, "Authorization", placeholder)
		if got := set.String("Token of me@a.test is bad: <" + canary + ">"); strings.Contains(got, "Canary") || !strings.HasPrefix(got, "Token of me@a.test is bad: <") {
			t.Errorf("with the value %q the server got %q", value, got)
		}
	}
}

func TestWrappingASecretInBasicHidesNoEchoOfIt(t *testing.T) {
	b, placeholder := brokering(t, manifest.Secret{}, Fixed(canary))
	for _, name := range []string{"Authorization", "X-Api-Key"} {
		for _, sent := range []string{basic + b64("me:"+placeholder), basic + strings.TrimRight(b64("me:"+placeholder), "=")} {
			header, set := stamped(t, b, name, sent)
			for _, encode := range []func(string) string{b64, strings.ToLower, func(s string) string { return hex.EncodeToString([]byte(s)) }} {
				echo := encode(header)
				if got := set.String(echo); strings.Contains(got, echo[len(echo)/2:][:16]) {
					t.Errorf("in %s, %q came back as %q", name, echo, got)
				}
			}
		}
	}
}

type renewable struct{ Fixed }

func TestAnOpenStreamIsScrubbedOfALaterValue(t *testing.T) {
	value := &renewable{"ghp_the0first0value"}
	b, placeholder := brokering(t, manifest.Secret{}, value)
	_, early := stamped(t, b, "Authorization", placeholder)
	value.Fixed = canary
	echo, _ := stamped(t, b, "Authorization", placeholder)
	if got, err := respond(early, http.Header{}, strings.NewReader(echo+" ghp_the0first0value")); err != nil || strings.Count(got, placeholder) != 2 {
		t.Errorf("the server got %q: %v", got, err)
	}
}

func TestEncodingsThatAServerCanAskForAreRefusedUnlessReadable(t *testing.T) {
	for _, c := range []struct {
		kind, coding string
		refused      bool
	}{
		{"application/json; charset=UTF-8", "", false}, {`text/html;charset="ISO-8859-1"`, "", false}, {"text/plain; charset=utf-16le", "", false},
		{"application/json;charset=UTF-32", "", true}, {"text/plain; Charset=IBM037", "", true},
		{"application/grpc-web-text", "identity", false}, {"application/grpc-web-text", "gzip", true},
	} {
		got, err := respond(scrub.New(), http.Header{"Content-Type": {c.kind}, "Grpc-Encoding": {c.coding}}, strings.NewReader("body"))
		if _, refused := errors.AsType[*UnreadableError](err); refused != c.refused || (got == "") != refused {
			t.Errorf("%+v: %q, %v", c, got, err)
		}
	}
}
