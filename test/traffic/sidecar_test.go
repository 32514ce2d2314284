package traffic

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	httpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	testpb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/wrapperspb"
	"sigs.k8s.io/yaml"

	"hapax.dev/hapax/internal/envoyconfig"
	. "hapax.dev/hapax/internal/testbed"
)

const sidecarConfig = `
static_resources:
  listeners:
  - address: {socket_address: {address: 127.0.0.1, port_value: %d}}
    filter_chains:
    - filters:
      - name: manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: sidecar
          route_config:
            virtual_hosts: [{name: proxy, domains: ["*"], routes: [{match: {prefix: /}, route: {cluster: proxy, timeout: 0s}}]}]
          http_filters: [{name: router, typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}}]
  clusters:
  - name: proxy
    load_assignment:
      cluster_name: proxy
      endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: %d}}}}]}]
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        explicit_http_config: {http2_protocol_options: {}}
`

// behindSidecar gives the proxy an Envoy of its own, as in a mesh, and calls it with Envoy Gateway's small window.
func behindSidecar(site Site) Wiring {
	sidecar, config := Address(FreeAddress()), &bootstrapv3.Bootstrap{}
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, sidecarConfig, sidecar.Port, site.Proxies[0].Port))
	Expect(err).NotTo(HaveOccurred())
	Expect(protojson.Unmarshal(text, config)).To(Succeed())
	StartEnvoy(config)

	site.Proxies = []envoyconfig.Address{sidecar}
	wiring := Standalone(site)
	for _, cluster := range wiring.Envoy.GetStaticResources().GetClusters() {
		if cluster.GetName() == envoyconfig.StandalonePlane(Token).ProxyCluster {
			narrowWindow(cluster)
		}
	}
	return wiring
}

func narrowWindow(cluster *clusterv3.Cluster) {
	for _, packed := range cluster.GetTypedExtensionProtocolOptions() {
		options := &httpv3.HttpProtocolOptions{}
		Expect(packed.UnmarshalTo(options)).To(Succeed())
		options.GetExplicitHttpConfig().GetHttp2ProtocolOptions().InitialStreamWindowSize = wrapperspb.UInt32(64 << 10)
		Expect(packed.MarshalFrom(options)).To(Succeed())
	}
}

// A sidecar resets a stream that the proxy closes first, and drops whatever still waits for the caller's window.
var _ = Describe("With a sidecar in front of the proxy", func() {
	const size, tries = 1_000_000, 5

	It("delivers and replays a large answer whole", func() {
		bed, body := Start(Options{Policy: Policy(onePayment), Plane: behindSidecar}), filler(size)
		bed.Service.Answer(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
		request := Request{Target: "/payments", Key: NewKey(), Body: "{}"}
		first := bed.Send(request)
		Expect(first).To(BeFresh(http.StatusOK))
		Expect(first.Body).To(HaveLen(len(body)))
		for range tries {
			Expect(bed.Send(request)).To(BeReplayOf(first))
		}
	})

	It("passes on a large full-duplex request that it does not protect", func(ctx context.Context) {
		service := startGRPCService()
		service.answerBy(receipt)
		bed := Start(Options{Policy: Policy("  onMissingKey: Allow" + grpcRoutes), Plane: behindSidecar, Upstream: service.addr})
		connection, err := grpc.NewClient("passthrough:///"+strings.TrimPrefix(bed.URL, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials()))
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(connection.Close)
		request := &testpb.SimpleRequest{Payload: &testpb.Payload{Body: []byte(filler(size))}}
		for range tries {
			Expect(testpb.NewTestServiceClient(connection).UnaryCall(ctx, request)).Error().NotTo(HaveOccurred())
		}
	})
})
