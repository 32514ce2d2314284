package identity_test

import (
	"compress/gzip"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

var hashingPolicy = policyNamed("hashing", `
  scope: [{from: Shared}]
  maxRequestSize: 256Ki
  routes:
  - {name: auto, path: {value: /auto}}
  - {name: raw, path: {value: /raw}, hashing: {body: Raw}}
  - {name: none, path: {value: /none}, hashing: {body: None}}
  - {name: include, path: {value: /include}, hashing: {include: [$.amount, "$.items[*].sku"]}}
  - {name: typo, path: {value: /typo}, hashing: {include: [$.amuont, $.currency]}}
  - {name: exclude, path: {value: /exclude}, hashing: {exclude: [$..sentAt, "$.notes[?@.id == 9007199254740992]"]}}
  - {name: extras, path: {value: /extras}, hashing: {headers: [X-Account], ignoreQuery: [trace]}}`)

func (s *scene) hashingSpecs() {
	DescribeTable("of JSON takes a respelled body for a retry, and a changed one for another request", func(target, first, respelled, changed string) {
		s.replays(s.runs(s.post(target, first)), s.post(target, respelled))
		s.refusesAsReused(s.post(target, changed))
	},
		Entry("order and spacing", "/auto", `{"a":[1,2],"b":null}`, "{ \"b\": null,\r\n\t\"a\": [1, 2] }\n", `{"a":[2,1],"b":null}`),
		Entry("escapes and a BOM", "/auto", `{"to":"Zoë/1"}`, "\uFEFF"+`{"\u0074o":"Zo\u00EB\/1"}`, `{"to":"Zoe/1"}`),
		Entry("a number", "/auto", `{"amount":100}`, `{"amount":1.00e2}`, `{"amount":"100"}`),
		Entry("a large integer", "/auto", `{"amount":9007199254740992}`, `{"amount":9007199254740992.0}`, `{"amount":9007199254740993}`),
		Entry("a long fraction", "/auto", `{"amount":0.1}`, `{"amount":1e-1}`, `{"amount":0.10000000000000000001}`),
		Entry("under include", "/include", `{"amount":9007199254740992,"items":[{"sku":"a","at":1}]}`,
			`{"at":2,"items":[{"sku":"a"}],"amount":9007199254740992}`, `{"amount":9007199254740993,"items":[{"sku":"a","at":1}]}`),
		Entry("under exclude", "/exclude", `{"a":{"n":1,"sentAt":1}}`, `{"sentAt":2,"a":{"n":1}}`, `{"a":{"n":2,"sentAt":1}}`),
	)

	It("of a form disregards the order of names", func() {
		s.replays(s.runs(s.post("/auto", "a=1&b=x+y&a=2", formType)), s.post("/auto", "b=x%20y&a=1&a=2", formType))
		s.refusesAsReused(s.post("/auto", "a=2&b=x+y&a=1", formType))
	})

	It("of an upload disregards the boundary, but no byte or name of the file", func() {
		request, file := s.post("/auto", ""), strings.Repeat("\x00\xff\r\n--", 10_000)
		s.replays(s.runs(upload(request, "note=hi", "scan@a.bin="+file+"1")), upload(request, "scan@a.bin="+file+"1", "note=hi"))
		s.refusesAsReused(upload(request, "note=hi", "scan@a.bin="+file+"2"), upload(request, "note=hi", "scan@b.bin="+file+"1"))
	})

	DescribeTable("covers 200 KB to the last byte, whole or in chunks", func(over func(Request) Request) {
		ending := func(last string) Request {
			return over(s.post("/auto", strings.Repeat("0123456789", 20_000)+last, "Content-Type: application/octet-stream"))
		}
		s.replays(s.runs(ending("a")), inChunks(ending("a"), 1000))
		s.refusesAsReused(ending("b"), inChunks(ending("b"), 1000))

		// A client that is still sending may see the connection close first.
		tooLarge := inChunks(ending(strings.Repeat("a", 63_000)), 1000)
		Eventually(func() (Response, error) { return s.Begin(tooLarge).Result() }).Should(BeProblem(413, "request-too-large"))
		Expect(s.Service.Runs()).To(Equal(1))
	},
		Entry("over HTTP/1.1", func(request Request) Request { return request }),
		Entry("over HTTP/2", overHTTP2),
	)

	It("looks through gzip, which the service still gets", func() {
		first := s.runs(gzipped(s.post("/auto", `{"a":1,"b":2}`), gzip.BestCompression))
		Expect(s.Service.Visits()[0].Header.Values("Content-Encoding")).To(ConsistOf("gzip"))
		s.replays(first, s.post("/auto", `{"a":1,"b":2}`), gzipped(s.post("/auto", `{"b":2, "a":1}`), gzip.NoCompression))
		s.refusesAsReused(gzipped(s.post("/auto", `{"a":1,"b":3}`), gzip.BestCompression))
	})

	It("covers the query, but not the order of its names", func() {
		s.replays(s.runs(s.post("/auto?a=1&b=2", "{}")), s.post("/auto?b=2&a=1", "{}"))
		s.key = NewKey()
		s.runs(s.post("/auto?dry=1", "{}"))
		s.refusesAsReused(s.post("/auto", "{}"), s.post("/auto?dry=0", "{}"))
	})

	It("covers the method, the path and the route", func() {
		s.runs(s.post("/auto/1", "{}"))
		patch := s.post("/auto/1", "{}")
		patch.Method = "PATCH"
		s.refusesAsReused(patch, s.post("/auto/2", "{}"), s.post("/none/1", "{}"), s.post("/raw/1", "{}"))
	})

	It("covers listed headers, and no ignored parameter", func() {
		s.replays(s.runs(s.post("/extras?trace=1", "{}", "X-Account: a")), s.post("/extras?trace=2", "{}", "X-Account: a", "X-Other: b"))
		s.refusesAsReused(s.post("/extras?trace=1", "{}", "X-Account: b"), s.post("/extras?trace=1", "{}"))
	})

	It("covers each byte under Raw", func() {
		s.replays(s.runs(s.post("/raw", `{"a":1}`)), s.post("/raw", `{"a":1}`))
		s.refusesAsReused(s.post("/raw", `{"a": 1}`))
	})

	It("covers no body under None", func() {
		s.replays(s.runs(s.post("/none", `{"a":1}`)), s.post("/none", `{"a":2}`), s.post("/none", ""))
	})

	Describe("that falls back", s.fallbackSpecs)
}

func (s *scene) fallbackSpecs() {
	// The body's 1 becomes a 2 in the request that must differ.
	DescribeTable("still protects the request, and is counted", func(reason, route, body string, headers ...string) {
		counted := func() float64 {
			return s.Metric("hapax_hash_fallbacks_total", "policy=shop/hashing", "route="+route, "reason="+reason)
		}
		before, request := counted(), s.post("/"+route, body, headers...)
		first := s.runs(request)
		Expect(counted()).To(Equal(before + 1))
		s.replays(first, request)
		s.refusesAsReused(s.post("/"+route, strings.Replace(body, "1", "2", 1), headers...))
	},
		func(reason, _, _ string, _ ...string) string { return reason },
		Entry(nil, "malformed", "auto", `{"amount":1,}`),
		Entry(nil, "duplicate-member", "auto", `{"amount":1,"amount":5}`),
		Entry(nil, "too-deep", "auto", strings.Repeat("[", 129)+"1"+strings.Repeat("]", 129)),
		Entry(nil, "too-many-fields", "auto", strings.Repeat("a=1&", 10_001), formType),
		Entry(nil, "unknown-encoding", "auto", "1", "Content-Encoding: br"),
		Entry(nil, "include-missed", "typo", `{"amount":1,"currency":"EUR"}`),
		Entry(nil, "inexact-filter", "exclude", `{"notes":[{"n":1,"id":9007199254740993}]}`),
	)

	It("passes on a body that unzips past maxRequestSize", func() {
		ending := func(last string) Request {
			return gzipped(s.post("/auto", `"`+strings.Repeat("0", 300<<10)+last+`"`), gzip.BestSpeed)
		}
		s.replays(s.runs(ending("1")), ending("1"))
		s.refusesAsReused(ending("2"))
		Expect(s.Metric("hapax_hash_fallbacks_total", "reason=unzips-too-large")).To(Equal(3.0))
	})

	It("is not counted for a body that the rules fit", func() {
		before := s.Metric("hapax_hash_fallbacks_total")
		s.runs(s.post("/include", `{"amount":1,"items":[{"sku":"a"}]}`))
		Expect(s.Metric("hapax_hash_fallbacks_total")).To(Equal(before))
	})
}
