package policy_test

import (
	"reflect"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/identity"
	"hapax.dev/hapax/internal/policy"
)

var _ = Describe("Compile", func() {
	It("gives a bare route the documented defaults", func() {
		bare := route("")
		Expect(bare.Methods).To(ConsistOf("POST", "PATCH"))
		Expect(bare.Path).To(Equal(policy.Pattern{Prefix: true}))
		Expect(bare.Identity.KeyHeader()).To(Equal("idempotency-key"))
		Expect(bare.Settings).To(Equal(policy.Settings{
			Execution: v1alpha1.ExecutionAuto, TTL: 24 * time.Hour, Timeout: time.Minute,
			ReleaseOn: policy.Statuses{"401", "403", "429"}, FailOn: policy.Statuses{"5xx"},
			MaxRequestSize: 1 << 20, MaxResponseSize: 1 << 20,
		}))
	})

	It("names the keyspace after the policy, unless it is set", func() {
		Expect(mustCompile("")).To(And(HaveField("Keyspace", "payments"), HaveField("String()", "shop/payments")))
		Expect(mustCompile("keyspace: old").Keyspace).To(Equal("old"))
	})

	DescribeTable("notes what the scope needs from Envoy", func(scope string, claims, peer bool) {
		Expect(mustCompile("scope: [" + scope + "]")).To(And(HaveField("ReadsClaims", claims), HaveField("ReadsPeer", peer)))
	},
		Entry(nil, "{from: Header, name: a}", false, false),
		Entry(nil, "{from: JWTClaim, name: sub}, {from: Cookie, name: a}", true, false),
		Entry(nil, "{from: PeerIdentity}, {from: Cookie, name: a}", false, true),
	)

	DescribeTable("blames each mistake once, on the field that has it", func(fields, message string) {
		Expect(compile(fields)).Error().To(MatchError(HavePrefix(message)))
	},
		Entry(nil, "hashing: {include: ['$.']}, routes: [{}, {}]", "spec.hashing.include[0]: "),
		Entry(nil, "routes: [{}, {key: {from: JSON, name: '$['}}]", "spec.routes[1].key.name: "),
		Entry(nil, "routes: [{ttl: 7d}]", "spec.routes[0].ttl: "),
		Entry(nil, "maxRequestSize: lots", "spec.maxRequestSize: "),
		Entry(nil, "key: {from: Form, name: id}, routes: [{grpc: {service: a.B}}]", "spec.routes[0].key: "),
		Entry(nil, "routes: [{path: {value: /a/%2e./b}}]", "spec.routes[0].path.value: "),
		Entry(nil, "routes: [{path: {value: /a%2Fb}}]", "spec.routes[0].path.value: "),
		Entry(nil, "routes: [{path: {value: /a%3Bb}}]", "spec.routes[0].path.value: "),
	)

	It("reports the mistakes of every route", func() {
		Expect(compile("routes: [{ttl: x}, {}, {timeout: x}]")).Error().To(MatchError(MatchRegexp(`routes\[0\]\.ttl.*routes\[2\]\.timeout`)))
	})
})

