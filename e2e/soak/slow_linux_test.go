package soak

import (
	"fmt"
	"io"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAClientThatReadsNothingHoldsUpNoOther(t *testing.T) {
	for _, era := range []string{"legacy", "modern"} {
		t.Run(era, func(t *testing.T) {
			e := testbed.NewUser(t).ServeHTTP("run", "--http", "0", "--no-auth", "--", testbed.Unruly(t), era)
			slow, other := testbed.NewCaller(t, e.URL, "", false), testbed.NewCaller(t, e.URL, "", false)
			const size = 12 << 20 // more than the kernel buffers
			var unread []func() int64
			for id := range 2 {
				response, err := slow.Start(id, "large", fmt.Sprintf(`{"text":"slow","count":%d}`, size)) //nolint:bodyclose // it is, at the test's end
				testbed.Must(t, err)
				defer response.Body.Close()
				unread = append(unread, func() int64 { n, _ := io.Copy(io.Discard, response.Body); return n })
			}
			for id := range 20 {
				if a, err := other.Call(id, "echo", `{"text":"quick"}`); a.Text() != "quick" {
					t.Fatalf("%+v, %v", a, err)
				}
			}
			// Had the others waited until the slow one was given up, its answers would be cut.
			for _, read := range unread {
				if n := read(); n < size {
					t.Errorf("the slow client got only %d bytes", n)
				}
			}
		})
	}
}
