package identity_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

var scopePolicies = []string{
	scopedBy("subject", "{from: JWTClaim, name: iss}, {from: JWTClaim, name: sub}"),
	scopedBy("organization", "{from: JWTClaim, name: org.id}"),
	scopedBy("header", "{from: Header, name: X-Tenant}, {from: Header, name: X-User}"),
	scopedBy("cookie", "{from: Cookie, name: session}"),
	scopedBy("peer", "{from: PeerIdentity}"),
}

func scopedBy(name, scope string) string {
	return policyNamed(name, "  scope: ["+scope+"]\n  routes: [{name: pay, path: {value: /scopes/"+name+"}}]")
}

func (s *scene) scopeSpecs() {
	to := func(policy string, headers ...string) Request {
		return s.post("/scopes/"+policy, `{"amount":100}`, headers...)
	}

	Describe("by a verified token", func() {
		as := func(subject string) Request { return to("subject", s.issuers[0].bearer(`"sub":"`+subject+`"`)) }

		It("gives two users their own answers under one key, with refreshed tokens too", func() {
			ann, bob := s.runs(as("ann")), s.runs(as("bob"))
			s.replays(ann, as("ann"))
			s.replays(bob, overHTTP2(as("bob")))
		})

		It("tells the subjects of two issuers apart", func() {
			partners := func() Request { return to("subject", s.issuers[1].bearer(`"sub":"ann"`)) }
			s.runs(as("ann"))
			s.replays(s.runs(partners()), partners())
		})

		It("refuses a caller with no token or no subject", func() {
			s.runs(as("ann"))
			s.refuses("scope-missing", to("subject"), as(""), to("subject", s.issuers[0].bearer(`"name":"ann"`)))
		})

		It("gives nothing to a token that Envoy did not verify", func() {
			first := s.runs(as("ann"))
			s.answers(BeFresh(401), to("subject", newIssuer(s.issuers[0].name).bearer(`"sub":"ann"`)))
			s.refuses("scope-missing", to("subject", "Authorization: Unchecked "+s.issuers[0].token(`"sub":"ann"`)))
			s.replays(first, as("ann"))
		})

		It("reads a nested number, unless Envoy may have rounded it", func() {
			of := func(id string) Request { return to("organization", s.issuers[0].bearer(`"org":{"id":`+id+`}`)) }
			first := s.runs(of("9007199254740990"))
			s.runs(of("9007199254740991"))
			s.replays(first, of("9007199254740990"))
			s.refuses("scope-missing", of("9007199254740992"), of("[1]"))
		})
	})

	It("by headers keeps each value apart from the next", func() {
		first := s.runs(to("header", "X-Tenant: ab", "X-User: c"))
		s.runs(to("header", "X-Tenant: a", "X-User: bc"))
		s.runs(to("header", "X-Tenant: c", "X-User: ab"))
		s.replays(first, to("header", "X-User: c", "X-Tenant: ab", "X-User: c"))
		s.refuses("scope-missing", to("header", "X-Tenant: ab"), to("header", "X-Tenant: ab", "X-User: "),
			to("header", "X-Tenant: ab", "X-User: c", "X-User: d"))
	})

	It("by a cookie disregards the other cookies", func() {
		first := s.runs(to("cookie", "Cookie: a=1; session=s1"))
		s.runs(to("cookie", "Cookie: a=1; session=s2"))
		s.replays(first, to("cookie", "Cookie: session=s1"), to("cookie", "Cookie: a=2", "Cookie: session=s1"),
			overHTTP2(to("cookie", `Cookie: old_session=s2; session="s1"; b=2`)))
		s.refuses("scope-missing", to("cookie"), to("cookie", "Cookie: old_session=s1"), to("cookie", "Cookie: session=s1; session=s2"))
	})

	Describe("by a client certificate", func() {
		const cart, billing = "spiffe://shop.test/ns/shop/sa/cart", "spiffe://shop.test/ns/shop/sa/billing"

		It("gives two workloads their own answers, with renewed certificates too", func() {
			carts, billings := s.asPeer(cart).runs(to("peer")), s.asPeer(billing).runs(to("peer"))
			s.asPeer(cart).replays(carts, to("peer"), overHTTP2(to("peer")))
			s.asPeer(billing, cart).replays(billings, to("peer"))
		})

		It("refuses a caller with no certificate or no URI in it, whatever its headers say", func() {
			Expect(s.asPeer(cart).Send(to("peer"))).To(BeFresh(201))
			claimed := to("peer", "X-Forwarded-Client-Cert: URI="+cart)
			s.refuses("scope-missing", claimed)
			s.asPeer().refuses("scope-missing", claimed)
		})
	})
}
