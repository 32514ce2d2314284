package controllers_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"hapax.dev/hapax/internal/label"
)

var _ = Describe("The proxy's replicas", func() {
	var shop tenant
	BeforeEach(func() { shop = newTenant() })

	It("all confirm a policy before its filter is attached", func() {
		catchUp := holdBack(cluster.replicas[1])
		shop.create(walletWorkload + policyManifest("wallet", walletService, "deposit"))

		shop.expectUnready("wallet", "ReplicaBehind", "proxy-1 has not yet loaded")
		Expect(shop.condition("wallet", "Stalled")()).To(HavePrefix("False"))
		Expect(shop.policy("wallet").Status.EnforcedGeneration).To(BeZero())
		Expect(shop.attachments()).To(BeEmpty())
		catchUp()
		shop.expectReady("wallet")
	})

	It("all confirm an edit before the filter changes, while its neighbours stay Ready", func() {
		shop.protect()
		shop.create(policyManifest("x-payouts", walletService, "payout"))
		shop.expectReady("x-payouts")
		attachment, neighbour := shop.attachment(), shop.policy("x-payouts")

		catchUp := holdBack(cluster.replicas[0])
		patch(shop.policy("wallet"), twoRoutes)
		shop.expectUnready("wallet", "ReplicaBehind", "proxy-0")
		Expect(shop.policy("wallet").Status.EnforcedGeneration).To(BeEquivalentTo(1))
		Expect(shop.attachment()).To(Equal(attachment))

		catchUp()
		shop.expectReady("wallet")
		Expect(shop.attachment().Object["spec"]).NotTo(Equal(attachment.Object["spec"]))
		Expect(shop.policy("x-payouts")).To(Equal(neighbour))
	})

	It("all confirm a new target before the old filter goes", func() {
		old := shop.protect()
		catchUp := holdBack(cluster.replicas[0])
		patch(shop.service("wallet"), "{spec: {selector: {tier: web}}}")
		shop.expectUnready("wallet", "ReplicaBehind", "proxy-0")
		Expect(targetOf(shop.attachment())).To(Equal(old))

		catchUp()
		shop.expectReady("wallet")
		Expect(textOf(shop.attachment())).To(ContainSubstring(`"tier":"web"`))
	})

	It("are not waited for when a policy is deleted", func() {
		shop.protect()
		holdBack(cluster.replicas[0])
		remove(shop.policy("wallet"))
		Eventually(shop.attachments).Should(BeEmpty())
	})

	It("are named when they cannot be asked, unless they are on their way out", func() {
		unreachable := cluster.startReplica("proxy-2")
		DeferCleanup(unreachable.stop)
		shop.protect()
		unreachable.server.Close()

		patch(shop.policy("wallet"), twoRoutes)
		shop.expectUnready("wallet", "ReplicaBehind", "proxy-2 gives no confirmation")

		patch(unreachable.pod(), "{metadata: {finalizers: [example.com/hold]}}")
		DeferCleanup(patch, unreachable.pod(), "{metadata: {finalizers: null}}")
		remove(unreachable.pod())
		shop.expectReady("wallet")
	})

	It("when all are down, get no new target, but an edit that lets traffic pass reaches Envoy", func() {
		shop.protect()
		for _, replica := range cluster.replicas {
			replica.setReady(corev1.ConditionFalse)
			DeferCleanup(replica.setReady, corev1.ConditionTrue)
		}
		shop.expectUnready("wallet", "ProxyUnavailable", "hapax-system/hapax-proxy")

		shop.create(serviceManifest("bank", "{app: bank}", httpPort) + policyManifest("bank", "{kind: Service, name: bank}", "pay"))
		shop.expectUnready("bank", "ProxyUnavailable", "no ready pod")
		patch(shop.policy("wallet"), "{spec: {onUnavailable: Allow}}")
		Eventually(func() string { return textOf(shop.attachment()) }).Should(ContainSubstring("failure_mode_allow"))
		Expect(shop.attachment().GetAnnotations()).To(HaveKeyWithValue(label.Policies, "wallet"))

		cluster.replicas[0].setReady(corev1.ConditionTrue)
		shop.expectReady("bank")
	})

	It("keep serving while the API server is out of reach, and catch up afterwards", func() {
		cut := cluster.startWatcher("cut-off")
		DeferCleanup(cut.stop)
		target := shop.protect()
		Eventually(cut.watcher.Synced).Should(BeTrue())
		Eventually(cut.route).WithArguments(target, "/deposit").Should(Equal("wallet/deposit"))

		cut.cutOff.Store(true)
		patch(shop.policy("wallet"), twoRoutes)
		shop.expectReady("wallet")
		Eventually(cut.breaks.Load).Should(BeNumerically(">", 0))
		Expect(cut.watcher.Synced()).To(BeTrue())
		Expect(cut.route(target, "/deposit")).To(Equal("wallet/deposit"))
		Expect(cut.route(target, "/refund")).To(Equal("passes"))

		cut.cutOff.Store(false)
		Eventually(cut.route).WithArguments(target, "/refund").Should(Equal("wallet/refund"))
	})

	It("keep the last good snapshot, and a new one is not ready until it has one", func() {
		target := shop.protect()
		var newcomer *testReplica
		whileStopped(func() {
			patch(must(shop.snapshot()), "{binaryData: {snapshot.json.gz: Z2FyYmFnZQ==}}")
			newcomer = cluster.startWatcher("newcomer")
			DeferCleanup(newcomer.stop)
			Consistently(newcomer.watcher.Synced).Should(BeFalse())
			Expect(cluster.replicas[0].watcher.Synced()).To(BeTrue())
			Expect(cluster.replicas[0].route(target, "/deposit")).To(Equal("wallet/deposit"))

			remove(must(shop.snapshot()))
			Consistently(cluster.replicas[0].route).WithArguments(target, "/deposit").Should(Equal("wallet/deposit"))
		})
		Eventually(newcomer.route).WithArguments(target, "/deposit").Should(Equal("wallet/deposit"))
		Eventually(newcomer.watcher.Synced).Should(BeTrue())
	})
})
