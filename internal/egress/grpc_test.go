//go:build full

package egress

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// textCodec lets gRPC carry strings, with no generated code.
type textCodec struct{}

func (textCodec) Name() string                  { return "text" }
func (textCodec) Marshal(v any) ([]byte, error) { return []byte(v.(string)), nil }
func (textCodec) Unmarshal(data []byte, v any) error {
	*v.(*string) = string(data)
	return nil
}

func TestGRPC(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		cert := n.CA.Certificate("a.test")
		server := grpc.NewServer(grpc.Creds(credentials.NewServerTLSFromCert(&cert)), grpc.ForceServerCodec(textCodec{}),
			grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
				got := strings.Join(metadata.ValueFromIncomingContext(stream.Context(), "authorization"), "")
				for message := ""; stream.RecvMsg(&message) == nil && message != "fail"; {
					_ = stream.SendMsg(strings.ReplaceAll(message, "$", got))
				}
				return status.Error(codes.NotFound, fmt.Sprint(got == token, " ", got))
			}))
		defer server.Stop()
		ln := n.Listen("a.test:443")
		go func() { _ = server.Serve(ln) }()

		r := start(t, "secret a.test")
		for address, security := range map[string]credentials.TransportCredentials{
			"a.test:443": credentials.NewTLS(&tls.Config{RootCAs: r.roots}), "a.test:80": insecure.NewCredentials(),
		} {
			client, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(security), grpc.WithDefaultCallOptions(grpc.ForceCodec(textCodec{})),
				grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) { return r.dialContext(ctx, "tcp", address) }))
			testbed.Must(t, err)
			defer client.Close()
			ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", r.placeholder)
			wantStatus := func(err error) {
				t.Helper()
				if s := status.Convert(err); s.Code() != codes.NotFound || s.Message() != "true "+r.placeholder {
					t.Errorf("at %s: %v", address, err)
				}
			}
			var got string
			wantStatus(client.Invoke(ctx, "/s/m", "fail", &got))
			for _, options := range [][]grpc.CallOption{nil, {grpc.UseCompressor(gzip.Name)}} {
				stream, err := client.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/s/m", options...)
				testbed.Must(t, err)
				for _, message := range []string{"ends in ghp_abc", "", "<$>"} {
					testbed.Must(t, stream.SendMsg(message))
					if err := stream.RecvMsg(&got); err != nil || got != strings.ReplaceAll(message, "$", r.placeholder) {
						t.Fatalf("%q came back as %q: %v", message, got, err)
					}
				}
				testbed.Must(t, stream.CloseSend())
				wantStatus(stream.RecvMsg(&got))
			}
		}
	})
}
