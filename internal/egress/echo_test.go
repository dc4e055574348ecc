package egress

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// eachPairing runs a test with HTTP/1.1 and HTTP/2 on either leg.
func eachPairing(t *testing.T, handler http.Handler, test func(r *rig, client *http.Client, origin string)) {
	isolated(t, func(n *testbed.Net) {
		n.HTTPS("h1.a.test:443", handler, "http/1.1")
		n.HTTPS("h2.a.test:443", handler, "h2")
		for _, origin := range []string{"https://h1.a.test", "https://h2.a.test"} {
			for _, h2 := range []bool{false, true} {
				t.Logf("to %s, with HTTP/2 at the client: %v", origin, h2)
				r := start(t, "secret *.a.test")
				test(r, r.client(h2), origin)
			}
		}
	})
}

// reflector gives the token back in every way that it can think of.
func reflector(w http.ResponseWriter, r *http.Request) {
	flush := http.NewResponseController(w).Flush
	got := r.Header.Get("Authorization")
	compress := func(coding string, z io.WriteCloser) {
		w.Header().Set("Content-Encoding", coding)
		fmt.Fprint(z, "<", got, ">")
		z.Close()
	}
	switch r.URL.Path {
	case "/body":
		fmt.Fprint(w, "<", got, ">")
	case "/bytes":
		for _, b := range []byte("<" + got + ">") {
			_, _ = w.Write([]byte{b})
			_ = flush()
			time.Sleep(time.Millisecond)
		}
	case "/gzip":
		compress("gzip", gzip.NewWriter(w))
	case "/zlib":
		compress("deflate", zlib.NewWriter(w))
	case "/flate":
		z, _ := flate.NewWriter(w, 1)
		compress("deflate", z)
	case "/br", "/gzip,gzip":
		compress(r.URL.Path[1:], gzip.NewWriter(w))
	case "/headers":
		w.Header().Set("X-Early", got)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Location", "https://b.test/?t="+url.QueryEscape(got))
		w.Header().Set("Trailer", "X-Late")
		fmt.Fprint(w, "ok")
		w.Header().Set("X-Late", got)
	case "/file":
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("<"+token+">"))
	case "/part":
		w.Header().Set("Content-Range", "bytes 0-19/40")
		w.WriteHeader(http.StatusPartialContent)
		fmt.Fprint(w, token[:20])
	case "/cut":
		fmt.Fprint(w, "<", token[:30])
		_ = flush()
		panic(http.ErrAbortHandler)
	case "/garbage":
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(conn, token[:30], "\r\n\r\n")
			conn.Close()
		} else {
			panic(http.ErrAbortHandler)
		}
	}
}

func TestAnEchoShowsThePlaceholder(t *testing.T) {
	eachPairing(t, http.HandlerFunc(reflector), func(r *rig, client *http.Client, origin string) {
		get := func(path string, header ...string) reply {
			return send(client, "GET "+origin+path, append(header, "Authorization", r.placeholder, "Accept-Encoding", "gzip, br")...)
		}
		for _, path := range []string{"/body", "/bytes", "/gzip", "/zlib", "/flate", "/file"} {
			if got := get(path).want(t, http.StatusOK, "<"+r.placeholder+">"); got.header.Get("Content-Encoding") != "" {
				t.Errorf("%s: %v", path, got.header)
			}
		}
		send(client, "GET "+origin+"/body", "Authorization", basic(r.placeholder)).want(t, http.StatusOK, "<"+basic(r.placeholder)+">")
		send(client, "GET "+origin+"/file").want(t, http.StatusOK, r.placeholder)
		send(client, "HEAD "+origin+"/gzip").want(t, http.StatusOK, "")
		got := get("/headers").want(t, http.StatusOK, "ok")
		if !strings.Contains(got.header.Get("Location"), r.placeholder) || got.trailer.Get("X-Late") != r.placeholder {
			t.Errorf("%+v", got)
		}
		trace := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got1xxResponse: func(_ int, h textproto.MIMEHeader) error {
			return fmt.Errorf("an interim response came through: %v", h)
		}})
		req, _ := http.NewRequestWithContext(trace, http.MethodGet, origin+"/headers", nil)
		resp, err := client.Do(req)
		testbed.Must(t, err)
		resp.Body.Close()
	})
}

