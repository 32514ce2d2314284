package envoyconfig

import (
	"slices"
	"time"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	internallistenerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/bootstrap/internal_listener/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	httpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/wire"
)

const (
	serviceCluster     = "service"
	grpcServiceCluster = "service.grpc"

	// A request sent just as the service closes an idle connection has an unknown outcome, so Envoy closes first.
	// Common servers wait 2 s or more.
	serviceIdleTimeout = time.Second
	// HealthInterval is how often a standalone Envoy checks on each of several replicas.
	HealthInterval = 500 * time.Millisecond
)

// StandalonePlane is the plane of an Envoy outside a cluster.
func StandalonePlane(token string) Plane {
	grpc := ServiceRoute(grpcServiceCluster)
	grpc.Match.Grpc = &routev3.RouteMatch_GrpcRouteMatchOptions{}
	return Plane{
		Name: "hapax", TargetID: "standalone", Token: token, ProxyCluster: "hapax.proxy",
		ServiceRoutes: []*routev3.Route{grpc, ServiceRoute(serviceCluster)},
	}
}

// Standalone is a whole Envoy in front of one service.
type Standalone struct {
	Listen   Address
	Upstream Upstream
	Proxies  []Address
	Token    string
	Routes   []*policy.Route
}

// Bootstrap returns the configuration to start Envoy with.
func (s Standalone) Bootstrap() *bootstrapv3.Bootstrap {
	plane := StandalonePlane(s.Token)
	return &bootstrapv3.Bootstrap{
		Node:                &corev3.Node{Id: "hapax", Cluster: "hapax"},
		BootstrapExtensions: []*corev3.TypedExtensionConfig{extension("envoy.bootstrap.internal_listener", &internallistenerv3.InternalListener{})},
		StaticResources: &bootstrapv3.Bootstrap_StaticResources{
			Listeners: []*listenerv3.Listener{s.listener(plane), plane.Listener()},
			Clusters:  slices.Concat(s.Upstream.clusters(), plane.Clusters(), []*clusterv3.Cluster{s.proxyCluster(plane)}),
		},
	}
}

func (s Standalone) listener(plane Plane) *listenerv3.Listener {
	var filters []*hcmv3.HttpFilter
	for _, filter := range plane.Filters(s.Routes) {
		filters = append(filters, &hcmv3.HttpFilter{Name: filter.GetName(), ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: filter.GetTypedConfig()}})
	}
	filters[0] = followProxy(plane, filters[0])

	return &listenerv3.Listener{
		Name:    "service",
		Address: s.Listen.proto(),
		// With port reuse, a second Envoy on the same address would silently take half of the traffic.
		EnableReusePort: wrapperspb.Bool(false),
		FilterChains: filterChain(&hcmv3.HttpConnectionManager{
			StatPrefix:                 "service",
			RouteSpecifier:             routeConfig("service", plane.ServiceRoutes),
			HttpFilters:                append(filters, routerFilter()),
			UpgradeConfigs:             []*hcmv3.HttpConnectionManager_UpgradeConfig{{UpgradeType: "websocket"}},
			ServerHeaderTransformation: hcmv3.HttpConnectionManager_PASS_THROUGH,
			StreamIdleTimeout:          durationpb.New(longestReplyTimeout + time.Minute),
		}),
	}
}

// followProxy makes Envoy take the front filter from the proxy, so that a route added to the policy file is protected
// at once. The rendered filter serves only while no proxy has answered.
func followProxy(plane Plane, filter *hcmv3.HttpFilter) *hcmv3.HttpFilter {
	return &hcmv3.HttpFilter{Name: filter.GetName(), ConfigType: &hcmv3.HttpFilter_ConfigDiscovery{ConfigDiscovery: &corev3.ExtensionConfigSource{
		TypeUrls:      []string{filter.GetTypedConfig().GetTypeUrl()},
		DefaultConfig: filter.GetTypedConfig(),
		ConfigSource: &corev3.ConfigSource{
			ResourceApiVersion:  corev3.ApiVersion_V3,
			InitialFetchTimeout: durationpb.New(connectTimeout),
			ConfigSourceSpecifier: &corev3.ConfigSource_ApiConfigSource{ApiConfigSource: &corev3.ApiConfigSource{
				ApiType:             corev3.ApiConfigSource_GRPC,
				TransportApiVersion: corev3.ApiVersion_V3,
				GrpcServices:        []*corev3.GrpcService{reconnectingQuickly(plane.proxyService(wire.RoleFront))},
			}},
		},
	}}}
}

