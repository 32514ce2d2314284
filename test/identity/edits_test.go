package identity_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

// editSpecs are about what becomes of a record when its policy is edited.
func (s *scene) editSpecs() {
	const byUser, byTenant = "scope: [{from: Header, name: X-User}]", "scope: [{from: Header, name: X-Tenant}]"
	order := func(body string) Request { return s.post("/orders", body, "X-User: u1", "X-Tenant: t1") }

	// edit adds one policy to the standing ones. It returns a path that is protected once the edit is in force.
	edit := func(name string, fields ...string) string {
		probe := "/" + NewKey()
		fields = append(fields, "routes: [{name: order, path: {value: /orders}}, {name: probe, path: {value: "+probe+"}}]")
		s.EditPolicy(s.policyFile(policyNamed(name, "  "+strings.Join(fields, "\n  "))))
		return probe
	}
	apply := func(name string, fields ...string) {
		GinkgoHelper()
		Eventually(s.Send).WithArguments(Request{Target: edit(name, fields...)}).Should(BeProblem(400, "key-missing"))
	}

	It("still matches the same bytes after the hashing rules change", func() {
		apply("orders", byUser)
		first := s.runs(order(`{"amount":1,"sentAt":1}`))
		for _, hashing := range []string{"{include: [$.amount]}", "{body: Raw}"} {
			apply("orders", byUser, "hashing: "+hashing)
			s.replays(first, order(`{"amount":1,"sentAt":1}`))
			s.refusesAsReused(order(`{"amount":2,"sentAt":1}`))
		}
	})

	It("outlives a rename that keeps the keyspace, and no other", func() {
		apply("orders", byUser)
		first := s.runs(order("{}"))
		apply("purchases", byUser, "keyspace: orders")
		s.replays(first, order("{}"))
		apply("purchases", byUser)
		s.runs(order("{}"))
	})

	It("is not forgotten by a new scope, unless the keyspace changes too", func() {
		apply("orders", byUser)
		first := s.runs(order("{}"))
		edit("orders", byTenant)
		Eventually(func() float64 { return s.Metric("hapax_policy_reload_failures_total") }).Should(Equal(1.0))
		s.replays(first, order("{}"))

		apply("orders", byTenant, "keyspace: orders-by-tenant")
		s.runs(order("{}"))
	})
}
