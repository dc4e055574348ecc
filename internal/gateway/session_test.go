package gateway

import (
	"io"
	"testing"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// oneRequest is a stateless client.
type oneRequest struct{ request, response *wire.Message }

func (*oneRequest) Kind() transport.Kind { return transport.Stateless }

func (c *oneRequest) Receive() (m *wire.Message, err error) {
	if m, c.request = c.request, nil; m == nil {
		err = io.EOF
	}
	return m, err
}

func (c *oneRequest) Send(m *wire.Message, _ wire.ID) error {
	c.response = m
	return nil
}

// Else it would open a legacy view, which all stateless clients would then share.
func TestAStatelessRequestMustBeModern(t *testing.T) {
	for params, want := range map[string]int{`{}`: wire.CodeInvalidParams, `{"_meta":{"` + wire.MetaVersion + `":"2026-07-28"}}`: 0} {
		c := &oneRequest{request: wire.NewRequest("1", "ping", wire.Value(params))}
		if err := newSession(c, nil).run(t.Context(), exchange.Funcs{}, func() {}); err != nil || c.response.ErrorCode() != want {
			t.Errorf("%s: got %s (%v)", params, c.response.Bytes(), err)
		}
	}
}
