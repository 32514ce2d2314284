package planes_test

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/proxy_protocol/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/protobuf/proto"
	networking "istio.io/api/networking/v1alpha3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/internal/testbed"
)

var sidecar = mesh{
	target: v1alpha1.TargetRef{Kind: v1alpha1.TargetService, Name: "payments"},
	surroundings: func(site testbed.Site) string {
		return fmt.Sprintf("{kind: Service, metadata: {name: payments}, spec: {selector: {app: payments}, ports: [{port: 80, targetPort: %d}]}}", site.Upstream.Port)
	},
	open:      intercept,
	translate: translateForSidecar,
}

func translateForSidecar(i *installation, filters []*unstructured.Unstructured) *xdsConfig {
	values := map[string]string{"LISTEN_PORT": strconv.Itoa(int(i.listenPort)), "PORT": strconv.Itoa(int(i.site.Upstream.Port))}
	config := newXDSConfig(load(&listenerv3.Listener{}, "sidecar-listener.yaml", values))
	config.add(load(&clusterv3.Cluster{}, "sidecar-cluster.yaml", values))
	config.add(endpoints("outbound|9002||hapax-proxy."+i.install.Namespace+".svc.cluster.local", i.site.Proxies...))
	config.add(agentSecrets()...)
	for _, filter := range filters {
		spec := specOf[networking.EnvoyFilter](filter)
		Expect(spec.GetWorkloadSelector().GetLabels()).To(Equal(map[string]string{"app": "payments"}))
		for _, patch := range spec.GetConfigPatches() {
			applyPatch(config, patch)
		}
	}
	return config
}

// applyPatch knows the kinds of patch that Hapax makes. Unlike Istio, it fails on one that matches nothing.
func applyPatch(config *xdsConfig, patch *networking.EnvoyFilter_EnvoyConfigObjectPatch) {
	Expect(patch.GetMatch().GetContext()).To(BeElementOf(networking.EnvoyFilter_SIDECAR_INBOUND, networking.EnvoyFilter_ANY))
	value := string(must(patch.GetPatch().GetValue().MarshalJSON()))
	switch kind := patch.GetPatch().GetOperation().String() + " " + patch.GetApplyTo().String(); kind {
	case "ADD CLUSTER":
		config.add(parse(&clusterv3.Cluster{}, value))
	case "ADD LISTENER":
		config.add(parse(&listenerv3.Listener{}, value))
	case "ADD EXTENSION_CONFIG":
		config.add(parse(&corev3.TypedExtensionConfig{}, value))
	case "INSERT_BEFORE HTTP_FILTER":
		wanted, chain := patch.GetMatch().GetListener().GetFilterChain(), config.listener().GetFilterChains()[0]
		Expect(wanted.GetDestinationPort()).To(Equal(chain.GetFilterChainMatch().GetDestinationPort().GetValue()))
		Expect(wanted.GetFilter().GetName()).To(Equal(chain.GetFilters()[0].GetName()))
		config.editManager(func(manager *hcmv3.HttpConnectionManager) {
			at := slices.IndexFunc(manager.GetHttpFilters(), func(filter *hcmv3.HttpFilter) bool {
				return filter.GetName() == wanted.GetFilter().GetSubFilter().GetName()
			})
			manager.HttpFilters = slices.Insert(manager.GetHttpFilters(), at, parse(&hcmv3.HttpFilter{}, value))
		})
	case "MERGE HTTP_ROUTE":
		config.editManager(func(manager *hcmv3.HttpConnectionManager) {
			Expect(patch.GetMatch().GetRouteConfiguration().GetName()).To(Equal(manager.GetRouteConfig().GetName()))
			proto.Merge(onlyRoute(manager), parse(&routev3.Route{}, value))
		})
	default:
		Fail("an unknown kind of patch: " + kind)
	}
}

func onlyRoute(manager *hcmv3.HttpConnectionManager) *routev3.Route {
	return manager.GetRouteConfig().GetVirtualHosts()[0].GetRoutes()[0]
}

// agentSecrets let the proxy's cluster finish warming. The proxies here have no sidecar, so it speaks plain text to them.
var agentSecrets = sync.OnceValue(func() []proto.Message {
	chain, key, err := cert.GenerateSelfSignedCertKey("payments", nil, nil)
	Expect(err).NotTo(HaveOccurred())
	return []proto.Message{
		parse(&tlsv3.Secret{}, fmt.Sprintf("{name: default, tls_certificate: {certificate_chain: {inline_string: %q}, private_key: {inline_string: %q}}}", chain, key)),
		parse(&tlsv3.Secret{}, fmt.Sprintf("{name: ROOTCA, validation_context: {trusted_ca: {inline_string: %q}}}", chain)),
	}
})

// intercept does the work of iptables: Envoy gets each connection as one that was meant for the service.
func intercept(site testbed.Site) uint16 {
	envoy, listener := must(envoyconfig.ParseAddress(testbed.FreeAddress())), must(net.Listen("tcp", site.Listen.String()))
	DeferCleanup(listener.Close)
	relay := func(caller net.Conn) {
		defer caller.Close()
		inbound, err := net.Dial("tcp", envoy.String())
		if err != nil {
			return
		}
		fmt.Fprintf(inbound, "PROXY TCP4 127.0.0.1 %s %d %d\r\n", site.Upstream.Host, caller.RemoteAddr().(*net.TCPAddr).Port, site.Upstream.Port)
		go func() {
			defer inbound.Close()
			_, _ = io.Copy(inbound, caller)
		}()
		_, _ = io.Copy(caller, inbound)
	}
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(caller)
		}
	}()
	return envoy.Port
}
