package proxy

import (
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
)

const (
	// maxMessage is above the most that Envoy buffers, 16 MiB on HTTP/2, so that an over-long body gets its 413.
	maxMessage = 24 << 20

	// Fixed windows spare each request gRPC's bandwidth probes. The stream's one bounds what is read unasked.
	streamWindow     = 64 << 10
	connectionWindow = 16 << 20

	// A worker keeps the stack that it has grown. Streams beyond these get new goroutines.
	streamWorkers = 256
)

func newGRPCServer() *grpc.Server {
	return grpc.NewServer(
		grpc.MaxRecvMsgSize(maxMessage),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		// Runs on a connection whose Envoy vanished would otherwise keep their leases until their timeouts.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 30 * time.Second, Timeout: 20 * time.Second}),
		grpc.WaitForHandlers(true),
		grpc.NumStreamWorkers(streamWorkers),
	)
}
