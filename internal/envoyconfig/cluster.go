package envoyconfig

import (
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	overridehostv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/load_balancing_policies/override_host/v3"
	roundrobinv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/load_balancing_policies/round_robin/v3"
	httpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"hapax.dev/hapax/internal/wire"
)

const (
	connectTimeout = 2 * time.Second
	// Envoy's circuit breakers stop at 1,024 by default. The proxy has limits of its own, with a clearer answer.
	concurrencyLimit = 100_000
)

// ProxyCluster is the cluster of proxy replicas, lacking only its endpoints and transport. A stream that names a
// replica goes to that one, so that a detached run is owned by one process from start to end.
func ProxyCluster(name string) *clusterv3.Cluster {
	balancer := func(name string, config proto.Message) *clusterv3.LoadBalancingPolicy {
		return &clusterv3.LoadBalancingPolicy{Policies: []*clusterv3.LoadBalancingPolicy_Policy{{
			TypedExtensionConfig: extension("envoy.load_balancing_policies."+name, config),
		}}}
	}
	cluster := newCluster(name, http2())
	cluster.LoadBalancingPolicy = balancer("override_host", &overridehostv3.OverrideHost{
		OverrideHostSources: []*overridehostv3.OverrideHost_OverrideHostSource{{Header: wire.Replica}},
		FallbackPolicy:      balancer("round_robin", &roundrobinv3.RoundRobin{}),
	})
	return cluster
}

func newCluster(name string, protocol *httpv3.HttpProtocolOptions) *clusterv3.Cluster {
	limit := wrapperspb.UInt32(concurrencyLimit)
	return &clusterv3.Cluster{
		Name:           name,
		ConnectTimeout: durationpb.New(connectTimeout),
		CircuitBreakers: &clusterv3.CircuitBreakers{Thresholds: []*clusterv3.CircuitBreakers_Thresholds{
			{MaxConnections: limit, MaxPendingRequests: limit, MaxRequests: limit},
		}},
		TypedExtensionProtocolOptions: map[string]*anypb.Any{string(proto.MessageName(protocol)): pack(protocol)},
	}
}

func withEndpoints(cluster *clusterv3.Cluster, addresses ...*corev3.Address) *clusterv3.Cluster {
	var endpoints []*endpointv3.LbEndpoint
	for _, address := range addresses {
		endpoints = append(endpoints, &endpointv3.LbEndpoint{
			HostIdentifier: &endpointv3.LbEndpoint_Endpoint{Endpoint: &endpointv3.Endpoint{Address: address}},
		})
	}
	cluster.LoadAssignment = &endpointv3.ClusterLoadAssignment{
		ClusterName: cluster.GetName(),
		Endpoints:   []*endpointv3.LocalityLbEndpoints{{LbEndpoints: endpoints}},
	}
	return cluster
}

func http1() *httpv3.HttpProtocolOptions {
	return explicitProtocol(&httpv3.HttpProtocolOptions_ExplicitHttpConfig{
		ProtocolConfig: &httpv3.HttpProtocolOptions_ExplicitHttpConfig_HttpProtocolOptions{HttpProtocolOptions: &corev3.Http1ProtocolOptions{}},
	})
}

func http2() *httpv3.HttpProtocolOptions {
	return explicitProtocol(&httpv3.HttpProtocolOptions_ExplicitHttpConfig{
		ProtocolConfig: &httpv3.HttpProtocolOptions_ExplicitHttpConfig_Http2ProtocolOptions{Http2ProtocolOptions: &corev3.Http2ProtocolOptions{}},
	})
}

func explicitProtocol(config *httpv3.HttpProtocolOptions_ExplicitHttpConfig) *httpv3.HttpProtocolOptions {
	return &httpv3.HttpProtocolOptions{
		UpstreamProtocolOptions: &httpv3.HttpProtocolOptions_ExplicitHttpConfig_{ExplicitHttpConfig: config},
	}
}
