package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// askModern sends a request that stands alone.
func (c *conn) askModern(ctx context.Context, m *wire.Message) (*wire.Message, error) {
	response, err := c.postModern(ctx, m)
	if refusal, ok := errors.AsType[*statusError](err); ok && m.Method == "tools/call" && refusal.body != nil && refusal.body.ErrorCode() == wire.CodeHeaderMismatch {
		// The call has not run. Its tool mirrors arguments that this connection has not seen listed.
		c.tools.Refresh(m, func(list *wire.Message) *wire.Message {
			page, _ := c.postModern(ctx, list)
			return page
		})
		return c.postModern(ctx, m)
	}
	if err == nil && m.Method == "tools/list" {
		response = c.dropInvalidTools(response)
	}
	return response, err
}

func (c *conn) postModern(ctx context.Context, m *wire.Message) (*wire.Message, error) {
	h := postHeader()
	if version := m.Meta(wire.MetaVersion).Text(); version != "" {
		params, _ := c.tools.Params(m)
		header.Set(h, m, params)
		h.Set(header.Version, version)
	}
	resp, err := c.do(ctx, http.MethodPost, c.site.URL, h, m.Bytes()) //nolint:bodyclose // response closes it
	if err != nil {
		return nil, err
	}
	return c.response(ctx, nil, m.ID, resp)
}

// dropInvalidTools leaves out tools whose headers can't be made, as the specification demands.
func (c *conn) dropInvalidTools(list *wire.Message) *wire.Message {
	invalid := c.tools.Learn(list)
	if len(invalid) == 0 {
		return list
	}
	var kept []wire.Value
	for tool := range list.Get("result", "tools").Items() {
		name := tool.Get("name").Text()
		if invalid[name] == nil {
			kept = append(kept, tool)
		} else {
			c.host.Notify(fmt.Sprintf("%s: left out the tool %.100q: %.300v", c.manifest.Name, name, invalid[name]))
		}
	}
	return list.With(wire.Array(kept...), "result", "tools")
}
