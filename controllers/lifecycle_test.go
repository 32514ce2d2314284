package controllers_test

import (
	"fmt"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/label"
	"hapax.dev/hapax/internal/snapshot"
)

var _ = Describe("A policy on a Service", func() {
	var shop tenant
	BeforeEach(func() { shop = newTenant() })

	It("is published, then supported, then attached, and only then Ready", func() {
		target := shop.protect()

		attachment, support, policy := shop.attachment(), shop.support(), shop.policy("wallet")
		Expect(support).To(HaveLen(1))
		Expect(revisionOf(must(shop.snapshot()))).To(BeNumerically("<", revisionOf(support[0])))
		Expect(revisionOf(support[0])).To(BeNumerically("<", revisionOf(attachment)))
		Expect(revisionOf(attachment)).To(BeNumerically("<", revisionOf(policy)))

		for _, replica := range cluster.replicas {
			Expect(replica.route(target, "/deposit")).To(Equal("wallet/deposit"))
			known, _ := replica.registry.Lookup(target)
			Expect(known.Admits(tokenOf(attachment))).To(BeTrue())
			Expect(known.Admits(tokenOf(support[0]))).To(BeTrue())
		}
		Expect(policy.Status.Mode).To(Equal("Enforce"))
		Expect(shop.condition("wallet", "Ready")()).To(ContainSubstring("one more request unprotected"))
		Expect(policy.Status.Ancestors).To(ConsistOf(And(
			HaveField("AncestorRef", v1alpha1.TargetRef{Kind: "Service", Name: "wallet"}),
			HaveField("Conditions", HaveEach(HaveField("Status", BeEquivalentTo("True")))),
		)))
		Expect(shop.condition("wallet", "Stalled")()).To(HavePrefix("False"))
	})

	It("comes to rest", func() {
		shop.protect()
		revisions := func() []int {
			return []int{revisionOf(shop.policy("wallet")), revisionOf(shop.attachment()), revisionOf(must(shop.snapshot()))}
		}
		before := revisions()
		shop.create(podManifest("{name: wallet-1, labels: {app: wallet}}", ""))
		Consistently(revisions).Should(Equal(before))
	})

	It("takes an edit without touching the listener or the clusters", func() {
		target := shop.protect()
		support := shop.support()

		patch(shop.policy("wallet"), twoRoutes)
		patch(shop.policy("wallet"), "{spec: {mode: Observe, maxRequestSize: 8Mi}}")
		shop.expectReady("wallet")
		Expect(cluster.replicas[0].route(target, "/refund")).To(Equal("wallet/refund"))
		Expect(textOf(shop.attachment())).To(ContainSubstring("failure_mode_allow"))
		Expect(shop.policy("wallet").Status.Mode).To(Equal("Observe"))
		Expect(shop.support()).To(Equal(support))
	})

	It("shares a filter with other policies on the same pods, and the oldest wins a route", func() {
		target := shop.protect()
		shop.create(serviceManifest("alias", "{app: wallet}", "{name: http, port: 81, targetPort: 8080}") +
			policyManifest("x-refunds", walletService, "refund") + policyManifest("y-rival", "{kind: Service, name: alias}", "deposit"))

		shop.expectReady("x-refunds")
		shop.expectUnready("y-rival", "Conflicted", "older policy wallet")
		Expect(shop.policy("y-rival").Status.EnforcedGeneration).To(BeZero())
		Expect(shop.attachment().GetAnnotations()).To(HaveKeyWithValue(label.Policies, "wallet,x-refunds"))
		expectRoute(target, "/deposit", "wallet/deposit")

		remove(shop.policy("wallet"))
		shop.expectReady("y-rival")
		expectRoute(target, "/deposit", "y-rival/deposit")
	})

	DescribeTable("keeps its last accepted generation through a rejected edit and a restart", func(edit, reason string) {
		target := shop.protect()
		attachment := shop.attachment()

		patch(shop.policy("wallet"), edit)
		shop.expectUnready("wallet", "EditRejected", "generation 1 stays")
		whileStopped(func() { patch(shop.policy("wallet"), "{spec: {ttl: 1h}}") })
		shop.expectUnready("wallet", "EditRejected", "Generation 3 is rejected, and generation 1 stays")
		Expect(shop.condition("wallet", "Accepted")()).To(HavePrefix("False " + reason))
		Expect(shop.condition("wallet", "Stalled")()).To(HavePrefix("True EditRejected"))
		Expect(shop.policy("wallet").Status.EnforcedGeneration).To(BeEquivalentTo(1))
		Expect(shop.attachment()).To(Equal(attachment))
		expectRoute(target, "/deposit", "wallet/deposit")

		patch(shop.policy("wallet"), "{spec: {hashing: null, targetRefs: ["+walletService+"]}}")
		shop.expectReady("wallet")
	},
		Entry("a JSONPath that does not parse", badJSONPath, "Invalid"),
		Entry("a mistyped target", "{spec: {targetRefs: [{kind: Service, name: walet}]}}", "TargetNotFound"),
	)

	It("loses its filter at once when deleted, and the rest only after the drain and its longest timeout", func() {
		target := shop.protect()
		patch(shop.policy("wallet"), "{spec: {timeout: 10m}}")
		shop.expectReady("wallet")
		patch(shop.policy("wallet"), "{spec: {timeout: 100ms}}")
		shop.expectReady("wallet")

		remove(shop.policy("wallet"))
		Eventually(shop.attachments).Should(BeEmpty())
		Eventually(func() []snapshot.Target { return must(snapshot.Decode(must(shop.snapshot()))).Targets }).Should(ConsistOf(HaveField("Expires", Not(BeZero()))))
		Consistently(shop.support).WithTimeout(cluster.options.EnvoyDrain * 3 / 2).Should(HaveLen(1))
		expectRoute(target, "/deposit", "wallet/deposit")
	})

	It("leaves nothing behind, even if it was deleted while the operator was down", func() {
		target := shop.protect()
		whileStopped(func() { remove(shop.policy("wallet")) })

		Eventually(shop.hasSnapshot).Should(BeFalse())
		Expect(shop.attachments()).To(BeEmpty())
		Expect(shop.support()).To(BeEmpty())
		expectRoute(target, "/deposit", "refused")
	})

	It("is refused alone when the snapshot has no room for it", func() {
		shop.protect()
		random := rand.New(rand.NewPCG(1, 2)) // for text that does not compress
		huge := &v1alpha1.IdempotencyPolicy{ObjectMeta: shop.meta("x-huge"), Spec: shop.policy("wallet").Spec}
		huge.Spec.TargetRefs[0].Name = "elsewhere"
		for route := range 170 {
			hashing := &v1alpha1.Hashing{}
			for range 32 {
				name := make([]byte, 256)
				for i := range name {
					name[i] = byte('?' + random.IntN(64))
					if name[i] == '\\' {
						name[i] = '0'
					}
				}
				hashing.IgnoreQuery = append(hashing.IgnoreQuery, string(name))
			}
			huge.Spec.Routes = append(huge.Spec.Routes, v1alpha1.Route{Name: fmt.Sprint("r", route), Settings: v1alpha1.Settings{Hashing: hashing}})
		}
		Expect(cluster.Create(ctx, huge)).To(Succeed())

		shop.expectUnready("x-huge", "SnapshotTooLarge", "1 MiB")
		remove(huge)
		shop.expectReady("wallet")
	})

	It("shows each change of readiness in an event and in the metric", func() {
		shop.protect()
		metrics := func() (string, error) { return fetch(cluster.options.MetricsAddress, "/metrics") }
		series := `hapax_policy_ready{namespace="` + string(shop) + `",policy="wallet",reason=`
		Eventually(metrics).Should(ContainSubstring(series + `"Attached"} 1`))

		patch(shop.policy("wallet"), badJSONPath)
		Eventually(metrics).Should(And(ContainSubstring(series+`"EditRejected"} 0`), Not(ContainSubstring(series+`"Attached"}`))))
		Eventually(func() ([]eventsv1.Event, error) {
			var events eventsv1.EventList
			err := cluster.List(ctx, &events, client.InNamespace(string(shop)))
			return events.Items, err
		}).Should(ContainElements(
			And(HaveField("Reason", "Attached"), HaveField("Type", corev1.EventTypeNormal), HaveField("Series", BeNil())),
			And(HaveField("Reason", "EditRejected"), HaveField("Type", corev1.EventTypeWarning), HaveField("Series", BeNil())),
		))

		remove(shop.policy("wallet"))
		Eventually(metrics).ShouldNot(ContainSubstring(series))
	})
})
