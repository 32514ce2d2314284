package controllers_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func sidecarManifest(spec string) string {
	return "---\n{apiVersion: networking.istio.io/v1, kind: Sidecar, metadata: {name: default}, spec: " + spec + "}\n"
}

var _ = Describe("A policy that is not in force", func() {
	var shop tenant
	BeforeEach(func() { shop = newTenant() })

	type outcome struct {
		reason, words               string
		accepted, stalled, attached bool
	}
	condition := func(holds bool) string { return map[bool]string{true: "True", false: "False"}[holds] }
	wallet := serviceManifest("wallet", "{app: wallet}", httpPort)

	DescribeTable("says why", func(manifest string, want outcome) {
		shop.create(manifest + policyManifest("wallet", walletService, "deposit"))
		shop.expectUnready("wallet", want.reason, want.words)
		Expect(shop.condition("wallet", "Accepted")()).To(HavePrefix(condition(want.accepted)))
		Expect(shop.condition("wallet", "Stalled")()).To(HavePrefix(condition(want.stalled)))
		Expect(shop.policy("wallet").Status.Ancestors).To(ConsistOf(HaveField("Conditions", ContainElement(HaveField("Reason", want.reason)))))
		if want.attached {
			Eventually(shop.attachments).Should(HaveLen(1))
		} else {
			Eventually(shop.attachments).Should(BeEmpty())
		}
	},
		Entry("without its Service", "", outcome{reason: "TargetNotFound", words: "Service wallet"}),
		Entry("on a Service without a selector", serviceManifest("wallet", "{}", httpPort),
			outcome{reason: "NoSelector", words: "has a selector", stalled: true}),
		Entry("on a TCP port", serviceManifest("wallet", "{app: wallet}", "{name: tcp-api, port: 80}"),
			outcome{reason: "PortNotHTTP", words: "appProtocol", stalled: true}),
		Entry("on a named port without pods", serviceManifest("wallet", "{app: wallet}", "{port: 80, targetPort: web}"),
			outcome{reason: "NoPods", words: "named web", accepted: true}),
		Entry("on pods without a sidecar", wallet+"---\n{apiVersion: v1, kind: Pod, metadata: {name: bare, labels: {app: wallet}}, spec: {containers: [{name: app, image: app}]}}\n",
			outcome{reason: "NoSidecar", words: "Pod bare", accepted: true, stalled: true, attached: true}),
		Entry("on an excluded port", wallet+podManifest(`{name: open, labels: {app: wallet}, annotations: {traffic.sidecar.istio.io/excludeInboundPorts: "8080"}}`, ""),
			outcome{reason: "PortNotCaptured", words: "pod open", accepted: true, stalled: true, attached: true}),
	)

	It("says what does not compile", func() {
		shop.create(walletWorkload + `---
apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: wallet}
spec: {targetRefs: [{kind: Service, name: wallet}], scope: [{from: Shared}], routes: [{name: all}], hashing: {include: ["$["]}}`)
		shop.expectUnready("wallet", "Invalid", "spec.hashing.include[0]")
		Expect(shop.attachments()).To(BeEmpty())
	})

	It("is refused in Istio's root namespace", func() {
		root := tenant("istio-system")
		for _, object := range root.create(walletWorkload + policyManifest("wallet", walletService, "deposit")) {
			DeferCleanup(remove, object)
		}
		root.expectUnready("wallet", "RootNamespace", "every namespace")
		Expect(root.attachments()).To(BeEmpty())
	})

	It("follows a Sidecar of the whole mesh that hides the proxy, and keeps a filter that is attached", func() {
		shop.protect()
		sidecar := cluster.create("istio-system", sidecarManifest(`{egress: [{hosts: ["./*"]}]}`))[0]
		DeferCleanup(remove, sidecar)
		shop.expectUnready("wallet", "ProxyHidden", `"hapax-system/hapax-proxy.hapax-system.svc.cluster.local"`)

		shop.create(serviceManifest("bank", "{app: bank}", httpPort) + policyManifest("bank", "{kind: Service, name: bank}", "pay"))
		shop.expectUnready("bank", "ProxyHidden", "Sidecar istio-system/default")
		Expect(shop.attachments()).To(HaveLen(1))

		patch(sidecar, `{spec: {egress: [{hosts: ["./*", "hapax-system/*"]}]}}`)
		shop.expectReady("bank")
	})

	It("follows a named port through a rollout, and through scaling to zero", func() {
		pod := func(port int) string {
			return podManifest(fmt.Sprintf("{name: wallet-%d, labels: {app: wallet}}", port), fmt.Sprintf("{name: web, containerPort: %d}", port))
		}
		shop.create(policyManifest("wallet", walletService, "deposit"))
		shop.expectUnready("wallet", "TargetNotFound", "")
		shop.create(serviceManifest("wallet", "{app: wallet}", "{port: 80, targetPort: web}") + pod(8080) + pod(9090))
		Eventually(shop.attachments).Should(HaveLen(2))

		remove(&corev1.Pod{ObjectMeta: shop.meta("wallet-8080")})
		Eventually(shop.attachments).Should(HaveLen(1))
		remove(&corev1.Pod{ObjectMeta: shop.meta("wallet-9090")})
		patch(shop.policy("wallet"), twoRoutes)
		shop.expectReady("wallet")
		Expect(textOf(shop.attachment())).To(ContainSubstring(`"destinationPort":9090`))
	})

	It("says so when a finalizer holds it", func() {
		shop.protect()
		patch(shop.policy("wallet"), "{metadata: {finalizers: [example.com/hold]}}")
		remove(shop.policy("wallet"))
		shop.expectUnready("wallet", "Deleting", "no longer enforced")
		Expect(shop.attachments()).To(BeEmpty())
		Expect(shop.policy("wallet").Status.EnforcedGeneration).To(BeZero())
		patch(shop.policy("wallet"), "{metadata: {finalizers: null}}")
	})

	It("passes on why its filter is refused, and does not hold up the others", func() {
		for _, object := range cluster.create("", `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-vault}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [networking.istio.io], apiVersions: ["*"], operations: [CREATE], resources: [envoyfilters]}]}
  validations: [{expression: "!object.metadata.name.contains('vault')", message: the vault takes no filters}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-vault}
spec: {policyName: no-vault, validationActions: [Deny]}`) {
			DeferCleanup(remove, object)
		}
		Eventually(func() error {
			probe := decodeOne("{apiVersion: networking.istio.io/v1alpha3, kind: EnvoyFilter, metadata: {namespace: default, name: vault}, spec: {}}")
			return cluster.Create(ctx, probe, client.DryRunAll)
		}).ShouldNot(Succeed())

		shop.create(serviceManifest("vault", "{app: vault}", httpPort) + policyManifest("vault", "{kind: Service, name: vault}", "open"))
		shop.expectUnready("vault", "ApplyFailed", "the vault takes no filters")
		shop.protect()
	})

	It("notices Istio and Envoy Gateway leaving and arriving, with no restart", func() {
		crds := append(readCRDs("testdata/envoy-gateway-crds.yaml", "EnvoyExtensionPolicy"), cluster.istioCRDs...)
		for _, crd := range crds {
			remove(&apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: crd.Name}})
		}
		shop.create(walletWorkload + routeManifest + policyManifest("wallet", walletService, "deposit") + policyManifest("edge", walletRoute, "deposit"))
		shop.expectUnready("wallet", "IstioNotInstalled", "Install Istio")
		whileStopped(func() { patch(shop.policy("wallet"), twoRoutes) })
		shop.expectUnready("wallet", "IstioNotInstalled", "Install Istio")
		shop.expectUnready("edge", "EnvoyGatewayNotInstalled", "Install Envoy Gateway")

		cluster.installCRDs(crds)
		shop.expectReady("wallet")
		shop.expectUnready("edge", "GatewayPending", "")
		Eventually(shop.attachments).Should(HaveLen(2))
		expectRepaired(shop.attachments()[0], remove)
	})
})
