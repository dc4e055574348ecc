package guest

import "github.com/bulkhead/bulkhead/internal/channel"

// dial answers a Dial frame with the connected socket, or with none.
func (g *guest) dial(frame channel.Frame) {
	answer := channel.New(channel.Dialled, frame.Field(1))
	conn, err := channel.DialOwn(frame.Int(0))
	if err != nil {
		_ = g.gateway.Send(answer)
		return
	}
	defer conn.Close()
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = g.gateway.Send(answer, int(fd)) })
	}
}