func TestWhatCantBeScrubbedIsNotPassedOn(t *testing.T) {
	eachPairing(t, http.HandlerFunc(reflector), func(r *rig, client *http.Client, origin string) {
		for _, path := range []string{"/br", "/gzip,gzip", "/part"} {
			mark := r.Mark()
			send(client, "GET "+origin+path, "Authorization", r.placeholder).want(t, http.StatusBadGateway, "can't be found")
			r.wantBlocked(mark, CodeUnreadable)
		}
		send(client, "GET "+origin+"/file", "Range", "bytes=1-20").want(t, http.StatusOK, "<"+r.placeholder+">")
		send(client, "GET "+origin+"/cut").want(t, 0, "")
		send(client, "GET "+origin+"/garbage").want(t, http.StatusBadGateway, "can't reach")
		send(client, "TRACE "+origin+"/body").want(t, http.StatusForbidden, "echo")
		send(client, "POST "+origin+"/body", "X-HTTP-Method-Override", "trace").want(t, http.StatusForbidden, "echo")
	})
}

// Each line must arrive before the next is sent, so any buffering in either direction would hang.
func TestBodiesStreamBothWaysAtOnce(t *testing.T) {
	eachPairing(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		w.Header().Set("Content-Type", "text/event-stream")
		for lines := bufio.NewScanner(r.Body); control.Flush() == nil && lines.Scan(); {
			fmt.Fprint(w, strings.ReplaceAll(lines.Text(), "|", "\n"))
		}
	}), func(r *rig, client *http.Client, origin string) {
		upload, sender := io.Pipe()
		defer sender.Close()
		go fmt.Fprintln(sender)
		resp, err := client.Post(origin, "text/plain", upload)
		testbed.Must(t, err)
		defer resp.Body.Close()
		// The second ends as the token starts, and is let go after a moment.
		for _, text := range []string{"data: ghp_ one||", "no newline g", "data: " + r.placeholder + "||"} {
			fmt.Fprintln(sender, text)
			got := make([]byte, len(text))
			if _, err := io.ReadFull(resp.Body, got); err != nil || string(got) != strings.ReplaceAll(text, "|", "\n") {
				t.Fatalf("%q came back as %q: %v", text, got, err)
			}
		}
	})
}

func TestALargeUploadPassesUnchanged(t *testing.T) {
	eachPairing(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.ContentLength, len(body), strings.Contains(string(body), token))
	}), func(r *rig, client *http.Client, origin string) {
		body := strings.Repeat(r.placeholder, 100_000)
		req, _ := http.NewRequest(http.MethodPut, origin, strings.NewReader(body))
		req.Header.Set("Expect", "100-continue")
		resp, err := client.Do(req)
		testbed.Must(t, err)
		defer resp.Body.Close()
		if got, _ := io.ReadAll(resp.Body); string(got) != fmt.Sprint(len(body), len(body), false) {
			t.Errorf("the upstream says %q", got)
		}
	})
}

func TestAnAnswerThatComesBeforeTheUploadEndsArrivesWhole(t *testing.T) {
	eachPairing(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		http.Error(w, "too large", http.StatusRequestEntityTooLarge)
	}), func(_ *rig, client *http.Client, origin string) {
		upload, sender := io.Pipe()
		defer sender.Close()
		go fmt.Fprint(sender, "the start")
		resp, err := client.Post(origin, "text/plain", upload)
		testbed.Must(t, err)
		defer resp.Body.Close()
		if body, err := io.ReadAll(resp.Body); err != nil || string(body) != "too large\n" || resp.ProtoMajor == 1 && !resp.Close {
			t.Errorf("%q, %v; the connection is to be closed: %v", body, err, resp.Close)
		}
	})
}
