package bench

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// curlTimes returns the same run of curl, confined and direct. Each reports
// the median time of its transfers, as curl measures it, so no start counts.
func curlTimes(b *testing.B, user *testbed.User, grants []string, script string) (confined, direct subject) {
	argv := []string{"sh", "-c", testbed.Tool(b, "curl") + ` -sSf -o /dev/null -w '%{time_total}\n' ` + script}
	measure := func(cmd *exec.Cmd) time.Duration {
		cmd.Env = user.Env
		var times []time.Duration
		for word := range strings.FieldsSeq(testbed.Finish(b, cmd).Want(b, 0).Stdout) {
			took, err := time.ParseDuration(word + "s")
			testbed.Must(b, err)
			times = append(times, took)
		}
		slices.Sort(times)
		return times[len(times)/2]
	}
	confined = func() time.Duration {
		return measure(user.Command(slices.Concat([]string{"exec"}, grants, []string{"--"}, argv)...))
	}
	return confined, func() time.Duration { return measure(exec.Command(argv[0], argv[1:]...)) }
}

func localhost(server *httptest.Server) string {
	return fmt.Sprint("localhost:", server.Listener.Addr().(*net.TCPAddr).Port)
}

// BenchmarkTunnel reports throughput as a share of direct loopback's, and time as a multiple of tinyproxy's.
func BenchmarkTunnel(b *testing.B) {
	const size = 1 << 30
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		block := make([]byte, 256<<10)
		if r.Method == http.MethodPut {
			_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, r.Body, block)
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(size))
		for range size / len(block) {
			_, _ = w.Write(block)
		}
	}))
	defer server.Close()
	host, user := localhost(server), testbed.NewUser(b)
	upload := testbed.WriteFile(b, filepath.Join(user.Dir, "upload"), "")
	testbed.Must(b, os.Truncate(upload, size))
	for name, script := range map[string]string{"download": host, "upload": "-T " + upload + " " + host} {
		b.Run(name, func(b *testing.B) {
			confined, direct := curlTimes(b, user, []string{"--allow", host, "--read", user.Dir}, script)
			_, proxied := curlTimes(b, user, nil, "--noproxy '' --proxytunnel --proxy "+tinyproxy(b)+" "+script)
			took := medians(5, confined, direct, proxied)
			reportRatio(b, "tinyproxy", took[0], took[2])
			b.ReportMetric(float64(took[1])/float64(took[0]), "x-direct-throughput")
			b.ReportMetric((size>>20)/took[0].Seconds(), "MiB/s")
			b.ReportMetric((size>>20)/took[1].Seconds(), "MiB/s-direct")
		})
	}
}

// BenchmarkBrokeredRequest reports what brokering adds to a small request on a kept-alive TLS connection.
func BenchmarkBrokeredRequest(b *testing.B) {
	const token = "ghp_0123456789abcdefghijklmnopqrstuvwxyz"
	body, ca := strings.Repeat(`{"id":1,"name":"x"}`, 100), testbed.NewCA(b)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, body)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Certificate("localhost")}}
	server.StartTLS()
	defer server.Close()
	host, user := localhost(server), testbed.NewUser(b)
	user.Env = append(user.Env, "TOKEN="+token, "SSL_CERT_FILE="+ca.File, "CURL_CA_BUNDLE="+ca.File)
	confined, direct := curlTimes(b, user, []string{"--secret", "TOKEN@" + host}, `--http1.1 -H "Authorization: Bearer $TOKEN" "https://`+host+`/[1-500]"`)
	took := medians(7, confined, direct)
	reportRatio(b, "direct", took[0], took[1])
	b.ReportMetric(float64((took[0] - took[1]).Microseconds()), "µs-added")
}
