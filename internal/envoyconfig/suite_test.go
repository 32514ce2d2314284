package envoyconfig_test

import (
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/internal/manifest"
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/testbed"
)

func TestEnvoyConfig(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Envoy's configuration")
}

// routerOf takes routes as in YAML's [...], which the schema must admit.
func routerOf(routes string) *policy.Router {
	GinkgoHelper()
	sources, err := manifest.Load("policy.yaml", []byte(testbed.Policy("  scope: [{from: Shared}]\n  routes: ["+routes+"]")), manifest.Options{})
	Expect(err).NotTo(HaveOccurred())
	compiled, err := policy.Compile(sources[0])
	Expect(err).NotTo(HaveOccurred())
	return policy.NewRouter(compiled)
}

// choice is what Envoy does with a request while the proxy fails.
type choice string

const (
	skipsProxy  choice = "skips the proxy"
	failsOpen   choice = "fails open"
	failsClosed choice = "fails closed"
)

// brokenProxy counts the streams that Envoy opens, and fails each.
type brokenProxy struct{ streams atomic.Int64 }

func (p *brokenProxy) Process(extprocv3.ExternalProcessor_ProcessServer) error {
	p.streams.Add(1)
	return status.Error(codes.Internal, "broken")
}

// gate is a listener that has one router's front filter, and answers 204 behind it.
type gate struct {
	proxy   *brokenProxy
	address string
	client  *http.Transport
}

// startGates starts one real Envoy, with a gate for each router.
func startGates(routers ...*policy.Router) []*gate {
	GinkgoHelper()
	proxy, server, proxyAddress := &brokenProxy{}, grpc.NewServer(), freeAddress()
	extprocv3.RegisterExternalProcessorServer(server, proxy)
	socket, err := net.Listen("tcp", proxyAddress.String())
	Expect(err).NotTo(HaveOccurred())
	go func() { _ = server.Serve(socket) }()
	DeferCleanup(server.Stop)

	site := envoyconfig.Standalone{Upstream: envoyconfig.Upstream{Address: freeAddress()}, Proxies: []envoyconfig.Address{proxyAddress}}
	client := &http.Transport{Protocols: &http.Protocols{}}
	client.Protocols.SetUnencryptedHTTP2(true)
	DeferCleanup(client.CloseIdleConnections)

	var gates []*gate
	var listeners []*listenerv3.Listener
	for _, router := range routers {
		site.Listen = freeAddress()
		gates, listeners = append(gates, &gate{proxy, site.Listen.String(), client}), append(listeners, gateListener(site, router))
	}
	config := site.Bootstrap()
	config.StaticResources.Listeners = listeners
	testbed.StartEnvoy(config)
	return gates
}

func gateListener(site envoyconfig.Standalone, router *policy.Router) *listenerv3.Listener {
	listener := site.Bootstrap().GetStaticResources().GetListeners()[0]
	listener.Name = site.Listen.String()
	testbed.EditManager(listener, func(manager *hcmv3.HttpConnectionManager) {
		front, filters := envoyconfig.StandalonePlane("token").Filters(router.Routes())[0], manager.GetHttpFilters()
		filters[0].ConfigType = &hcmv3.HttpFilter_TypedConfig{TypedConfig: front.GetTypedConfig()}
		manager.HttpFilters = []*hcmv3.HttpFilter{filters[0], filters[len(filters)-1]}
		for _, route := range manager.GetRouteConfig().GetVirtualHosts()[0].GetRoutes() {
			route.Action = &routev3.Route_DirectResponse{DirectResponse: &routev3.DirectResponseAction{Status: http.StatusNoContent}}
		}
	})
	return listener
}

func freeAddress() envoyconfig.Address {
	GinkgoHelper()
	address, err := envoyconfig.ParseAddress(testbed.FreeAddress())
	Expect(err).NotTo(HaveOccurred())
	return address
}

// probe is a request with no body. Its header is one whole line, or none.
type probe struct{ method, host, target, header string }

// try uses HTTP/2, over which Envoy admits more methods and more bytes in a target.
func (g *gate) try(p probe) choice {
	GinkgoHelper()
	// In this form, net/http sends the target as it is.
	target := &url.URL{Scheme: "http", Host: g.address, Opaque: "//" + p.host + p.target}
	request := &http.Request{Method: p.method, Host: p.host, URL: target, Header: http.Header{}}
	if name, value, found := strings.Cut(p.header, ":"); found {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	before := g.proxy.streams.Load()
	response, err := g.client.RoundTrip(request)
	Expect(err).NotTo(HaveOccurred())
	Expect(response.Body.Close()).To(Succeed())

	Expect(response.StatusCode).To(BeElementOf(http.StatusNoContent, http.StatusServiceUnavailable), "%q", p)
	switch {
	case response.StatusCode == http.StatusServiceUnavailable:
		return failsClosed
	case g.proxy.streams.Load() > before:
		return failsOpen
	default:
		return skipsProxy
	}
}
