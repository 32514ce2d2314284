package envoyconfig_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/protobuf/encoding/protojson"

	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/internal/policy"
)

const (
	someHost = "shop.test"
	withKey  = "Idempotency-Key: k"
)

var _ = Describe("While the proxy fails, real Envoy", Ordered, ContinueOnFailure, func() {
	var routed, empty *gate
	BeforeAll(func() {
		gates := startGates(policy.NewRouter(), routerOf(`
			{name: preview, path: {value: /pay/preview}, mode: Observe},
			{name: question, path: {value: /pay%3Fnow}, onUnavailable: Allow},
			{name: optional, path: {value: /pay/optional}, onMissingKey: Allow},
			{name: in-body, path: {value: /pay/in-body}, onMissingKey: Allow, key: {from: Form, name: key}},
			{name: pay, path: {value: /pay}},
			{name: signs, path: {type: Exact, value: "/a.b+(c)$"}},
			{name: hosted, methods: [PUT], hostnames: ["*.shop.test"]},
			{name: last, path: {value: /last}, onUnavailable: Allow}`))
		empty, routed = gates[0], gates[1]
	})

	DescribeTable("with a POST", func(want choice, target, header string) {
		Expect(routed.try(probe{"POST", someHost, target, header})).To(Equal(want))
	},
		EntryDescription("%s for %q %s"),
		Entry(nil, failsClosed, "/pay", ""),
		Entry(nil, failsClosed, "/pay?q=\xff", ""),
		Entry(nil, failsClosed, "/pay/\xff", ""),
		Entry(nil, failsClosed, "/pay?now", ""),
		Entry(nil, failsClosed, "/a.b+(c)$", ""),
		Entry(nil, failsOpen, "/pay/preview/1?a=%20", withKey),
		Entry(nil, failsClosed, "/pay/preview/..", withKey),
		Entry(nil, failsOpen, "/pay/optional", ""),
		Entry(nil, failsClosed, "/pay/optional", withKey),
		Entry(nil, failsClosed, "/pay/optional", "Idempotency-Key:"),
		Entry(nil, failsClosed, "/pay/in-body", ""),
		Entry(nil, failsOpen, "/last", withKey),
		Entry(nil, failsOpen, "/last/a%20b;v=1", withKey),
		Entry(nil, failsClosed, "/last/../pay", withKey),
		Entry(nil, skipsProxy, "/payments", withKey),
		Entry(nil, skipsProxy, "/aXbb(c)$", withKey),
		Entry(nil, skipsProxy, "/users/a%40b.test/caf%C3%A9;v=1//.well-known/a..b?to=/../pay&q=\xff", withKey),
	)

	DescribeTable("by method and host", func(want choice, method, host string) {
		Expect(routed.try(probe{method: method, host: host, target: "/pay"})).To(Equal(want))
	},
		EntryDescription("%s for %s %s"),
		Entry(nil, failsClosed, "PUT", "A.b.Shop.test.:443"),
		Entry(nil, skipsProxy, "PUT", "shop.test"),
		Entry(nil, skipsProxy, "PUT", "a.shopXtest"),
		Entry(nil, skipsProxy, "GET", "a.shop.test"),
	)

	It("skips the proxy if there are no routes", func() {
		Expect(empty.try(probe{method: "POST", host: someHost, target: "/"})).To(Equal(skipsProxy))
	})
})

var _ = It("fits 1,000 ordinary routes of mixed modes into one Kubernetes object", func() {
	const etcdLimit = 1536 << 10
	var routes strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&routes, "{name: r%d, path: {type: Template, value: '/v1/%03d-accounts/{id}/transfers'}, %s}, ",
			i, i, []string{"", "mode: Observe", "onMissingKey: Allow"}[i%3])
	}
	text, err := protojson.Marshal(envoyconfig.StandalonePlane("token").Filters(routerOf(routes.String()).Routes())[0])
	Expect(len(text), err).To(BeNumerically("<", etcdLimit))
})

// Envoy's default limit on the size of an RE2 program, 100, is in force here. It does not apply to these matchers, and
// so neither does Istio's 32768. RE2's own limit on memory does.
var _ = DescribeTable("Real Envoy accepts 1,000 routes", func(filler string, hostnames int) {
	pathOf := func(i int) string { return (fmt.Sprintf("/%03d", i) + strings.Repeat(filler, 256))[:256] }
	hostOf := func(i, n int) string {
		return (fmt.Sprintf("%03d-%d", i, n) + strings.Repeat(".abcdefg", 32))[:252] + "z"
	}
	var routes strings.Builder
	for i := range 1000 {
		hosts := make([]string, hostnames)
		for n := range hosts {
			hosts[n] = hostOf(i, n)
		}
		fmt.Fprintf(&routes, "{name: r%d, path: {type: Exact, value: %s}, hostnames: [%s]}, ", i, pathOf(i), strings.Join(hosts, ", "))
	}

	gate := startGates(routerOf(routes.String()))[0]
	for _, i := range []int{0, 500, 999} {
		Expect(gate.try(probe{method: "POST", host: hostOf(i, 0), target: pathOf(i)})).To(Equal(failsClosed))
		Expect(gate.try(probe{method: "POST", host: hostOf(i, 0), target: pathOf(i) + "x"})).To(Equal(skipsProxy))
	}
},
	Entry("with the most segments", "/k", 0),
	Entry("with the longest segments, and 16 long hostnames each", "k", 16),
)
