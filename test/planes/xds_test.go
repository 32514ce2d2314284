package planes_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	secretv3 "github.com/envoyproxy/go-control-plane/envoy/service/secret/v3"
	"github.com/envoyproxy/go-control-plane/pkg/cache/types"
	"github.com/envoyproxy/go-control-plane/pkg/cache/v3"
	"github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"github.com/envoyproxy/go-control-plane/pkg/server/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/yaml"

	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/internal/testbed"
)

// xdsConfig is all that Envoy is sent. Its first listener takes the traffic.
type xdsConfig struct {
	resources map[resource.Type][]types.Resource
}

func newXDSConfig(listener *listenerv3.Listener) *xdsConfig {
	return &xdsConfig{resources: map[resource.Type][]types.Resource{resource.ListenerType: {listener}}}
}

func (c *xdsConfig) add(added ...proto.Message) {
	for _, message := range added {
		kind := resource.APITypePrefix + string(proto.MessageName(message))
		c.resources[kind] = append(c.resources[kind], message)
	}
}

func (c *xdsConfig) listener() *listenerv3.Listener {
	return c.resources[resource.ListenerType][0].(*listenerv3.Listener)
}

func (c *xdsConfig) editManager(edit func(*hcmv3.HttpConnectionManager)) {
	testbed.EditManager(c.listener(), edit)
}

// controlPlane serves one Envoy by ADS, and by SDS as Istio's agent does.
type controlPlane struct {
	socket  string
	cache   cache.SnapshotCache
	version int
}

func startControlPlane() *controlPlane {
	c := &controlPlane{socket: filepath.Join(testbed.TempDir(), "xds.sock"), cache: cache.NewSnapshotCache(false, cache.IDHash{}, nil)}
	rpc, discovery := grpc.NewServer(), server.NewServer(ctx, c.cache, nil)
	discoveryv3.RegisterAggregatedDiscoveryServiceServer(rpc, discovery)
	secretv3.RegisterSecretDiscoveryServiceServer(rpc, discovery)
	listener := must(net.Listen("unix", c.socket))
	go func() { _ = rpc.Serve(listener) }()
	DeferCleanup(rpc.Stop)
	return c
}

func (c *controlPlane) serve(config *xdsConfig) {
	c.version++
	Expect(c.cache.SetSnapshot(ctx, "envoy", must(cache.NewSnapshot(strconv.Itoa(c.version), config.resources)))).To(Succeed())
}

func (c *controlPlane) bootstrap() *bootstrapv3.Bootstrap {
	return load(&bootstrapv3.Bootstrap{}, "bootstrap.yaml", map[string]string{"SOCKET": c.socket})
}

func endpoints(name string, addresses ...envoyconfig.Address) *endpointv3.ClusterLoadAssignment {
	locality := &endpointv3.LocalityLbEndpoints{}
	for _, address := range addresses {
		locality.LbEndpoints = append(locality.LbEndpoints, parse(&endpointv3.LbEndpoint{},
			fmt.Sprintf("endpoint: {address: {socket_address: {address: %s, port_value: %d}}}", address.Host, address.Port)))
	}
	return &endpointv3.ClusterLoadAssignment{ClusterName: name, Endpoints: []*endpointv3.LocalityLbEndpoints{locality}}
}

// load reads a file of testdata, and fills in each ${NAME}.
func load[M proto.Message](into M, file string, values map[string]string) M {
	GinkgoHelper()
	return parse(into, os.Expand(string(must(os.ReadFile(filepath.Join("testdata", file)))), func(name string) string { return values[name] }))
}

// parse refuses an unknown field, of which Istio would only warn.
func parse[M proto.Message](into M, text string) M {
	GinkgoHelper()
	Expect(protojson.Unmarshal(must(yaml.YAMLToJSON([]byte(text))), into)).To(Succeed())
	return into
}
