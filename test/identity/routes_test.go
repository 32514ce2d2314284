package identity_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

var routePolicy = policyNamed("routes", `
  scope: [{from: Shared}]
  ttl: 2h
  hashing: {exclude: [$.sentAt]}
  routes:
  - {name: exact, path: {type: Exact, value: /routes/exact}}
  - {name: item, methods: [PUT, DELETE], path: {type: Template, value: "/routes/carts/{cart}/items/{item}"}}
  - {name: hosted, hostnames: [API.shop.test, "*.tenants.test"], path: {value: /routes/hosted}}
  - {name: accented, path: {value: /routes/caf%C3%A9}}
  - {name: own, path: {value: /routes/prefix/own}, ttl: 5h, hashing: {headers: [X-Account]}}
  - {name: prefix, path: {value: /routes/prefix}}`)

func (s *scene) routeSpecs() {
	DescribeTable("is chosen", func(route, method, host, target string) {
		refusals := func() float64 {
			return s.Metric("hapax_requests_total", "policy=shop/routes", "route="+route, "outcome=key_missing")
		}
		before, request := refusals(), Request{Method: method, Host: host, Target: target}
		s.refuses("key-missing", request, overHTTP2(request))
		Expect(refusals()).To(Equal(before + 2))
	},
		EntryDescription("%s for %s %s%s"),
		Entry(nil, "exact", "POST", "", "/routes/exact"),
		Entry(nil, "exact", "PATCH", "", "/Routes//%65xact;v=1/?a=/b"),
		Entry(nil, "item", "PUT", "", "/routes/carts/7/items/9"),
		Entry(nil, "item", "DELETE", "", "/routes/carts/a%2Fb/items/x/../9/"),
		Entry(nil, "hosted", "POST", "api.shop.test", "/routes/hosted"),
		Entry(nil, "hosted", "POST", "API.Shop.Test.:8443", "/routes/hosted"),
		Entry(nil, "hosted", "POST", "a.b.tenants.test", "/routes/hosted"),
		Entry(nil, "accented", "POST", "", "/routes/caf%c3%a9"),
		Entry(nil, "own", "POST", "", "/routes/prefix/own/1"),
		Entry(nil, "prefix", "POST", "", "/routes/prefix/owner"),
	)

	DescribeTable("is not found, so that a key means nothing,", func(method, host, target string) {
		for range 2 {
			s.runs(Request{Method: method, Host: host, Target: target, Key: s.key})
		}
	},
		EntryDescription("for %s %s%s"),
		Entry(nil, "POST", "", "/routes/exact/1"),
		Entry(nil, "PUT", "", "/routes/exact"),
		Entry(nil, "POST", "", "/routes/carts/7/items/9"),
		Entry(nil, "PUT", "", "/routes/carts/7/items"),
		Entry(nil, "PUT", "", "/routes/carts/7/8/items/9"),
		Entry(nil, "POST", "shop.test", "/routes/hosted"),
		Entry(nil, "POST", "tenants.test", "/routes/hosted"),
		Entry(nil, "POST", "api.shop.test.other.test", "/routes/hosted"),
		Entry(nil, "POST", "", "/routes/prefixes"),
		Entry(nil, "POST", "", "/routes/x/../other"),
	)

	It("runs a request once, under whichever spelling of its path", func() {
		s.replays(s.runs(s.post("/routes/%65xact", "{}")), s.post("/routes/exact", "{}"))
		s.refusesAsReused(s.post("/routes/exact/", "{}"), s.post("/routes/EXACT", "{}"))
	})

	It("inherits the policy's settings", func() {
		s.replays(s.runs(s.post("/routes/prefix", `{"sentAt":1}`, "X-Account: a")), s.post("/routes/prefix", `{"sentAt":2}`, "X-Account: b"))
		Expect(s.hoursLeft(Namespace, "routes")).To(BeNumerically("~", 2, 0.5))
	})

	It("replaces a setting whole with its own", func() {
		s.runs(s.post("/routes/prefix/own", `{"sentAt":1}`, "X-Account: a"))
		s.refusesAsReused(s.post("/routes/prefix/own", `{"sentAt":2}`, "X-Account: a"), s.post("/routes/prefix/own", `{"sentAt":1}`, "X-Account: b"))
		Expect(s.hoursLeft(Namespace, "routes")).To(BeNumerically("~", 5, 0.5))
	})
}
