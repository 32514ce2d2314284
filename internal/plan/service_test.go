package plan_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/plan"
)

var _ = Describe("A Service", func() {
	protected := policy("wallet", walletService, deposit)

	DescribeTable("has a port protected only if Istio reads HTTP there", func(port string, reads bool) {
		planned := planOf(service("wallet", "{app: wallet}", port) + protected)
		if reads {
			Expect(planned.Targets).To(HaveLen(1))
		} else {
			Expect(planned.Targets).To(BeEmpty())
			expectFinding(planned, "wallet", "PortNotHTTP")
		}
	},
		Entry(nil, "{name: http-api, port: 80}", true),
		Entry(nil, "{name: grpc-web, port: 80}", true),
		Entry(nil, "{name: api, port: 80}", true),
		Entry(nil, "{name: tcp, port: 80, appProtocol: HTTP}", true),
		Entry(nil, "{port: 80, appProtocol: kubernetes.io/h2c}", true),
		Entry(nil, "{name: http, port: 3306}", true),
		Entry(nil, "{name: api, port: 3306}", false),
		Entry(nil, "{name: https, port: 443}", false),
		Entry(nil, "{name: http, port: 80, appProtocol: tcp}", false),
		Entry(nil, "{name: http, port: 80, protocol: UDP}", false),
	)

	It("is protected on the pods' side of each HTTP port, or of the one that is named", func() {
		ports := service("wallet", "{app: wallet}", httpPort+", {name: grpc, port: 9000}, {name: tcp-db, port: 5432}")
		Expect(seating(planOf(ports + protected))).To(ConsistOf("app=wallet 8080: wallet/deposit", "app=wallet 9000: wallet/deposit"))
		Expect(seating(planOf(ports + policy("wallet", "{kind: Service, name: wallet, sectionName: grpc}", deposit)))).To(ConsistOf("app=wallet 9000: wallet/deposit"))
		expectFinding(planOf(ports+policy("wallet", "{kind: Service, name: wallet, sectionName: web}", deposit)), "wallet", "TargetNotFound: Service wallet has no port named web")
	})

	It("keeps its target when Argo Rollouts points it at a new release", func() {
		release := func(hash string) string {
			return planOf(service("wallet", "{app: wallet, rollouts-pod-template-hash: "+hash+"}", httpPort) + protected).Targets[0].ID
		}
		Expect(release("blue")).To(Equal(release("green")))
	})

	It("shares one filter with its canary", func() {
		planned := planOf(wallet + service("canary", "{app: wallet, track: canary}", httpPort) + policy("wallet", "{kind: Service, name: canary}, "+walletService, deposit))
		Expect(seating(planned)).To(ConsistOf("app=wallet 8080: wallet/deposit"))
		expectFinding(planned, "wallet", "")
	})

	annotated := func(annotation string) string {
		return pod("wallet-0, labels: {app: wallet}, annotations: {" + annotation + "}")
	}
	DescribeTable("reports the pods that no filter would reach", func(manifest, want string) {
		in := input(wallet + manifest + protected)
		expectFinding(planFor(in), "wallet", want)

		By("and still does with what the operator keeps of a pod")
		in.Mesh.Pods[0] = *plan.TrimPod(&in.Mesh.Pods[0])
		expectFinding(planFor(in), "wallet", want)
	},
		Entry("a native sidecar", object("Pod", "wallet-0, labels: {app: wallet}", "{initContainers: [{name: istio-proxy, restartPolicy: Always}]}"), ""),
		Entry("an init container of that name", object("Pod", "wallet-0, labels: {app: wallet}", "{initContainers: [{name: istio-proxy}]}"), "NoSidecar"),
		Entry("a bare pod of another workload", object("Pod", "bank-0, labels: {app: bank}", "{}"), ""),
		Entry("a bare pod that has finished", object("Pod", "job, labels: {app: wallet}", "{}, status: {phase: Succeeded}"), ""),
		Entry("an excluded port", annotated(`traffic.sidecar.istio.io/excludeInboundPorts: "9090, 8080"`), "PortNotCaptured"),
		Entry("another excluded port", annotated(`traffic.sidecar.istio.io/excludeInboundPorts: "80"`), ""),
		Entry("a port that is not included", annotated(`traffic.sidecar.istio.io/includeInboundPorts: ""`), "PortNotCaptured"),
		Entry("no interception", annotated(`sidecar.istio.io/interceptionMode: NONE`), "PortNotCaptured"),
	)

	egress := func(name, hosts string) string { return object("Sidecar", name, "{egress: [{hosts: ["+hosts+"]}]}") }
	DescribeTable("follows the one Sidecar that Istio applies", func(sidecars, want string) {
		planned := planOf(wallet + pod("wallet-0, labels: {app: wallet}") + sidecars + protected)
		expectFinding(planned, "wallet", want)
	},
		Entry("that shows only its own namespace", egress("default", `"./*"`), "ProxyHidden: Sidecar shop/default"),
		Entry("that shows the proxy by name", egress("default", `"*/hapax-proxy.hapax-system.svc.cluster.local"`), ""),
		Entry("that shows it by a wildcard", egress("default", `"hapax-system/*.svc.cluster.local"`), ""),
		Entry("that excludes it", egress("default", `"*/*", "~hapax-system/*"`), "ProxyHidden"),
		Entry("that shows it on another port", object("Sidecar", "default", `{egress: [{port: {number: 80}, hosts: ["*/*"]}]}`), "ProxyHidden"),
		Entry("the namespace's before the mesh's", egress("mesh, namespace: istio-system", `"./*"`)+egress("default", `"*/*"`), ""),
		Entry("the workload's before the namespace's",
			egress("default", `"*/*"`)+object("Sidecar", "own", `{workloadSelector: {labels: {app: wallet}}, egress: [{hosts: ["./*"]}]}`), "ProxyHidden: Sidecar shop/own"),
		Entry("not another workload's", object("Sidecar", "own", `{workloadSelector: {labels: {app: bank}}, egress: [{hosts: ["./*"]}]}`), ""),
		Entry("that lists the port as HTTP", object("Sidecar", "default", `{ingress: [{port: {number: 8080, protocol: HTTP}}]}`), ""),
		Entry("that lists it as TCP", object("Sidecar", "default", `{ingress: [{port: {number: 8080, protocol: TCP}}]}`), "PortNotCaptured"),
	)
})
