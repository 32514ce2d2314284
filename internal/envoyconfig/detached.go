package envoyconfig

import (
	_ "embed"
	"fmt"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	filterstatev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/common/set_filter_state/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	luav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/lua/v3"
	routerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	setfilterstatev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/set_filter_state/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"hapax.dev/hapax/internal/wire"
)

//go:embed detach.lua
var detachScript string

// The outer listener has applied the real limits on headers. These only have to be no lower.
const (
	innerHeaderKiB   = 8192
	innerHeaderCount = 10000
)

func (p Plane) listenerName() string { return p.Name + ".detached" }
func (p Plane) http1Cluster() string { return p.Name + ".detached.http1" }
func (p Plane) http2Cluster() string { return p.Name + ".detached.http2" }

func (p Plane) detach() *luav3.Lua {
	// Names are ASCII, for which Go's quoting is also Lua's.
	settings := fmt.Sprintf("local HTTP1_CLUSTER = %+q\nlocal HTTP2_CLUSTER = %+q\nlocal NEEDS_DESTINATION = %t\n\n",
		p.http1Cluster(), p.http2Cluster(), p.OriginalDestination)
	return &luav3.Lua{DefaultSourceCode: inline(settings + detachScript)}
}

// follower is a filter whose stream must reach the replica that owns the run.
func (p Plane) follower(role string) *extprocv3.ExternalProcessor {
	return p.processor(role, &corev3.HeaderValue{Key: wire.Replica, Value: "%REQ(" + wire.Replica + ")%"})
}

func (p Plane) deliver() *extprocv3.ExternalProcessor {
	filter := p.follower(wire.RoleDeliver)
	filter.AllowModeOverride = false
	filter.ResponseAttributes = nil
	filter.ProcessingMode = &extprocv3.ProcessingMode{
		RequestBodyMode:    extprocv3.ProcessingMode_FULL_DUPLEX_STREAMED,
		RequestTrailerMode: extprocv3.ProcessingMode_SEND,
		ResponseHeaderMode: extprocv3.ProcessingMode_SKIP,
	}
	return filter
}

// Listener is the internal listener on which detached requests run. It changes nothing that the outer one decided.
func (p Plane) Listener() *listenerv3.Listener {
	var filters []*hcmv3.HttpFilter
	if p.OriginalDestination {
		filters = append(filters, restoreDestination())
	}
	filters = append(filters, httpFilter("hapax.record", p.follower(wire.RoleRecord)), routerFilter())

	routes := routeConfig(p.listenerName(), p.ServiceRoutes)
	routes.RouteConfig.RequestHeadersToRemove = []string{wire.Ticket, wire.Replica, wire.Destination, "x-envoy-expected-rq-timeout-ms"}
	return &listenerv3.Listener{
		Name:                          p.listenerName(),
		ListenerSpecifier:             &listenerv3.Listener_InternalListener{InternalListener: &listenerv3.Listener_InternalListenerConfig{}},
		PerConnectionBufferLimitBytes: wrapperspb.UInt32(BufferLimit),
		FilterChains: filterChain(&hcmv3.HttpConnectionManager{
			StatPrefix:                 p.listenerName(),
			RouteSpecifier:             routes,
			HttpFilters:                filters,
			ForwardClientCertDetails:   hcmv3.HttpConnectionManager_ALWAYS_FORWARD_ONLY,
			GenerateRequestId:          wrapperspb.Bool(false),
			PreserveExternalRequestId:  true,
			ServerHeaderTransformation: hcmv3.HttpConnectionManager_PASS_THROUGH,
			StreamIdleTimeout:          durationpb.New(0),
			MaxRequestHeadersKb:        wrapperspb.UInt32(innerHeaderKiB),
			CommonHttpProtocolOptions: &corev3.HttpProtocolOptions{
				IdleTimeout:     durationpb.New(0),
				MaxHeadersCount: wrapperspb.UInt32(innerHeaderCount),
			},
		}),
	}
}

// Clusters lead to Listener: one for each protocol, so that the service is spoken to as it would have been.
func (p Plane) Clusters() []*clusterv3.Cluster {
	address := &corev3.Address{Address: &corev3.Address_EnvoyInternalAddress{EnvoyInternalAddress: &corev3.EnvoyInternalAddress{
		AddressNameSpecifier: &corev3.EnvoyInternalAddress_ServerListenerName{ServerListenerName: p.listenerName()},
	}}}
	return []*clusterv3.Cluster{
		withEndpoints(newCluster(p.http1Cluster(), http1()), address),
		withEndpoints(newCluster(p.http2Cluster(), http2()), address),
	}
}

// ServiceRoute sends every request to cluster, once, with no time limit but the policy's.
func ServiceRoute(cluster string) *routev3.Route {
	return &routev3.Route{
		Match: &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_Prefix{Prefix: "/"}},
		Action: &routev3.Route_Route{Route: &routev3.RouteAction{
			ClusterSpecifier: &routev3.RouteAction_Cluster{Cluster: cluster},
			Timeout:          durationpb.New(0),
		}},
		RequestBodyBufferLimit: wrapperspb.UInt64(BufferLimit),
	}
}

func restoreDestination() *hcmv3.HttpFilter {
	return httpFilter("hapax.destination", &setfilterstatev3.Config{OnRequestHeaders: []*filterstatev3.FilterStateValue{{
		Key: &filterstatev3.FilterStateValue_ObjectKey{ObjectKey: "envoy.network.transport_socket.original_dst_address"},
		Value: &filterstatev3.FilterStateValue_FormatString{FormatString: &corev3.SubstitutionFormatString{
			Format: &corev3.SubstitutionFormatString_TextFormatSource{TextFormatSource: inline("%REQ(" + wire.Destination + ")%")},
		}},
	}}})
}

func routerFilter() *hcmv3.HttpFilter {
	return httpFilter("envoy.filters.http.router", &routerv3.Router{})
}

func routeConfig(name string, routes []*routev3.Route) *hcmv3.HttpConnectionManager_RouteConfig {
	return &hcmv3.HttpConnectionManager_RouteConfig{RouteConfig: &routev3.RouteConfiguration{
		// A sidecar gets its clusters and its listeners in no fixed order.
		ValidateClusters: wrapperspb.Bool(false),
		VirtualHosts:     []*routev3.VirtualHost{{Name: name, Domains: []string{"*"}, Routes: routes}},
	}}
}

func filterChain(manager *hcmv3.HttpConnectionManager) []*listenerv3.FilterChain {
	return []*listenerv3.FilterChain{{Filters: []*listenerv3.Filter{{
		Name:       "envoy.filters.network.http_connection_manager",
		ConfigType: &listenerv3.Filter_TypedConfig{TypedConfig: pack(manager)},
	}}}}
}

func inline(text string) *corev3.DataSource {
	return &corev3.DataSource{Specifier: &corev3.DataSource_InlineString{InlineString: text}}
}
