package attach

import (
	"cmp"
	"context"
	"net"
	"strconv"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
)

func (p *process) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	stream, err := p.session.Open()
	if err != nil {
		return nil, backend.ErrNotListening
	}
	abandon := context.AfterFunc(ctx, func() { _ = stream.Reset() })
	var answer channel.Frame
	if stream.Send(channel.New(channel.Dial, strconv.Itoa(int(port)))) == nil {
		answer, _ = channel.Read(stream, maxConnectFrame)
	}
	if !abandon() || answer.Kind != channel.Dialled {
		_ = stream.Reset()
		return nil, cmp.Or(ctx.Err(), backend.ErrNotListening)
	}
	return stream, nil
}
