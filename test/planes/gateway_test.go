package planes_test

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/envoygateway"
	"hapax.dev/hapax/internal/testbed"
)

var gateway = mesh{
	target:       v1alpha1.TargetRef{Kind: v1alpha1.TargetHTTPRoute, Name: "payments"},
	surroundings: func(testbed.Site) string { return "{kind: HTTPRoute, metadata: {name: payments}}" },
	open:         func(site testbed.Site) uint16 { return site.Listen.Port },
	translate:    translateForGateway,
}

// translateForGateway gives Envoy what Envoy Gateway 1.9 does, with its default settings.
func translateForGateway(i *installation, objects []*unstructured.Unstructured) *xdsConfig {
	config := newXDSConfig(load(&listenerv3.Listener{}, "gateway-listener.yaml", map[string]string{"LISTEN_PORT": strconv.Itoa(int(i.listenPort))}))
	config.add(endpoints("service", i.site.Upstream.Address), endpoints("proxy", i.site.Proxies...))
	config.add(gatewayCluster("service", "service", http1), gatewayCluster("service.grpc", "service", http2))

	for _, object := range objects {
		if object.GroupVersionKind() != envoygateway.ExtensionPolicyKind {
			continue
		}
		processor := specOf[envoygateway.ExtensionPolicySpec](object).ExtProc[0]
		config.add(gatewayCluster(object.GetName(), "proxy", http2))
		config.editManager(func(manager *hcmv3.HttpConnectionManager) {
			manager.HttpFilters = slices.Insert(manager.GetHttpFilters(), 0, &hcmv3.HttpFilter{
				Name:       "envoy.filters.http.ext_proc/" + object.GetName(),
				ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: must(anypb.New(extProcFilter(processor, object.GetName())))},
			})
		})
	}
	return config
}

const (
	http1 = "http_protocol_options: {}"
	http2 = "http2_protocol_options: {initial_stream_window_size: 65536, initial_connection_window_size: 1048576}"
)

func gatewayCluster(name, endpoints, protocol string) *clusterv3.Cluster {
	return load(&clusterv3.Cluster{}, "gateway-cluster.yaml", map[string]string{"NAME": name, "ENDPOINTS": endpoints, "PROTOCOL": protocol})
}

func extProcFilter(processor envoygateway.ExtProc, cluster string) *extprocv3.ExternalProcessor {
	first, modes := processor.BackendRefs[0], &extprocv3.ProcessingMode{}
	modes.RequestBodyMode, modes.RequestTrailerMode = bodyAndTrailerModes(processor.ProcessingMode.Request.Body)
	modes.ResponseBodyMode, modes.ResponseTrailerMode = bodyAndTrailerModes(processor.ProcessingMode.Response.Body)
	return &extprocv3.ExternalProcessor{
		GrpcService: &corev3.GrpcService{
			Timeout: durationpb.New(10 * time.Second),
			TargetSpecifier: &corev3.GrpcService_EnvoyGrpc_{EnvoyGrpc: &corev3.GrpcService_EnvoyGrpc{
				ClusterName: cluster, Authority: fmt.Sprintf("%s.%s:%d", first.Name, *first.Namespace, *first.Port),
			}},
		},
		ProcessingMode:     modes,
		FailureModeAllow:   processor.FailOpen,
		MessageTimeout:     durationpb.New(must(time.ParseDuration(string(processor.MessageTimeout)))),
		StatusOnError:      &typev3.HttpStatus{Code: typev3.StatusCode(processor.StatusOnError)},
		RequestAttributes:  processor.ProcessingMode.Request.Attributes,
		ResponseAttributes: processor.ProcessingMode.Response.Attributes,
		MetadataOptions: &extprocv3.MetadataOptions{
			ForwardingNamespaces: &extprocv3.MetadataOptions_MetadataNamespaces{Untyped: processor.Metadata.AccessibleNamespaces},
			ReceivingNamespaces:  &extprocv3.MetadataOptions_MetadataNamespaces{Untyped: processor.Metadata.WritableNamespaces},
		},
	}
}

func bodyAndTrailerModes(mode envoygateway.BodyMode) (extprocv3.ProcessingMode_BodySendMode, extprocv3.ProcessingMode_HeaderSendMode) {
	if mode == envoygateway.FullDuplex {
		return extprocv3.ProcessingMode_FULL_DUPLEX_STREAMED, extprocv3.ProcessingMode_SEND
	}
	return extprocv3.ProcessingMode_STREAMED, extprocv3.ProcessingMode_SKIP
}