var _ = Describe("Settings", func() {
	const (
		unusual = `mode: Observe, key: {name: X-Key}, onMissingKey: Allow, ttl: 1h30m, hashing: {body: None}, execution: Inline,
			timeout: 500ms, waitForResult: 5s, releaseOn: [4xx], failOn: [], onFailed: Retry, onUnknown: Retry, onUnavailable: Allow,
			maxRequestSize: 2k, maxResponseSize: 4096`
		defaults = `mode: Enforce, key: {}, onMissingKey: Reject, ttl: 24h, hashing: {}, execution: Auto,
			timeout: 60s, waitForResult: 0s, releaseOn: ["401", "403", "429"], failOn: [5xx], onFailed: Replay, onUnknown: Block,
			onUnavailable: Reject, maxRequestSize: 1Mi, maxResponseSize: 1Mi`
	)

	It("are all tried here", func() {
		var settings v1alpha1.Settings
		Expect(yaml.UnmarshalStrict([]byte("{"+unusual+"}"), &settings)).To(Succeed())
		for field, value := range reflect.ValueOf(settings).Fields() {
			Expect(value.IsZero()).To(BeFalse(), field.Name)
		}
	})

	DescribeTable("reach a route", func(fields string) {
		resolved := mustCompile(fields).Routes[0]
		Expect(resolved.Settings).To(Equal(policy.Settings{
			Observe: true, KeyOptional: true, RetryFailed: true, RetryUnknown: true, AllowUnavailable: true,
			Execution: v1alpha1.ExecutionInline, TTL: 90 * time.Minute, Timeout: 500 * time.Millisecond, WaitForResult: 5 * time.Second,
			ReleaseOn: policy.Statuses{"4xx"}, FailOn: policy.Statuses{}, MaxRequestSize: 2000, MaxResponseSize: 4096,
		}))
		Expect(resolved.Identity.KeyHeader()).To(Equal("x-key"))
		Expect(resolved.Identity.BodyReading(&identity.Request{})).To(Equal("left out"))
	},
		Entry("from the policy", unusual+", routes: [{}]"),
		Entry("from the route", "routes: [{"+unusual+"}]"),
		Entry("from the route before the policy", defaults+", routes: [{"+unusual+"}]"),
	)

	It("are replaced whole by a route that restates the defaults", func() {
		restated, bare := mustCompile(unusual + ", routes: [{" + defaults + "}]").Routes[0], route("")
		Expect(restated.Settings).To(Equal(bare.Settings))
		Expect(restated.Identity).To(Equal(bare.Identity))
	})

	DescribeTable("say whether a route fails open", func(fields string, open bool) {
		Expect(route(fields).FailsOpen()).To(Equal(open))
	},
		Entry(nil, "onMissingKey: Allow", false), Entry(nil, "mode: Observe", true), Entry(nil, "onUnavailable: Allow", true),
	)

	DescribeTable("hold statuses and classes", func(status int, held bool) {
		Expect(policy.Statuses{"404", "5xx"}.Has(status)).To(Equal(held))
	},
		Entry(nil, 404, true), Entry(nil, 500, true), Entry(nil, 599, true), Entry(nil, 400, false), Entry(nil, 204, false),
	)
})

var _ = DescribeTable("A route shadows another", func(earlier, later string, shadows bool) {
	Expect(route(earlier).Shadows(route(later))).To(Equal(shadows))
},
	Entry("that is the same but for spelling", "path: {type: Exact, value: /pay}", "path: {type: Exact, value: /P%61y/}", true),
	Entry("below its prefix", "path: {value: /pay}", "path: {value: /pay/1}", true),
	Entry("that fills its parameter", "path: {type: Template, value: '/pay/{id}'}", "path: {type: Exact, value: /pay/1}", true),
	Entry("of its gRPC service", "grpc: {service: a.B}", "grpc: {service: a.B, method: C}", true),
	Entry("with one method in common", "methods: [POST]", "methods: [PUT, POST]", true),
	Entry("with one host under its wildcard", "hostnames: ['*.a.test']", "hostnames: [b.test, X.a.test]", true),
	Entry("with the same wildcard", "hostnames: ['*.a.test']", "hostnames: ['*.a.test']", true),
	Entry("but not above its prefix", "path: {value: /pay/1}", "path: {value: /pay}", false),
	Entry("but not with a longer segment", "path: {value: /pay}", "path: {value: /payments}", false),
	Entry("but not a prefix, if it is exact", "path: {type: Exact, value: /pay}", "path: {value: /pay}", false),
	Entry("but not a longer path, if it is exact", "path: {type: Exact, value: /pay}", "path: {type: Exact, value: /pay/1}", false),
	Entry("but not a parameter, with one value", "path: {value: /pay/1}", "path: {type: Template, value: '/pay/{id}'}", false),
	Entry("but not with other methods", "", "methods: [PUT]", false),
	Entry("but not with other hosts", "hostnames: ['*.a.test']", "hostnames: [a.test]", false),
	Entry("but not one for every host, with some", "hostnames: [a.test]", "", false),
)

var _ = DescribeTable("Two patterns overlap", func(first, second string, overlap bool) {
	a, b := route("path: {"+first+"}").Path, route("path: {"+second+"}").Path
	Expect([]bool{a.Overlaps(b), b.Overlaps(a)}).To(HaveEach(overlap))
},
	Entry(nil, "value: /a", "type: Exact, value: /a/b", true),
	Entry(nil, "type: Template, value: '/a/{x}'", "type: Template, value: '/{y}/b'", true),
	Entry(nil, "type: Exact, value: /a", "value: /a/b", false),
	Entry(nil, "value: /a", "value: /b", false),
)
