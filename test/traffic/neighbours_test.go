package traffic

import (
	"net/http"
	"slices"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	luav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/lua/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	. "hapax.dev/hapax/internal/testbed"
)

const bothWays = onePayment + `
  - {name: inline, path: {value: /inline}, execution: Inline}`

// denier is a filter that answers 400 to any request with a header of its name.
func denier(name string) *hcmv3.HttpFilter {
	script := `function envoy_on_request(h) if h:headers():get("` + name + `") then h:respond({[":status"] = "400"}, "denied") end end`
	config, err := anypb.New(&luav3.Lua{DefaultSourceCode: &corev3.DataSource{Specifier: &corev3.DataSource_InlineString{InlineString: script}}})
	Expect(err).NotTo(HaveOccurred())
	return &hcmv3.HttpFilter{Name: name, ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: config}}
}

var _ = Describe("In an Envoy that its owner has edited", Ordered, ContinueOnFailure, func() {
	s := alone(func() Options {
		return Options{
			Policy: Policy(bothWays),
			Plane: StandaloneWith(func(manager *hcmv3.HttpConnectionManager) {
				filters := manager.GetHttpFilters()
				manager.HttpFilters = slices.Insert(slices.Insert(filters, len(filters)-1, denier("deny-later")), 0, denier("deny-earlier"))
				manager.UseRemoteAddress = wrapperspb.Bool(true)
				manager.InternalAddressConfig = &hcmv3.HttpConnectionManager_InternalAddressConfig{
					CidrRanges: []*corev3.CidrRange{{AddressPrefix: "127.0.0.0", PrefixLen: wrapperspb.UInt32(8)}},
				}
				for _, route := range manager.GetRouteConfig().GetVirtualHosts()[0].GetRoutes() {
					route.GetRoute().Timeout = durationpb.New(2 * time.Second)
					route.GetRoute().RetryPolicy = &routev3.RetryPolicy{RetryOn: "5xx,reset", NumRetries: wrapperspb.UInt32(2)}
					route.ResponseHeadersToAdd = []*corev3.HeaderValueOption{{Header: &corev3.HeaderValue{Key: "x-frame-options", Value: "DENY"}}}
				}
			}),
		}
	})
	with := func(request Request, name, value string) Request {
		request.Header = http.Header{name: {value}}
		return request
	}

	It("has a route that does retry", func() {
		s.Service.Answer(Status(503))
		s.Send(s.to("/unprotected"))
		s.expectRuns(3)
	})

	DescribeTableSubtree("on", func(path string) {
		It("overrides the route's retries and a trusted caller's", func() {
			s.Service.Answer(Status(503))
			Expect(s.Send(with(s.to(path), "X-Envoy-Max-Retries", "5"))).To(BeFresh(503))
			s.expectRuns(1)
		})

		It("ignores a trusted caller's time limit", func() {
			call, gate := s.underWay(with(s.to(path), "X-Envoy-Upstream-Rq-Timeout-Ms", "20"))
			Consistently(gate.Cancelled, "200ms").Should(BeZero())
			gate.Open()
			Expect(call.Wait()).To(BeFresh(201))
		})

		It("gives no replay to a caller whom an earlier filter denies", func() {
			first := s.Send(s.to(path))
			Expect(s.Send(with(s.to(path), "Deny-Earlier", "1"))).To(And(BeFresh(400), HaveField("Body", "denied")))
			Expect(s.Send(s.to(path))).To(BeReplayOf(first))
		})

		It("adds the route's headers once", func() {
			for range 2 {
				Expect(s.Send(s.to(path)).Header.Values("X-Frame-Options")).To(HaveLen(1))
			}
		})
	}, Entry("Detached", "/payments"), Entry("Inline", "/inline"))

	It("frees the key of a request that a later filter denies", func() {
		Expect(s.Send(with(s.to("/inline"), "Deny-Later", "1"))).To(BeFresh(400))
		Expect(s.Send(s.to("/inline"))).To(BeFresh(201))
	})

	It("blocks the key of a request that the route's timeout cuts off", func() {
		call, _ := s.underWay(s.to("/inline"))
		Expect(call.Wait()).To(BeFresh(504))
		Expect(s.Send(s.to("/inline"))).To(BeProblem(500, "outcome-unknown"))
	})
})

var _ = Describe("In an Envoy that lacks the filters after the front one", Ordered, func() {
	s := alone(func() Options {
		return Options{Policy: Policy(bothWays), Plane: StandaloneWith(func(manager *hcmv3.HttpConnectionManager) {
			manager.HttpFilters = slices.Delete(manager.GetHttpFilters(), 1, 3)
		})}
	})

	It("fails the first detached request, and says why", func() {
		Expect(s.Send(s.payment())).To(BeFresh(503))
		Eventually(s.Replicas[0].Err).Should(gbytes.Say("restore the filters"))
		Expect(s.Send(s.payment())).To(BeProblem(500, "outcome-unknown"))
		s.expectRuns(1)
	})

	It("does not send a replay's request to its path", func() {
		s.Service.Answer(answerWith(200, "untyped"))
		s.Send(s.to("/inline"))
		s.Send(s.to("/inline"))
		Expect(s.Service.Visits()).To(HaveExactElements(HaveField("Target", "/inline"), HaveField("Target", "/.hapax-filters-are-missing")))
	})
})
