package stdioguest

import (
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/channel/mux"
	"github.com/bulkhead/bulkhead/internal/splice"
)

const maxDialFrame = 128

// acceptDials leads each stream that the gateway opens to the port that it names.
func (g *guest) acceptDials() {
	for {
		stream, err := g.Accept()
		if err != nil {
			return
		}
		go dial(stream)
	}
}

func dial(stream *mux.Stream) {
	defer stream.Close()
	frame, err := channel.Read(stream, maxDialFrame)
	if err != nil || frame.Kind != channel.Dial {
		return
	}
	conn, err := channel.DialOwn(frame.Int(0))
	if err != nil {
		return
	}
	defer conn.Close()
	if stream.Send(channel.New(channel.Dialled)) == nil {
		splice.Join(stream, conn)
	}
}
