package otlp

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// late lets each request run into its time-out, until the one that it is to answer.
type late struct{ tries, answers int }

func (l *late) RoundTrip(r *http.Request) (*http.Response, error) {
	if l.tries++; l.tries == l.answers {
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	}
	start := time.Now()
	<-r.Context().Done()
	return nil, fmt.Errorf("try %d was given up after %v", l.tries, time.Since(start))
}

func TestTriesOfABatchAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, err := Environment(func(name string) string {
			return map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://localhost"}[name]
		}).Exporter(Traces)
		testbed.Must(t, err)
		testbed.Limit(t, 4, "try 4 was given up after 10s", func(n int) error {
			e.client.Transport = &late{answers: n}
			return e.Export(t.Context(), nil)
		})
	})
}
