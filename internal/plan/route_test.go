package plan_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"hapax.dev/hapax/internal/envoygateway"
)

// filterOrder takes moves of ext_proc, such as "after rbac".
func filterOrder(name string, moves ...string) string {
	for i, move := range moves {
		moves[i] = "{name: envoy.filters.http.ext_proc, " + strings.Replace(move, " ", ": envoy.filters.http.", 1) + "}"
	}
	return object("EnvoyProxy", name, "{filterOrder: ["+strings.Join(moves, ", ")+"]}")
}

var _ = Describe("A route", func() {
	const (
		payRule   = "{kind: HTTPRoute, name: wallet, sectionName: pay}"
		readRule  = "{kind: HTTPRoute, name: wallet, sectionName: read}"
		edge      = "{kind: Gateway, name: edge}"
		observed  = "{name: observed, mode: Observe, path: {value: /observed}}"
		theParent = "parentRefs: [{name: edge, sectionName: https}]"
	)
	route := object("HTTPRoute", "wallet, labels: {team: pay}", "{"+theParent+", rules: [{name: read}, {name: pay}]}")
	gateway := object("Gateway", "edge", "{gatewayClassName: envoy}") + object("GatewayClass", "envoy", "{parametersRef: {namespace: shop, name: class}}")
	sound := gateway + filterOrder("class", "after rbac", "after local_ratelimit", "after ratelimit")

	foreign := func(name, targets string) string { return object("EnvoyExtensionPolicy", name, "{"+targets+"}") }
	DescribeTable("is held back where someone else's extension policy applies", func(manifest, target string, held bool) {
		planned := planOf(sound + route + manifest + policy("wallet", target, deposit))
		Expect(planned.Targets[0].Held).To(Equal(held))
		expectFinding(planned, "wallet", map[bool]string{true: "ForeignPolicy"}[held])
	},
		Entry("on the route", foreign("waf", "targetRefs: ["+walletRoute+"]"), walletRoute, true),
		Entry("by the older field", foreign("waf", "targetRef: "+walletRoute), payRule, true),
		Entry("by label", foreign("waf", "targetSelectors: [{kind: HTTPRoute, matchLabels: {team: pay}}]"), walletRoute, true),
		Entry("on one of its rules", foreign("waf", "targetRefs: ["+readRule+"]"), walletRoute, true),
		Entry("on its listener", foreign("waf", "targetRefs: [{kind: Gateway, name: edge, sectionName: https}]"), walletRoute, true),
		Entry("not on another rule", foreign("waf", "targetRefs: ["+readRule+"]"), payRule, false),
		Entry("not on another listener", foreign("waf", "targetRefs: [{kind: Gateway, name: edge, sectionName: http}]"), walletRoute, false),
		Entry("not by another label", foreign("waf", "targetSelectors: [{kind: HTTPRoute, matchLabels: {team: ads}}]"), walletRoute, false),
		Entry("not on a namesake elsewhere", foreign("waf, namespace: bank", "targetRefs: ["+walletRoute+"]"), walletRoute, false),
	)

	It("is held back by a policy on the Gateway above its ListenerSet", func() {
		expectFinding(planOf(sound+object("ListenerSet", "extra", "{parentRef: {name: edge}}")+foreign("waf", "targetRefs: ["+edge+"]")+
			object("HTTPRoute", "wallet", "{parentRefs: [{kind: ListenerSet, name: extra}]}")+policy("wallet", walletRoute, deposit)), "wallet", "ForeignPolicy")
	})

	DescribeTable("has a warning unless every guard runs first", func(manifest, want string) {
		expectFinding(planOf(manifest+route+policy("wallet", walletRoute, deposit)), "wallet", want)
	},
		Entry("the default order", gateway, "RunsBeforeAuthorization: On Gateway shop/edge"),
		Entry("the cure", sound, ""),
		Entry("the last guard alone, which may not be in use", gateway+filterOrder("class", "after ratelimit"), "RunsBeforeAuthorization"),
		Entry("the cure backwards", gateway+filterOrder("class", "after ratelimit", "after local_ratelimit", "after rbac"), "RunsBeforeAuthorization"),
		Entry("the Gateway's own settings, which replace its class's",
			strings.Replace(sound, "gatewayClassName: envoy", "gatewayClassName: envoy, infrastructure: {parametersRef: {name: own}}", 1)+filterOrder("own"), "RunsBeforeAuthorization"),
	)

	traffic := func(name, target, rest string) string {
		return object("BackendTrafficPolicy", name, "{targetRefs: ["+target+"], "+rest+"}")
	}
	retrying := route + traffic("wide", edge, "retry: {}")
	DescribeTable("has a warning where the gateway may send a request twice", func(manifest, target, want string) {
		expectFinding(planOf(sound+manifest+policy("wallet", target, deposit)), "wallet", want)
	},
		Entry("by its own rule", object("HTTPRoute", "wallet", "{rules: [{name: read, retry: {}}, {name: pay}]}"), walletRoute, "GatewayRetries: The retry of HTTPRoute wallet"),
		Entry("not by another rule", object("HTTPRoute", "wallet", "{rules: [{name: read, retry: {}}, {name: pay}]}"), payRule, ""),
		Entry("by its policy", route+traffic("own", walletRoute, "retry: {retryOn: {triggers: [connect-failure, 5xx]}}"), walletRoute, "GatewayRetries: BackendTrafficPolicy shop/own"),
		Entry("not before the request is sent", route+traffic("own", walletRoute, "retry: {retryOn: {triggers: [connect-failure]}}"), walletRoute, ""),
		Entry("by its Gateway's policy", retrying, walletRoute, "GatewayRetries: BackendTrafficPolicy shop/wide"),
		Entry("not if its own replaces that", retrying+traffic("own", walletRoute, "timeout: {}"), walletRoute, ""),
		Entry("if its own is merged with that", retrying+traffic("own", walletRoute, "mergeType: StrategicMerge"), walletRoute, "GatewayRetries"),
		Entry("not if its own turns retries off", retrying+traffic("own", walletRoute, "mergeType: StrategicMerge, retry: {numRetries: 0}"), walletRoute, ""),
		Entry("if only one rule turns them off", retrying+traffic("own", readRule, "retry: {numRetries: 0}"), walletRoute, "GatewayRetries"),
	)

	DescribeTable("fails open only if all of it is observed HTTP, and says so otherwise", func(policies string, open bool, want string) {
		planned := planOf(sound + route + object("GRPCRoute", "wallet", "{}") + policies)
		Expect(planned.Targets[0].FailsOpen()).To(Equal(open))
		expectFinding(planned, "a", want)
	},
		Entry("Observe", policy("a", walletRoute, observed), true, ""),
		Entry("Enforce", policy("a", walletRoute, deposit), false, ""),
		Entry("Allow", policy("a", walletRoute, "{name: lenient, onUnavailable: Allow}"), false, "FailsClosed: Route lenient cannot fail open"),
		Entry("both modes", policy("a", walletRoute, observed+", "+deposit), false, "FailsClosed: Route observed cannot"),
		Entry("beside a newer policy that enforces", policy("a", walletRoute, observed)+policy("b", walletRoute, deposit), false, "FailsClosed"),
		Entry("on a rule of its own", policy("a", readRule, observed)+policy("b", payRule, deposit), true, ""),
		Entry("a gRPC route", policy("a", walletRoute, "{name: pay, mode: Observe, grpc: {service: pay.Payments}}"), false, "FailsClosed"),
		Entry("a GRPCRoute", policy("a", "{kind: GRPCRoute, name: wallet}", observed), false, "FailsClosed"),
	)

	verdict := func(gateway, status, generation string) string {
		return "{ancestorRef: {name: " + gateway + "}, conditions: [{type: Accepted, status: '" + status + "', observedGeneration: " + generation + "}]},"
	}
	DescribeTable("is in force once each of its Gateways has accepted the latest generation", func(ancestors, want string) {
		var child envoygateway.ExtensionPolicy
		Expect(yaml.Unmarshal([]byte("{metadata: {namespace: shop, generation: 2}, status: {ancestors: ["+ancestors+"]}}"), &child)).To(Succeed())
		target := planOf(object("HTTPRoute", "wallet", "{parentRefs: [{name: east}, {name: west}]}") + policy("wallet", walletRoute, deposit)).Targets[0]
		if want == "" {
			Expect(target.Route.Mirror(&child)).To(BeNil())
		} else {
			Expect(target.Route.Mirror(&child)).To(HaveField("Reason", BeEquivalentTo(want)))
		}
	},
		Entry("both", verdict("east", "True", "2")+verdict("west", "True", "2"), ""),
		Entry("one", verdict("east", "True", "2"), "GatewayPending"),
		Entry("an older generation", verdict("east", "True", "2")+verdict("west", "True", "1"), "GatewayPending"),
		Entry("a rejection", verdict("east", "True", "2")+verdict("west", "False", "2"), "GatewayRejected"),
	)
})