// By default Envoy backs off for up to 30 s, during which it would miss an edit.
func reconnectingQuickly(service *corev3.GrpcService) *corev3.GrpcService {
	service.GetEnvoyGrpc().RetryPolicy = &corev3.RetryPolicy{RetryBackOff: &corev3.BackoffStrategy{
		BaseInterval: durationpb.New(100 * time.Millisecond), MaxInterval: durationpb.New(time.Second),
	}}
	return service
}

func (s Standalone) proxyCluster(plane Plane) *clusterv3.Cluster {
	cluster := ProxyCluster(plane.ProxyCluster)
	var addresses []*corev3.Address
	for _, proxy := range s.Proxies {
		addresses = append(addresses, proxy.proto())
	}
	byName := slices.ContainsFunc(s.Proxies, Address.NeedsDNS)
	if byName {
		cluster.ClusterDiscoveryType = &clusterv3.Cluster_Type{Type: clusterv3.Cluster_STRICT_DNS}
		cluster.DnsLookupFamily = clusterv3.Cluster_V4_PREFERRED
	}
	if byName || len(s.Proxies) > 1 {
		interval := durationpb.New(HealthInterval)
		cluster.HealthChecks = []*corev3.HealthCheck{{
			HealthChecker: &corev3.HealthCheck_GrpcHealthCheck_{GrpcHealthCheck: &corev3.HealthCheck_GrpcHealthCheck{}},
			Interval:      interval, NoTrafficInterval: interval, Timeout: durationpb.New(openReplyTimeout),
			HealthyThreshold: wrapperspb.UInt32(1), UnhealthyThreshold: wrapperspb.UInt32(1),
		}}
		// Envoy would otherwise use dead replicas too once half of them are down.
		cluster.CommonLbConfig = &clusterv3.Cluster_CommonLbConfig{HealthyPanicThreshold: &typev3.Percent{Value: 1}}
	}
	return withEndpoints(cluster, addresses...)
}

// clusters returns one cluster for gRPC, which needs HTTP/2, and one for everything else.
func (u Upstream) clusters() []*clusterv3.Cluster {
	protocol := http1()
	if u.Scheme == "h2c" {
		protocol = http2()
	}
	return []*clusterv3.Cluster{u.cluster(serviceCluster, protocol), u.cluster(grpcServiceCluster, http2(), "h2")}
}

func (u Upstream) cluster(name string, protocol *httpv3.HttpProtocolOptions, alpn ...string) *clusterv3.Cluster {
	protocol.CommonHttpProtocolOptions = &corev3.HttpProtocolOptions{IdleTimeout: durationpb.New(serviceIdleTimeout)}
	cluster := withEndpoints(newCluster(name, protocol), u.proto())
	subject, serverName := tlsv3.SubjectAltNameMatcher_IP_ADDRESS, ""
	if u.NeedsDNS() {
		subject, serverName = tlsv3.SubjectAltNameMatcher_DNS, u.Host
		cluster.ClusterDiscoveryType = &clusterv3.Cluster_Type{Type: clusterv3.Cluster_LOGICAL_DNS}
		cluster.DnsLookupFamily = clusterv3.Cluster_ALL
	}
	if u.Scheme != "https" {
		return cluster
	}
	cluster.TransportSocket = &corev3.TransportSocket{
		Name: "envoy.transport_sockets.tls",
		ConfigType: &corev3.TransportSocket_TypedConfig{TypedConfig: pack(&tlsv3.UpstreamTlsContext{
			Sni: serverName,
			CommonTlsContext: &tlsv3.CommonTlsContext{
				AlpnProtocols: alpn,
				ValidationContextType: &tlsv3.CommonTlsContext_ValidationContext{ValidationContext: &tlsv3.CertificateValidationContext{
					TrustedCa: &corev3.DataSource{Specifier: &corev3.DataSource_Filename{Filename: u.CAFile}},
					MatchTypedSubjectAltNames: []*tlsv3.SubjectAltNameMatcher{{
						SanType: subject, Matcher: &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Exact{Exact: u.Host}},
					}},
				}},
			},
		})},
	}
	return cluster
}
