package traffic

import (
	"fmt"
	"net"
	"net/http"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	. "hapax.dev/hapax/internal/testbed"
	"hapax.dev/hapax/internal/wire"
)

const onePayment = `
  scope: [{from: Shared}]
  routes:
  - {name: pay, path: {value: /payments}}`

// alone is a scene with one replica, for the specs of one Ordered container.
func alone(options func() Options) *scene {
	s := &scene{}
	BeforeAll(func() { s.Bed = Start(options()) })
	BeforeEach(func() {
		s.key = NewKey()
		s.Service.Reset()
	})
	return s
}

var _ = Describe("hapax proxy -f", Ordered, ContinueOnFailure, func() {
	s := alone(func() Options {
		return Options{Policy: Policy(onePayment + "\n  - {name: lenient, path: {value: /lenient}, onUnavailable: Allow, waitForResult: 1m}")}
	})
	keyless := func(path string) Response { return s.Send(Request{Target: path}) }

	It("is not called for traffic that no route matches", func() {
		streams := func() int { return s.EnvoyStat(`^cluster\.hapax\.proxy\.upstream_rq_total$`) }
		before := streams()
		for _, request := range []Request{s.to("/other"), s.to("/paymentsx"), s.to("/x/payments"), {Method: "GET", Target: "/payments"}} {
			Expect(s.Send(request)).To(BeFresh(201))
		}
		Expect(streams()).To(Equal(before))
		s.Send(s.payment())
		Expect(streams()).To(Equal(before+2), "a detached run has two streams")
	})

	It("runs a request for an event stream Inline", func() {
		request := s.payment()
		request.Header = http.Header{"Accept": {"text/event-stream"}}
		call, gate := s.underWay(request)
		call.Leave()
		Eventually(gate.Cancelled).Should(Equal(1))
	})

	It("asks for the body of a client that expects 100 Continue", func() {
		connection, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		Expect(err).NotTo(HaveOccurred())
		defer connection.Close()
		answers := gbytes.BufferReader(connection)
		fmt.Fprintf(connection, "POST /payments HTTP/1.1\r\nHost: shop\r\nIdempotency-Key: %s\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n", s.key)
		Eventually(answers).Should(gbytes.Say("100 Continue"))
		fmt.Fprint(connection, "{}")
		Eventually(answers).Should(gbytes.Say("201 Created"))
	})

	It("keeps a caller and a duplicate waiting for longer than Envoy waits for a reply", func() {
		first, gate := s.underWay(s.to("/lenient"))
		duplicate := s.Begin(s.to("/lenient"))
		Consistently(s.Service.Runs, "5500ms", "100ms").Should(Equal(1))
		gate.Open()
		Expect(first.Wait()).To(BeFresh(201))
		Expect(duplicate.Wait()).To(BeReplayOf(first.Wait()))
	})

	DescribeTable("refuses a stream", func(ctx SpecContext, reason string, pairs ...string) {
		connection, err := grpc.NewClient("passthrough:///"+s.Replicas[0].Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
		Expect(err).NotTo(HaveOccurred())
		defer connection.Close()
		before := s.Metric("hapax_streams_refused_total", "reason="+reason)

		stream, err := extprocv3.NewExternalProcessorClient(connection).Process(metadata.AppendToOutgoingContext(ctx, pairs...))
		Expect(err).NotTo(HaveOccurred())
		Expect(stream.Send(&extprocv3.ProcessingRequest{Request: &extprocv3.ProcessingRequest_RequestHeaders{RequestHeaders: &extprocv3.HttpHeaders{
			Headers: &corev3.HeaderMap{Headers: []*corev3.HeaderValue{{Key: wire.Ticket, RawValue: []byte("made-up")}}},
		}}})).To(Succeed())
		_, err = stream.Recv()
		Expect(status.Code(err)).To(Equal(codes.PermissionDenied))
		Expect(s.Metric("hapax_streams_refused_total", "reason="+reason)).To(Equal(before + 1))
	},
		Entry("with no metadata", "unknown-target"),
		Entry("for another target", "unknown-target", wire.Greeting, wire.Greet(wire.RoleFront, "other", Token)),
		Entry("with no token", "wrong-token", wire.Greeting, wire.Greet(wire.RoleFront, "standalone", "")),
		Entry("with a wrong token", "wrong-token", wire.Greeting, wire.Greet(wire.RoleFront, "standalone", Token+"x")),
		Entry("with a ticket that it never issued", "spent-ticket", wire.Greeting, wire.Greet(wire.RoleRecord, "standalone", Token)),
	)

	It("protects a route as soon as it is added, and lets a run in flight finish", func() {
		call, gate := s.underWay(s.payment())
		s.Service.Answer(Created)
		s.EditPolicy(Policy(onePayment + "\n  - {name: refund, path: {value: /refunds}}"))
		Eventually(keyless).WithArguments("/refunds").Should(BeProblem(400, "key-missing"))
		gate.Open()
		first := call.Wait()
		Expect(s.Send(s.payment())).To(BeReplayOf(first))
	})

	DescribeTable("keeps the last good policy after an edit", func(content, complaint string) {
		before := s.Metric("hapax_policy_reload_failures_total")
		s.EditPolicy(content)
		Eventually(s.Replicas[0].Err).Should(gbytes.Say(complaint))
		Expect(s.Metric("hapax_policy_reload_failures_total")).To(Equal(before + 1))
		Expect(keyless("/refunds")).To(BeProblem(400, "key-missing"))
	},
		Entry("with a mistyped field", Policy(onePayment+"\n  tll: 1h"), "tll"),
		Entry("that empties the file", "", "the edit is refused"),
		Entry("that would forget every key", Policy("  scope: [{from: Header, name: user}]\n  routes: [{name: all, path: {value: /}}]"), "changing scope"),
	)

	It("lets go of a route that is removed", func() {
		s.EditPolicy(Policy(onePayment))
		Eventually(keyless).WithArguments("/refunds").Should(BeFresh(201))
	})

	It("lets a run finish before it stops", func() {
		replica := s.Replicas[0]
		call, gate := s.underWay(s.payment())
		replica.Terminate()
		page := func(path string) (*http.Response, error) { return http.Get("http://" + replica.MetricsAddr + path) }
		Eventually(page).WithArguments("/readyz").Should(HaveHTTPBody("draining\n"))
		Expect(page("/healthz")).To(HaveHTTPBody("ok\n"))
		Consistently(replica.Session, "200ms").ShouldNot(gexec.Exit())

		gate.Open()
		first := call.Wait()
		Expect(first).To(BeFresh(201))
		Eventually(replica.Session).Should(gexec.Exit(0))
		replica.Restart()
		Eventually(s.Send).WithArguments(s.payment()).Should(BeReplayOf(first))
	})
})
