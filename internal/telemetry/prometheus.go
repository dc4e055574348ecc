package telemetry

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	gometrics "runtime/metrics"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/text"
)

const maxScrapers = 32

// ServeMetrics answers GET /metrics, in Prometheus's text format, until l is closed.
func (t *Telemetry) ServeMetrics(l net.Listener) {
	loopback := l.Addr().(*net.TCPAddr).IP.IsLoopback()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		// A web page can point its own name at loopback.
		if target, err := rule.ParseTarget(r.Host, 80); loopback && (err != nil || !target.Host.Loopback()) {
			http.Error(w, "ask for localhost", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		out := bufio.NewWriter(w)
		for _, in := range t.snapshot().all() {
			in.expose(out)
		}
		exposeRuntime(out)
		_ = out.Flush() // the scraper has gone
	})
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0)}
	if err := server.Serve(netutil.LimitListener(l, maxScrapers)); !errors.Is(err, net.ErrClosed) {
		t.notify("metrics are no longer served: " + err.Error())
	}
}

// exposeRuntime uses the names that Prometheus's own Go client gives these.
func exposeRuntime(w io.Writer) {
	samples := []gometrics.Sample{{Name: "/sched/goroutines:goroutines"}, {Name: "/gc/heap/live:bytes"}}
	gometrics.Read(samples)
	for i, name := range []string{"go_goroutines", "go_gc_heap_live_bytes"} {
		fmt.Fprintf(w, "# TYPE %s gauge\n%[1]s %d\n", name, samples[i].Value.Uint64())
	}
}

func (in instrument) expose(w io.Writer) {
	name := strings.ReplaceAll(in.name, ".", "_") + [...]string{counter: "_total", histogram: "_seconds"}[in.kind]
	fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, in.help, [...]string{"counter", "gauge", "histogram"}[in.kind])
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for _, l := range slices.SortedFunc(maps.Keys(in.series), func(a, b labels) int { return slices.Compare(a[:], b[:]) }) {
		var pairs []string
		for _, a := range in.attributes(l) {
			pairs = append(pairs, fmt.Sprintf(`%s="%s"`, strings.ReplaceAll(a.Key, ".", "_"), escape.Replace(text.Line(fmt.Sprint(a.Value)))))
		}
		p, set := in.series[l], strings.Join(pairs, ",")
		if in.kind != histogram {
			fmt.Fprintf(w, "%s{%s} %d\n", name, set, p.count)
			continue
		}
		var below uint64
		for i, bound := range bounds {
			below += uint64(p.buckets[i])
			fmt.Fprintf(w, "%s_bucket{%s,le=\"%v\"} %d\n", name, set, bound, below)
		}
		fmt.Fprintf(w, "%s_bucket{%s,le=\"+Inf\"} %d\n%[1]s_count{%[2]s} %[3]d\n%[1]s_sum{%[2]s} %[4]v\n", name, set, p.count, p.sum)
	}
}
