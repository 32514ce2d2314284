package proxy

import (
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"sync/atomic"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	extensionv3 "github.com/envoyproxy/go-control-plane/envoy/service/extension/v3"
	"google.golang.org/protobuf/types/known/anypb"
)

// filterFeed serves the front filter by ECDS, so that an Envoy outside a cluster follows the policy file too.
type filterFeed struct {
	extensionv3.UnimplementedExtensionConfigDiscoveryServiceServer

	replica *replica
	latest  atomic.Pointer[edition]
}

type edition struct {
	filter     *corev3.TypedExtensionConfig
	superseded chan struct{}
}

func newFilterFeed(replica *replica) *filterFeed { return &filterFeed{replica: replica} }

func (f *filterFeed) publish(filter *corev3.TypedExtensionConfig) {
	if previous := f.latest.Swap(&edition{filter: filter, superseded: make(chan struct{})}); previous != nil {
		close(previous.superseded)
	}
}

// StreamExtensionConfigs sends each edition of the one resource that there is.
func (f *filterFeed) StreamExtensionConfigs(stream extensionv3.ExtensionConfigDiscoveryService_StreamExtensionConfigsServer) error {
	ctx := stream.Context()
	if _, _, err := f.replica.processor.Authorize(ctx); err != nil {
		return err
	}
	if _, err := stream.Recv(); err != nil {
		return err
	}
	go f.logRejections(stream)

	for {
		current := f.latest.Load()
		resource, err := anypb.New(current.filter)
		if err != nil {
			return err
		}
		digest := sha256.Sum256(resource.GetValue())
		version := hex.EncodeToString(digest[:8])
		if err := stream.Send(&discoveryv3.DiscoveryResponse{
			TypeUrl: resource.GetTypeUrl(), VersionInfo: version, Nonce: version, Resources: []*anypb.Any{resource},
		}); err != nil {
			return err
		}
		select {
		case <-current.superseded:
		case <-f.replica.closing:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

func (f *filterFeed) logRejections(stream extensionv3.ExtensionConfigDiscoveryService_StreamExtensionConfigsServer) {
	for {
		reply, err := stream.Recv()
		if err != nil {
			return
		}
		if rejection := reply.GetErrorDetail(); rejection != nil {
			f.replica.metrics.ReloadFailures.Inc()
			f.replica.Logger.Error("Envoy refused the policy's routes and keeps its earlier ones, so new routes are NOT protected",
				slog.String("reason", rejection.GetMessage()))
		}
	}
}
