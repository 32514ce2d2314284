// Package envoyconfig builds Envoy's configuration from typed protos. It is the one source for every data plane.
package envoyconfig

import (
	"fmt"
	"time"

	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/wire"
)

// BufferLimit must be the request_body_buffer_limit of every route behind the filters. Under a lower limit Envoy
// stalls on a body that a policy admits.
const BufferLimit = policy.MaxBodySize + 64<<10

// How long Envoy waits for each of the proxy's replies. The proxy asks for more when it waits for a run.
const (
	closedReplyTimeout  = 15 * time.Second
	openReplyTimeout    = 5 * time.Second
	longestReplyTimeout = policy.MaxTimeout + policy.MaxWait
)

// Plane is one place in one Envoy where requests are protected.
type Plane struct {
	// Name is unique within the Envoy, and starts the name of everything built here.
	Name string
	// TargetID and Token have no %, which Envoy reads as a format string on some streams and as text on others.
	TargetID string
	Token    string
	// ProxyCluster is the cluster of proxy replicas, as made by ProxyCluster.
	ProxyCluster string
	// ServiceRoutes lead a detached request to the service, as made by ServiceRoute.
	ServiceRoutes []*routev3.Route
	// OriginalDestination is for a service cluster that dials the address which the caller dialled, as a sidecar's does.
	OriginalDestination bool
}

// Filters returns the HTTP filters, which stand in this order right before the router. Their names and types do not
// depend on the routes, so that a policy edit can reach Envoy by ECDS and drain nothing.
func (p Plane) Filters(routes []*policy.Route) []*corev3.TypedExtensionConfig {
	return []*corev3.TypedExtensionConfig{
		extension(p.Name+".front", p.front(routes)),
		extension(p.Name+".detach", onStep(p.detach(), "")),
		extension(p.Name+".deliver", onStep(p.deliver(), wire.StepDetachGRPC)),
	}
}

// processor is what all our ext_proc filters share. Bodies are off until the proxy asks for one.
func (p Plane) processor(role string, metadata ...*corev3.HeaderValue) *extprocv3.ExternalProcessor {
	return &extprocv3.ExternalProcessor{
		GrpcService:       p.proxyService(role, metadata...),
		StatusOnError:     &typev3.HttpStatus{Code: typev3.StatusCode_ServiceUnavailable},
		MessageTimeout:    durationpb.New(closedReplyTimeout),
		MaxMessageTimeout: durationpb.New(longestReplyTimeout),
		AllowModeOverride: true,
		ProcessingMode: &extprocv3.ProcessingMode{
			RequestHeaderMode:   extprocv3.ProcessingMode_SEND,
			RequestTrailerMode:  extprocv3.ProcessingMode_SEND,
			ResponseHeaderMode:  extprocv3.ProcessingMode_SEND,
			ResponseTrailerMode: extprocv3.ProcessingMode_SEND,
		},
		ResponseAttributes: []string{wire.AttributeDetails, wire.AttributeAttempts},
		// The proxy removes the headers by which a caller asks for retries.
		MutationRules: &mutationv3.HeaderMutationRules{AllowEnvoy: wrapperspb.Bool(true)},
	}
}

func (p Plane) proxyService(role string, metadata ...*corev3.HeaderValue) *corev3.GrpcService {
	return &corev3.GrpcService{
		TargetSpecifier: &corev3.GrpcService_EnvoyGrpc_{EnvoyGrpc: &corev3.GrpcService_EnvoyGrpc{
			ClusterName: p.ProxyCluster, Authority: "hapax", SkipEnvoyHeaders: true,
		}},
		InitialMetadata: append(metadata, &corev3.HeaderValue{Key: wire.Greeting, Value: wire.Greet(role, p.TargetID, p.Token)}),
	}
}

// decider is the front filter for one kind of request.
func (p Plane) decider(needs callerNeeds, failOpen, grpc bool) *extprocv3.ExternalProcessor {
	filter := p.processor(wire.RoleFront)
	filter.MetadataOptions = &extprocv3.MetadataOptions{
		ReceivingNamespaces: &extprocv3.MetadataOptions_MetadataNamespaces{Untyped: []string{wire.Namespace}},
	}
	if needs.claims {
		filter.MetadataOptions.ForwardingNamespaces = &extprocv3.MetadataOptions_MetadataNamespaces{Untyped: []string{wire.JWTNamespace}}
	}
	if needs.peer {
		filter.RequestAttributes = []string{wire.AttributePeer}
	}
	if failOpen {
		filter.FailureModeAllow = true
		filter.MessageTimeout = durationpb.New(openReplyTimeout)
	}
	if grpc {
		// Only this mode lets the proxy answer with a message and trailers.
		filter.AllowModeOverride = false
		filter.ProcessingMode.RequestBodyMode = extprocv3.ProcessingMode_FULL_DUPLEX_STREAMED
		filter.ProcessingMode.ResponseBodyMode = extprocv3.ProcessingMode_STREAMED
	}
	return filter
}

func extension(name string, config proto.Message) *corev3.TypedExtensionConfig {
	return &corev3.TypedExtensionConfig{Name: name, TypedConfig: pack(config)}
}

func httpFilter(name string, config proto.Message) *hcmv3.HttpFilter {
	return &hcmv3.HttpFilter{Name: name, ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: pack(config)}}
}

// pack is deterministic, so that equal configurations compare equal. It can only fail on text that is not UTF-8,
// which the schema and the flags rule out.
func pack(message proto.Message) *anypb.Any {
	packed := &anypb.Any{}
	if err := anypb.MarshalFrom(packed, message, proto.MarshalOptions{Deterministic: true}); err != nil {
		panic(fmt.Sprintf("packing %T: %v", message, err))
	}
	return packed
}
