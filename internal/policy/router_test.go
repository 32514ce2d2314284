package policy_test

import (
	"crypto/sha256"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/policy"
)

func routerOf(routes string) *policy.Router {
	GinkgoHelper()
	return policy.NewRouter(mustCompile("routes: [" + routes + "]"))
}

var _ = Describe("A router", func() {
	DescribeTable("matches paths", func(fields string, taken, left []string) {
		router := routerOf("{" + fields + "}")
		for _, target := range taken {
			Expect(router.Match("POST", "", target)).NotTo(BeNil(), target)
		}
		for _, target := range left {
			Expect(router.Match("POST", "", target)).To(BeNil(), target)
		}
	},
		Entry("Exact", "path: {type: Exact, value: /pay}",
			[]string{"/pay", "/pay/", "/pay?to=/x", "/pay#/x"}, []string{"/", "/pay/1", "/payments", "/x/pay", "/x?/../pay", "/pay%3Fa"}),
		Entry("PathPrefix", "path: {value: /pay/}", []string{"/pay", "/pay/1/2"}, []string{"/", "/payments", "/x/pay"}),
		Entry("Template", "path: {type: Template, value: '/w/{id}/d'}",
			[]string{"/w/7/d", "/w/a%2Fb/d", "/w/;/d", "/w/../d"}, []string{"/w/d", "/w//d", "/w/7/8/d", "/w/7/d/1"}),
		Entry("the root", "path: {type: Exact, value: /}", []string{"/", "//", "/a/..", "/?a"}, []string{"/a"}),
		Entry("any", "", []string{"/", "/a/b"}, nil),
		Entry("with escapes", "path: {value: /caf%C3%A9/100%25}", []string{"/caf%c3%a9/100%25", "/café/100%"}, []string{"/cafe/100%25", "/café/100"}),
		Entry("with braces that are no parameter", "path: {type: Template, value: /%7Bid%7D}", []string{"/{id}"}, []string{"/7"}),
		Entry("of a gRPC method", "grpc: {service: pay.Payments, method: Create}", []string{"/pay.Payments/Create"}, []string{"/pay.Payments/Get"}),
		Entry("of a gRPC service", "grpc: {service: pay.Payments}", []string{"/pay.Payments/Get"}, []string{"/pay.PaymentsV2/Get", "/pay.Payments"}),
	)

	DescribeTable("finds /a/pay in a spelling", func(target string) {
		Expect(routerOf("{path: {type: Exact, value: /a/pay}}").Match("POST", "", target)).NotTo(BeNil())
	},
		EntryDescription("%s"),
		Entry(nil, "/A/PAY"), Entry(nil, "/%41/p%61y"), Entry(nil, "//a///pay//"), Entry(nil, "/a;x/pay;v=1"), Entry(nil, "/a/pay%3Bv"),
		Entry(nil, "/a%2Fpay"), Entry(nil, `/a\pay`), Entry(nil, "/a%5cpay"), Entry(nil, "/./a/%2e/pay/."), Entry(nil, "/../a/x/.%2E/pay"),
		Entry(nil, "/a/x/..;v/pay"), Entry(nil, "/a/x//../pay"), Entry(nil, "/a//../pay"), Entry(nil, "/a/x%2Fy/../pay"),
		Entry("where ..; is a name", "/a/..;/../pay"),
		Entry("where dots are resolved before decoding", "/a/%2e%2e/../p%61y"),
		Entry("where a backslash splits, but %2F does not", `/a/x%2Fy\..\pay`),
		Entry("where %2F splits, but a backslash does not", `/a%2Fx\y/../pay`),
	)

	DescribeTable("matches methods and hosts", func(method, authority string, matches bool) {
		router := routerOf("{methods: [PUT, DELETE], hostnames: [API.test, '*.shops.test', 10.0.0.1]}")
		Expect(router.Match(method, authority, "/") != nil).To(Equal(matches))
	},
		Entry(nil, "PUT", "api.test", true), Entry(nil, "delete", "Api.Test.:8443", true), Entry(nil, "PUT", "api.test:", true),
		Entry(nil, "PUT", "a.b.shops.test", true), Entry(nil, "PUT", "10.0.0.1", true), Entry(nil, "PUT", "10.0.0.1:80", true),
		Entry(nil, "POST", "api.test", false), Entry(nil, "PUT", "x.api.test", false), Entry(nil, "PUT", "api.test1", false),
		Entry(nil, "PUT", "shops.test", false), Entry(nil, "PUT", "myshops.test", false), Entry(nil, "PUT", "", false),
	)

	DescribeTable("takes the first route that matches, however specific the later ones", func(method, target, name string) {
		router := routerOf(`{name: put, methods: [PUT], path: {value: /a/b}}, {name: template, path: {type: Template, value: '/{x}/b'}},
			{name: prefix, path: {value: /a}}, {name: hidden, path: {type: Exact, value: /a/c}}, {name: rest}`)
		Expect(router.Match(method, "", target)).To(HaveField("Name", name))
	},
		Entry(nil, "PUT", "/a/b", "put"), Entry(nil, "POST", "/a/b", "template"), Entry(nil, "POST", "/a/c", "prefix"), Entry(nil, "POST", "/c", "rest"),
	)

	It("tries policies in the order given", func() {
		older, newer := mustCompile("routes: [{}]"), mustCompile("routes: [{path: {value: /pay}}]")
		Expect(policy.NewRouter(older, newer).Match("POST", "", "/pay").Policy).To(BeIdenticalTo(older))
		Expect(policy.NewRouter(newer, older).Match("POST", "", "/pay").Policy).To(BeIdenticalTo(newer))
	})

	DescribeTable("takes the stricter route where servers would disagree", func(lax string) {
		router := routerOf("{name: lax, path: {value: /lax}, " + lax + "}, {name: strict, path: {value: /strict}}")
		Expect(router.Match("POST", "", "/lax/../strict")).To(HaveField("Name", "strict"))
		Expect(router.Match("POST", "", "/strict/../lax")).To(HaveField("Name", "strict"))
		Expect(router.Match("POST", "", "/lax/x/../y")).To(HaveField("Name", "lax"))
	},
		Entry(nil, "mode: Observe"), Entry(nil, "onMissingKey: Allow"), Entry(nil, "onUnavailable: Allow"),
	)

	It("takes the route of the cleaned path among equally strict ones", func() {
		router := routerOf("{name: a, path: {value: /a}}, {name: b, path: {value: /b}}")
		Expect(router.Match("POST", "", "/a/../b")).To(HaveField("Name", "b"))
	})
})

var _ = Describe("A registry", func() {
	It("replaces one group's targets, and leaves the others", func() {
		target := func(id string) policy.Target { return policy.Target{ID: id, Router: routerOf("{name: " + id + "}")} }
		var registry policy.Registry
		registry.Replace("shop", []policy.Target{target("kept"), target("dropped")})
		registry.Replace("bank", []policy.Target{target("other")})
		registry.Replace("shop", []policy.Target{target("kept")})

		Expect(registry.Routes()).To(ConsistOf(HaveField("Name", "kept"), HaveField("Name", "other")))
		for id, known := range map[string]bool{"kept": true, "other": true, "dropped": false} {
			_, found := registry.Lookup(id)
			Expect(found).To(Equal(known), id)
		}
	})

	It("has targets that admit their own token alone", func() {
		target := policy.Target{TokenDigest: sha256.Sum256([]byte("token"))}
		Expect(target.Admits("token")).To(BeTrue())
		Expect(target.Admits("Token")).To(BeFalse())
		Expect(policy.Target{}.Admits("")).To(BeFalse())
	})
})
