// Package traffic holds the specs that every data plane must pass, with real Envoy, real Redis and real proxies.
package traffic

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/redistest"
	. "hapax.dev/hapax/internal/testbed"
)

// DataPlane is a way to attach Hapax, with what it can do.
type DataPlane struct {
	Plane Plane
	// Gateway is true of Envoy Gateway's way: Inline only, and with every request of a route going to the proxy.
	Gateway bool
}

// Specs declares the specs for one data plane.
func Specs(plane DataPlane) {
	for _, execution := range plane.executions() {
		Describe(string(execution), Ordered, ContinueOnFailure, func() {
			s := newScene(plane, execution)
			Describe("a key's record", s.recordSpecs)
			Describe("the end of a run", s.endingSpecs)
			Describe("answers", s.answerSpecs)
			Describe("requests", s.requestSpecs)
			Describe("routes", s.routeSpecs)
			Describe("outages", s.outageSpecs)
		})
		Describe("gRPC, "+string(execution), Ordered, ContinueOnFailure, func() { grpcSpecs(plane, execution) })
	}
	Describe("Observe", Ordered, ContinueOnFailure, func() { observeSpecs(plane) })
}

func (p DataPlane) executions() []v1alpha1.Execution {
	if p.Gateway {
		return []v1alpha1.Execution{v1alpha1.ExecutionInline}
	}
	return []v1alpha1.Execution{v1alpha1.ExecutionDetached, v1alpha1.ExecutionInline}
}

const routes = `
  scope: [{from: Shared}]
  routes:
  - {name: pay, path: {value: /payments}}
  - {name: retry, path: {value: /retry}, onFailed: Retry, onUnknown: Retry, timeout: 3s}
  - {name: hurried, path: {value: /hurried}, timeout: 2s}
  - {name: patient, path: {value: /patient}, waitForResult: 1m}
  - {name: impatient, path: {value: /impatient}, waitForResult: 100ms}
  - {name: small, path: {value: /small}, maxRequestSize: 1Ki, maxResponseSize: 1Ki}
  - {name: large, path: {value: /large}, maxRequestSize: 8Mi, maxResponseSize: 8Mi}
  - {name: brief, path: {value: /brief}, ttl: 1s}
  - {name: codes, path: {value: /codes}, releaseOn: [4xx], failOn: ["404", "302"], onFailed: Retry}
  - {name: optional, path: {value: /optional}, onMissingKey: Allow}
  - {name: lenient, path: {value: /lenient}, onUnavailable: Allow}`

// scene is three replicas behind one Envoy, which a container's specs share. Each spec has a new key and a reset service.
type scene struct {
	*Bed
	gateway  bool
	detached bool

	store *redistest.Server
	link  *redistest.Link
	key   string
}

func newScene(plane DataPlane, execution v1alpha1.Execution) *scene {
	s := &scene{gateway: plane.Gateway, detached: execution == v1alpha1.ExecutionDetached}
	BeforeAll(func() {
		s.store = redistest.Start(redistest.Redis)
		s.link = redistest.NewLink(s.store.Addr)
		s.Bed = Start(Options{Policy: Policy("  execution: " + string(execution) + routes), Plane: plane.Plane, Replicas: 3, Redis: s.link.URL()})
	})
	BeforeEach(func() {
		s.key = NewKey()
		s.Service.Reset()
		s.link.Heal()
	})
	AfterEach(func() {
		Eventually(func() float64 { return s.Metric("hapax_runs_in_flight") + s.Metric("hapax_buffered_bytes") }).Should(BeZero())
	})
	return s
}

// to is the spec's request, on the route of a path.
func (s *scene) to(path string) Request {
	return Request{Target: path, Key: s.key, Body: `{"amount":100}`}
}

func (s *scene) payment() Request { return s.to("/payments") }

// underWay returns once the request is held inside the service.
func (s *scene) underWay(request Request) (*Call, *Gate) {
	GinkgoHelper()
	gate, before := s.Service.Hold(), s.Service.Runs()
	call := s.Begin(request)
	Eventually(s.Service.Runs).Should(Equal(before + 1))
	return call, gate
}

// settled sends a request until its key's run is no longer in progress.
func (s *scene) settled(request Request) (response Response) {
	GinkgoHelper()
	Eventually(func() Response { response = s.Send(request); return response }).ShouldNot(BeProblem(409, "in-progress"))
	return response
}

func (s *scene) expectRuns(runs int) {
	GinkgoHelper()
	Expect(s.Service.Runs()).To(Equal(runs), "runs at the service")
}

// filler is text in which a lost, repeated or swapped piece would show.
func filler(size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		text.WriteString(strings.Repeat(string(rune('a'+i%26)), 1+i%251))
	}
	return text.String()[:size]
}

func protocolName(http2 bool) string {
	if http2 {
		return "HTTP/2"
	}
	return "HTTP/1.1"
}
