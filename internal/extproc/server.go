// Package extproc turns Envoy's ext_proc streams into calls of the engine.
package extproc

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"hapax.dev/hapax/internal/engine"
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/wire"
)

// Server is the ext_proc service.
type Server struct {
	extprocv3.UnimplementedExternalProcessorServer

	engine    *engine.Engine
	registry  *policy.Registry
	advertise string
	handoffs  handoffs
	warnings  rate.Sometimes
}

// NewServer serves the registry's targets. Advertise is this replica's ip:port as Envoy knows it; if it is empty, the
// address at which each connection arrived is used.
func NewServer(engine *engine.Engine, registry *policy.Registry, advertise string) *Server {
	return &Server{engine: engine, registry: registry, advertise: advertise, warnings: rate.Sometimes{Interval: 10 * time.Second}}
}

// StopDetaching makes new runs Inline, and returns when no detached run needs another stream to this replica.
func (s *Server) StopDetaching() { s.handoffs.close() }

// Process serves one request's stream.
//
// When it returns nil Envoy carries on with the request, even if the filter fails closed. So it does that only when a
// step says errFinished, and a step that meets anything unforeseen returns an error.
func (s *Server) Process(conn extprocv3.ExternalProcessor_ProcessServer) error {
	stream := &stream{conn: conn}
	stream.next = func(first *request) error { return s.open(stream, first) }
	defer stream.close()

	for {
		message, err := conn.Recv()
		if err != nil {
			return errStreamEnded
		}
		if err := stream.handle(message); errors.Is(err, errFinished) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// open hands a stream to its role.
func (s *Server) open(stream *stream, first *request) error {
	stream.modes = first.GetProtocolConfig()
	if first.GetResponseHeaders() != nil {
		stream.requestEnded = true // An earlier filter answered, and we never saw the request.
		return stream.leaveAt(first)
	}
	if first.GetRequestHeaders() == nil {
		return errOutOfOrder
	}

	role, target, err := s.Authorize(stream.conn.Context())
	if err != nil {
		return err
	}
	switch role {
	case wire.RoleFront, "":
		// A gateway's stream has no metadata, and none of our filters follow it.
		return (&front{stream: stream, server: s, detachable: role != ""}).begin(target.Router, first)
	case wire.RoleRecord:
		return s.recordCopy(stream, first)
	case wire.RoleDeliver:
		return s.deliver(stream, first)
	default:
		return errOutOfOrder
	}
}

// Authorize finds a stream's role and target, and checks its token. Without that, any pod could read and forge records.
// Envoy Gateway can send no metadata: its token is the name of the Service that it calls.
func (s *Server) Authorize(ctx context.Context) (role string, _ policy.Target, _ error) {
	role, id, token := wire.ReadGreeting(streamMetadata(ctx, wire.Greeting))
	if id == "" {
		token, _, _ = strings.Cut(streamMetadata(ctx, ":authority"), ".")
		id = wire.GatewayTarget(token)
	}
	target, found := s.registry.Lookup(id)
	switch {
	case !found:
		return "", policy.Target{}, s.refuse(ctx, "unknown-target")
	case !target.Admits(token):
		return "", policy.Target{}, s.refuse(ctx, "wrong-token")
	}
	return role, target, nil
}

func (s *Server) refuse(ctx context.Context, reason string) error {
	s.engine.Metrics.StreamsRefused.WithLabelValues(reason).Inc()
	s.warnings.Do(func() {
		from, _ := peer.FromContext(ctx)
		s.engine.Logger.WarnContext(ctx, "refusing streams", slog.String("reason", reason), slog.String("peer", from.Addr.String()))
	})
	return status.Error(codes.PermissionDenied, "hapax refuses this stream")
}

// replica is where Envoy must send the other streams of a detached run. It is empty on a Unix socket, which has one replica.
func (s *Server) replica(ctx context.Context) string {
	if connection, _ := peer.FromContext(ctx); s.advertise == "" && connection.LocalAddr.Network() == "tcp" {
		return connection.LocalAddr.String()
	}
	return s.advertise
}

func streamMetadata(ctx context.Context, name string) string {
	if values := metadata.ValueFromIncomingContext(ctx, name); len(values) == 1 {
		return values[0]
	}
	return ""
}
