package controllers_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"hapax.dev/hapax/internal/wire"
)

const (
	walletRoute   = "{kind: HTTPRoute, name: wallet}"
	routeManifest = `---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: wallet}
spec: {parentRefs: [{name: edge}], rules: [{name: read}, {name: pay}]}
`
	gatewayManifest = `---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: envoy
  listeners: [{name: http, port: 80, protocol: HTTP}]
  infrastructure: {parametersRef: {group: gateway.envoyproxy.io, kind: EnvoyProxy, name: edge}}
`
)

// judge writes the status that Envoy Gateway would.
func judge(child *unstructured.Unstructured, accepted, reason, message string) {
	GinkgoHelper()
	Expect(cluster.Status().Patch(ctx, child, mergePatch(fmt.Sprintf(`
status:
  ancestors:
  - ancestorRef: {group: gateway.networking.k8s.io, kind: Gateway, namespace: %s, name: edge}
    controllerName: gateway.envoyproxy.io/gatewayclass-controller
    conditions: [{type: Accepted, status: "%s", reason: %s, message: %s, observedGeneration: %d, lastTransitionTime: "2026-01-01T00:00:00Z"}]`,
		child.GetNamespace(), accepted, reason, message, child.GetGeneration())))).To(Succeed())
}

var _ = Describe("A policy on a route", func() {
	var shop tenant
	BeforeEach(func() {
		shop = newTenant()
		shop.create(gatewayManifest + routeManifest)
	})
	protect := func() (target string) {
		GinkgoHelper()
		shop.create(policyManifest("wallet", walletRoute, "deposit"))
		shop.expectUnready("wallet", "GatewayPending", "Gateway "+string(shop)+"/edge")
		judge(shop.attachment(), "True", "Accepted", "ok")
		shop.expectReady("wallet")
		return targetOf(shop.attachment())
	}

	It("gets its grant and its token before the extension policy, and loses them after it", func() {
		shop.create(policyManifest("wallet", walletRoute, "deposit"))
		Eventually(shop.attachments).Should(HaveLen(1))
		child := shop.attachment()
		Expect(shop.support()).To(HaveLen(2))
		for _, support := range shop.support() {
			Expect(revisionOf(support)).To(BeNumerically("<", revisionOf(child)))
			Expect(support.GetName()).To(Equal(tokenOf(child)))
			Expect(support.GetNamespace()).To(Equal(home))
		}
		target := wire.GatewayTarget(tokenOf(child))
		known, _ := cluster.replicas[0].registry.Lookup(target)
		Expect(known.Admits(tokenOf(child))).To(BeTrue())

		remove(shop.policy("wallet"))
		Eventually(func() bool {
			supported := len(shop.support()) == 2
			attached := len(shop.attachments()) > 0
			Expect(supported || !attached).To(BeTrue())
			return attached
		}).Should(BeFalse())
		Eventually(shop.support).Should(BeEmpty())
		expectRoute(target, "/deposit", "refused")
	})

	It("mirrors Envoy Gateway's verdict, and says that it runs Inline", func() {
		protect()
		Expect(shop.condition("wallet", "Ready")()).To(ContainSubstring("Inline"))
		judge(shop.attachment(), "False", "Invalid", "service "+tokenOf(shop.attachment())+" not found")
		shop.expectUnready("wallet", "GatewayRejected", "(Invalid): service <token> not found")
	})

	It("takes an edit without changing the gateway's configuration", func() {
		target := protect()
		patch(shop.policy("wallet"), twoRoutes)
		shop.expectReady("wallet")
		Expect(shop.attachment().GetGeneration()).To(BeEquivalentTo(1))
		expectRoute(target, "/refund", "wallet/refund")
	})

	It("is repaired", func() {
		protect()
		for _, object := range append(shop.support(), shop.attachment()) {
			if object.GetKind() == "Service" {
				expectRepaired(object, by("{spec: {selector: {app: proxy}}}"))
			}
			expectRepaired(object, remove)
		}
	})

	It("gives a rule a target of its own, which also has the policies of the whole route", func() {
		whole := protect()
		shop.create(policyManifest("x-refunds", "{kind: HTTPRoute, name: wallet, sectionName: pay}", "refund"))
		var rule *unstructured.Unstructured
		Eventually(shop.attachments).Should(ContainElement(WithTransform(textOf, ContainSubstring(`"sectionName":"pay"`)), &rule))
		expectRoute(targetOf(rule), "/refund", "x-refunds/refund")
		expectRoute(targetOf(rule), "/deposit", "wallet/deposit")
		expectRoute(whole, "/refund", "passes")

		remove(shop.policy("x-refunds"))
		Eventually(shop.support).Should(HaveExactElements(WithTransform(targetOf, Equal(whole)), WithTransform(targetOf, Equal(whole))))
	})

	It("protects a GRPCRoute", func() {
		shop.create("{apiVersion: gateway.networking.k8s.io/v1, kind: GRPCRoute, metadata: {name: wallet}, spec: {parentRefs: [{name: edge}]}}\n" +
			policyManifest("wallet", "{kind: GRPCRoute, name: wallet}", "pay.Payments"))
		Eventually(shop.attachments).Should(HaveLen(1))
		expectRoute(targetOf(shop.attachment()), "/pay.Payments/Create", "wallet/pay.Payments")
	})

	It("refuses Detached", func() {
		protect()
		patch(shop.policy("wallet"), "{spec: {execution: Detached}}")
		Eventually(shop.condition("wallet", "Accepted")).Should(HavePrefix("False DetachedUnsupported"))
		Expect(shop.policy("wallet").Status.EnforcedGeneration).To(BeEquivalentTo(1))
	})

	It("does not displace the Gateway's own extension policy", func() {
		foreign := shop.create(`
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyExtensionPolicy
metadata: {name: waf}
spec: {targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge}], lua: [{type: Inline, inline: "-- the firewall"}]}`)[0]
		shop.create(policyManifest("wallet", walletRoute, "deposit"))
		shop.expectUnready("wallet", "ForeignPolicy", string(shop)+"/waf applies to Gateway edge")
		Expect(shop.attachments()).To(BeEmpty())

		remove(foreign)
		Eventually(shop.attachments).Should(HaveLen(1))
	})

	It("warns while it runs before authorization, or the gateway retries", func() {
		protect()
		Expect(shop.condition("wallet", "Warning")()).To(And(HavePrefix("True RunsBeforeAuthorization"), ContainSubstring("filterOrder")))

		shop.create(`
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata: {name: edge}
spec:
  filterOrder:
  - {name: envoy.filters.http.ext_proc, after: envoy.filters.http.rbac}
  - {name: envoy.filters.http.ext_proc, after: envoy.filters.http.local_ratelimit}
  - {name: envoy.filters.http.ext_proc, after: envoy.filters.http.ratelimit}`)
		Eventually(shop.condition("wallet", "Warning")).Should(BeEmpty())

		shop.create(`
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata: {name: again}
spec: {targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge}], retry: {numRetries: 3}}`)
		Eventually(shop.condition("wallet", "Warning")).Should(HavePrefix("True GatewayRetries: BackendTrafficPolicy " + string(shop) + "/again"))
	})

	It("fails open while it only observes, and warns once it cannot", func() {
		protect()
		patch(shop.policy("wallet"), "{spec: {mode: Observe}}")
		shop.expectUnready("wallet", "GatewayPending", "")
		Expect(textOf(shop.attachment())).To(ContainSubstring(`"failOpen":true`))
		Expect(shop.condition("wallet", "Warning")()).NotTo(ContainSubstring("cannot fail open"))

		shop.create(policyManifest("x-refunds", walletRoute, "refund"))
		Eventually(shop.condition("wallet", "Warning")).Should(ContainSubstring("Route deposit cannot fail open on HTTPRoute wallet"))
		Expect(textOf(shop.attachment())).To(ContainSubstring(`"failOpen":false`))
	})

	It("writes nothing more once it is in force", func() {
		protect()
		child := shop.attachment()
		writes := func() int {
			return cluster.writes.mentioning(tokenOf(child)) + cluster.writes.mentioning(string(shop)+"/envoyextensionpolicies")
		}
		before := writes()
		shop.create(podManifest("{name: bystander}", ""))
		Consistently(writes).Should(Equal(before))
	})
})
