package plan_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Two policies", func() {
	DescribeTable("on one target leave each request to the older", func(older, newer, seats, finding string) {
		planned := planOf(wallet + policy("a", walletService, older) + policy("b", walletService, newer))
		Expect(seating(planned)).To(ConsistOf("app=wallet 8080: " + seats))
		expectFinding(planned, "a", "")
		expectFinding(planned, "b", finding)
	},
		Entry("other paths", deposit, refund, "a/deposit b/refund", ""),
		Entry("other methods", deposit, "{name: put, methods: [PUT], path: {value: /deposit}}", "a/deposit b/put", ""),
		Entry("other hosts", "{name: eu, hostnames: [eu.example]}", "{name: us, hostnames: [us.example]}", "a/eu b/us", ""),
		Entry("a newer catch-all", deposit, "{name: rest}", "a/deposit b/rest", ""),
		Entry("an older catch-all", "{name: all}", deposit, "a/all", "Conflicted: Route deposit is also claimed by the older policy a"),
		Entry("one route of two", deposit, deposit+", "+refund, "a/deposit b/refund", "Conflicted: Route deposit"),
		Entry("another spelling", deposit, "{name: loud, path: {value: /DEPOSIT/}}", "a/deposit", "Conflicted: Route loud"),
		Entry("one method of two", deposit, "{name: both, methods: [POST, PUT], path: {value: /deposit}}", "a/deposit b/both", "Conflicted: Route both"),
	)

	It("are ranked by age before name, in whichever order they are listed", func() {
		in := input(wallet + policy(`a, creationTimestamp: "2026-02-01T00:00:00Z"`, walletService, deposit) + policy(`b, creationTimestamp: "2026-01-01T00:00:00Z"`, walletService, deposit))
		first := planFor(in)
		Expect(seating(first)).To(ConsistOf("app=wallet 8080: b/deposit"))
		slices.Reverse(in.Policies)
		Expect(planFor(in).ConfigMap).To(Equal(first.ConfigMap))
	})

	Describe("that reach a pod by different selectors", func() {
		services := wallet + service("web", "{tier: web}", httpPort)
		both := services + pod("wallet-0, labels: {app: wallet, tier: web}")
		const web = "{kind: Service, name: web}"

		It("never both take one request", func() {
			planned := planOf(both + policy("a", walletService, deposit) + policy("b", web, "{name: all}, "+refund))
			Expect(seating(planned)).To(ConsistOf("app=wallet 8080: a/deposit", "tier=web 8080: b/refund"))
			expectFinding(planned, "b", "Conflicted: Route all overlaps a route of the older policy a")
		})

		It("do not meet while no pod has both labels", func() {
			expectFinding(planOf(services+policy("a", walletService, deposit)+policy("b", web, deposit)), "b", "")
		})

		It("are reported even if they are one policy", func() {
			planned := planOf(both + policy("a", walletService+", "+web, deposit))
			Expect(planned.Targets).To(HaveLen(1))
			expectFinding(planned, "a", "Conflicted: Service web shares pods")
		})
	})

	DescribeTable("on a route and one of its rules both apply to the rule", func(whole, rule, seats string) {
		planned := planOf(object("HTTPRoute", "wallet", "{rules: [{name: read}, {name: pay}]}") +
			policy(whole, walletRoute, deposit) + policy(rule, "{kind: HTTPRoute, name: wallet, sectionName: pay}", refund))
		Expect(seating(planned)).To(ConsistOf("wallet: "+whole+"/deposit", "wallet/pay: "+seats))
	},
		Entry("the route's is older", "a", "b", "a/deposit b/refund"),
		Entry("the rule's is older", "b", "a", "a/refund b/deposit"),
	)
})
