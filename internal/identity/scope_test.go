package identity_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/protobuf/types/known/structpb"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/identity"
)

var _ = Describe("A scope", func() {
	type source = v1alpha1.ScopeSource
	var (
		claim  = func(name string) source { return source{From: v1alpha1.ScopeFromJWTClaim, Name: name} }
		user   = source{From: v1alpha1.ScopeFromHeader, Name: "X-User"}
		cookie = source{From: v1alpha1.ScopeFromCookie, Name: "id"}
		peer   = source{From: v1alpha1.ScopeFromPeerIdentity}
	)
	scopeOf := func(request *identity.Request, sources ...source) ([]string, error) {
		return compile(identity.Config{Scope: sources}).Scope(request)
	}
	tokens := func(metadata string) *identity.Request {
		request := &identity.Request{Tokens: &structpb.Struct{}}
		Expect(request.Tokens.UnmarshalJSON([]byte(metadata))).To(Succeed())
		return request
	}

	It("is nil when it is shared", func() {
		Expect(scopeOf(post(""), source{From: v1alpha1.ScopeFromShared})).To(BeNil())
	})

	It("needs every value, and keeps the policy's order", func() {
		request := post("", "x-user: u1", "cookie: id=c1")
		Expect(scopeOf(request, cookie, user)).To(Equal([]string{"c1", "u1"}))
		Expect(scopeOf(request, cookie, peer, user)).Error().To(beInvalid("client certificate"))
	})

	DescribeTable("is read", func(from source, request *identity.Request, want string) {
		Expect(scopeOf(request, from)).To(Equal([]string{want}))
	},
		Entry("from Istio's token", claim("sub"), tokens(`{"payload":{"sub":"u1"}}`), "u1"),
		Entry("from providers that agree", claim("sub"), tokens(`{"a":{"sub":"u1"},"b":{"sub":"u1"},"c":{}}`), "u1"),
		Entry("from the largest exact number", claim("id"), tokens(`{"a":{"id":9007199254740991}}`), "9007199254740991"),
		Entry("from a claim with dots", claim("https://a.test/org"), tokens(`{"a":{"https://a.test/org":"o1"}}`), "o1"),
		Entry("from a nested claim", claim("org.id"), tokens(`{"a":{"org":{"id":"o1"}}}`), "o1"),
		Entry("from header lines that agree", user, post("", "x-user: u1", "x-user: u1"), "u1"),
		Entry("from the host", source{From: v1alpha1.ScopeFromHeader, Name: "Host"}, post("", ":authority: a.test"), "a.test"),
		Entry("from a cookie among odd ones", cookie, post("", `cookie: xid=1; j={"a":1};ID=2`, `cookie: flag; id="c=1"`), "c=1"),
		Entry("from the peer", peer, &identity.Request{Peer: "spiffe://a/b"}, "spiffe://a/b"),
	)

	DescribeTable("is refused, and never pooled", func(from source, request *identity.Request, cause string) {
		Expect(scopeOf(request, from)).Error().To(beInvalid(cause))
	},
		Entry("with no token", claim("sub"), post(""), "send the sub claim"),
		Entry("with an empty claim", claim("sub"), tokens(`{"a":{"sub":""}}`), "send the sub claim"),
		Entry("with a null claim", claim("sub"), tokens(`{"a":{"sub":null}}`), "send the sub claim"),
		Entry("with tokens that disagree", claim("sub"), tokens(`{"a":{"sub":"secret"},"b":{"sub":"u2"}}`), "differ"),
		Entry("with a number that was rounded", claim("id"), tokens(`{"a":{"id":9007199254740993}}`), "2^53"),
		Entry("with a fraction", claim("id"), tokens(`{"a":{"id":1.5}}`), "whole number"),
		Entry("with a list", claim("aud"), tokens(`{"a":{"aud":["secret"]}}`), "must be a string"),
		Entry("with an empty header", user, post("", "x-user:  "), "send the x-user header"),
		Entry("with header lines that disagree", user, post("", "x-user: secret", "x-user: u2"), "differ"),
		Entry("with an empty cookie", cookie, post("", `cookie: id=""`), "send the id cookie"),
		Entry("with cookies that disagree", cookie, post("", `cookie: id=secret\; id=c2`), "differ"),
	)
})
