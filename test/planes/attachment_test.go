package planes_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/jwt_authn/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/label"
	. "hapax.dev/hapax/internal/testbed"
)

const (
	payments = "  scope: [{from: Shared}]\n  routes:\n  - {name: pay, path: {value: /payments}}"
	refunds  = "\n  - {name: refund, path: {value: /refunds}}"
)

// newConnection is for requests that wait for a change of listener, which an open connection does not see.
var newConnection = http.Header{"Connection": {"close"}}

func payment() Request { return Request{Target: "/payments", Key: NewKey(), Body: `{"amount":100}`} }

func start(i *installation, spec string) *Bed {
	GinkgoHelper()
	return Start(Options{Policy: Policy(spec), Plane: i.wire})
}

var _ = DescribeTableSubtree("The attachment", func(m mesh, claimsKey string) {
	It("is refused by the proxy with a wrong token, or none", func() {
		i := &installation{mesh: m}
		bed := start(i, payments)
		request := payment()
		request.Header = newConnection
		first := bed.Send(request)
		Expect(first).To(BeFresh(201))

		for _, token := range []string{i.install.Token("another target"), ""} {
			objects := i.objects()
			attachment := objects[len(objects)-1]
			Expect(attachment.UnmarshalJSON([]byte(strings.ReplaceAll(string(must(attachment.MarshalJSON())), i.planned.Targets[0].Token, token)))).To(Succeed())
			refused := bed.Metric("hapax_streams_refused_total")
			i.push(objects)
			Eventually(bed.Send).WithArguments(request).Should(BeFresh(503))
			Expect(bed.Metric("hapax_streams_refused_total")).To(BeNumerically(">", refused))

			i.push(i.objects())
			Eventually(bed.Send).WithArguments(request).Should(BeReplayOf(first))
		}
		Expect(bed.Service.Runs()).To(Equal(1))
	})

	It("takes a policy edit with no drain, and cancels no run", func() {
		i := &installation{mesh: m}
		bed := start(i, payments)
		gate, request := bed.Service.Hold(), payment()
		call := bed.Begin(request)
		Eventually(bed.Service.Runs).Should(Equal(1))
		bed.Service.Answer(Created)

		i.edit(bed, Policy(payments+refunds))
		Eventually(bed.Send).WithArguments(Request{Target: "/refunds"}).Should(BeProblem(400, "key-missing"))
		Eventually(bed.EnvoyStat).WithArguments(`^listener_manager.lds.update_success$`).Should(Equal(2))
		Expect(bed.EnvoyStat(`^(listener_manager.listener|cluster_manager.cluster)_(modified|removed)$`)).To(BeZero())

		gate.Open()
		first := call.Wait()
		Expect(first).To(BeFresh(201))
		Expect(bed.Send(request)).To(BeReplayOf(first))
	})

	It("keeps callers apart by a claim of their verified tokens", func() {
		bed := start(&installation{mesh: m, adjust: verifyTokens(claimsKey)}, strings.Replace(payments, "Shared", "JWTClaim, name: sub", 1))
		request := payment()
		as := func(claims string) Response {
			request.Header = http.Header{"Authorization": {"Bearer " + signed(claims)}}
			return bed.Send(request)
		}
		first := as(`{"sub":"a"}`)
		Expect(first).To(BeFresh(201))
		Expect(as(`{"sub":"b"}`)).To(BeFresh(201))
		Expect(as(`{"sub":"a","iat":1}`)).To(BeReplayOf(first))
		Expect(as(`{}`)).To(BeProblem(400, "scope-missing"))
	})
},
	Entry("of a sidecar", sidecar, "payload"),
	Entry("of a gateway", gateway, "the-provider"),
)

var _ = Describe("Taking the attachment off", func() {
	It("cancels no run on a sidecar, even if its caller has left", func() {
		i := &installation{mesh: sidecar}
		bed := start(i, payments)
		gate := bed.Service.Hold()
		staying, leaving := bed.Begin(payment()), bed.Begin(payment())
		Eventually(bed.Service.Runs).Should(Equal(2))
		leaving.Leave()
		bed.Service.Answer(Created)

		objects := i.objects()
		Expect(objects[0].GetLabels()).To(HaveKeyWithValue(label.Role, label.Support))
		i.push(objects[:1])
		Eventually(bed.Send).WithArguments(Request{Target: "/payments", Header: newConnection}).Should(BeFresh(201))

		gate.Open()
		Expect(staying.Wait()).To(BeFresh(201))
		Eventually(bed.Metric).WithArguments("hapax_requests_total", "outcome=executed").Should(Equal(2.0))
		Expect(gate.Cancelled()).To(BeZero())
	})

	// Envoy Gateway deletes the proxy's cluster together with the filter.
	DescribeTable("cancels runs on a gateway, unless they are only observed", func(mode string, status int) {
		i := &installation{mesh: gateway}
		bed := start(i, payments+"\n  mode: "+mode)
		gate, call := bed.Service.Hold(), bed.Begin(payment())
		Eventually(bed.Service.Runs).Should(Equal(1))

		i.push(nil)
		Eventually(bed.Metric).WithArguments("hapax_runs_in_flight").Should(BeZero())
		gate.Open()
		Expect(call.Wait()).To(BeFresh(status))
	}, Entry(nil, "Enforce", 503), Entry(nil, "Observe", 201))
})

// The second entry is the ground for the warning GatewayRetries.
var _ = DescribeTable("A route's own retry policy", func(m mesh, runs int) {
	bed := start(&installation{mesh: m, adjust: func(config *xdsConfig) {
		config.editManager(func(manager *hcmv3.HttpConnectionManager) {
			onlyRoute(manager).GetRoute().RetryPolicy = parse(&routev3.RetryPolicy{}, "{retry_on: 5xx, num_retries: 2}")
		})
	}}, payments+"\n  execution: Inline")
	bed.Service.Answer(Status(503))
	Expect(bed.Send(payment())).To(BeFresh(503))
	Expect(bed.Service.Runs()).To(Equal(runs))
},
	Entry("is turned off on a sidecar", sidecar, 1),
	Entry("cannot be on a gateway", gateway, 3),
)

const signingKey = "a key of thirty-two bytes or more"

var encode = base64.RawURLEncoding.EncodeToString

func signed(claims string) string {
	text := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(claims))
	mac := hmac.New(sha256.New, []byte(signingKey))
	mac.Write([]byte(text))
	return text + "." + encode(mac.Sum(nil))
}

// verifyTokens files the claims under key: Istio has a fixed one, and Envoy Gateway takes the provider's name.
func verifyTokens(key string) func(*xdsConfig) {
	return func(config *xdsConfig) {
		config.editManager(func(manager *hcmv3.HttpConnectionManager) {
			manager.HttpFilters = slices.Insert(manager.GetHttpFilters(), 0, parse(&hcmv3.HttpFilter{}, fmt.Sprintf(`
name: envoy.filters.http.jwt_authn
typed_config:
  "@type": type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication
  providers: {only: {payload_in_metadata: %s, local_jwks: {inline_string: '{"keys":[{"kty":"oct","alg":"HS256","k":"%s"}]}'}}}
  rules: [{match: {prefix: /}, requires: {provider_name: only}}]`, key, encode([]byte(signingKey)))))
		})
	}
}
