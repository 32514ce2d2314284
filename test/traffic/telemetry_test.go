package traffic

import (
	"context"
	"encoding/hex"
	"net"
	"net/http"
	"os"
	"path/filepath"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	filelogv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/file/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/anypb"

	. "hapax.dev/hapax/internal/testbed"
)

var _ = Describe("Telemetry", Ordered, ContinueOnFailure, func() {
	var accessLog string
	var spans <-chan *tracev1.Span
	s := alone(func() Options {
		var collector string
		collector, spans = collectSpans()
		accessLog = filepath.Join(TempDir(), "access.log")
		return Options{
			Policy: Policy(routes + "\n  - {name: typo, path: {value: /typo}, hashing: {include: [$.typo]}}"),
			Plane:  StandaloneWith(func(manager *hcmv3.HttpConnectionManager) { manager.AccessLog = logTo(accessLog) }),
			Flags:  []string{"--log-level", "debug"},
			Env: []string{
				"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + collector, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc",
				"OTEL_BSP_SCHEDULE_DELAY=20", "OTEL_TRACES_SAMPLER=parentbased_always_off",
			},
		}
	})

	// moves checks that a series rises by so much while do runs.
	moves := func(by float64, do func(), name string, labels ...string) {
		GinkgoHelper()
		before := s.Metric(name, labels...)
		do()
		Eventually(func() float64 { return s.Metric(name, labels...) }).Should(Equal(before + by))
	}
	counts := func(outcome string, request Request) {
		GinkgoHelper()
		moves(1, func() { s.Send(request) }, "hapax_requests_total", "policy=shop/payments", "mode=enforce", "outcome="+outcome)
	}

	It("counts each request under one outcome", func() {
		counts("executed", s.payment())
		counts("replayed", s.payment())
		counts("key_reused", s.to("/payments/other"))
		counts("key_missing", Request{Target: "/payments"})
		counts("key_invalid", Request{Target: "/payments", Key: filler(256)})
		counts("unkeyed", Request{Target: "/optional"})
		counts("too_large", Request{Target: "/small", Key: s.key, Body: filler(1025)})
		counts("unsupported", Request{Target: "/payments", Key: s.key, Header: http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}})

		for _, ending := range []struct {
			answer       http.HandlerFunc
			first, retry string
		}{
			{Status(500), "failed", "replayed"},
			{Status(429), "released", "released"},
			{hangUp, "unknown", "blocked"},
			{answerWith(200, filler(1025)), "executed", "not_replayable"},
		} {
			s.key = NewKey()
			s.Service.Answer(ending.answer)
			counts(ending.first, s.to("/small"))
			counts(ending.retry, s.to("/small"))
		}
		Expect(s.Metric("hapax_requests_total")).To(Equal(16.0))
	})

	It("shows the series that alerts watch before anything has gone wrong", func() {
		Expect(http.Get("http://" + s.Replicas[0].MetricsAddr + "/metrics")).To(HaveHTTPBody(ContainSubstring(
			`hapax_requests_total{mode="enforce",outcome="bypassed",policy="shop/payments",route="lenient"} 0`)))
	})

	It("times its own work and Redis's", func() {
		pay := func() { s.Send(Request{Target: "/payments", Key: NewKey()}) }
		moves(1, pay, "hapax_proxy_duration_seconds", "phase=request")
		moves(1, pay, "hapax_proxy_duration_seconds", "phase=response")
		moves(1, pay, "hapax_store_duration_seconds", "operation=claim")
		moves(1, pay, "hapax_store_duration_seconds", "operation=finish")
	})

	It("counts a hashing rule that finds nothing", func() {
		moves(1, func() { s.Send(s.to("/typo")) }, "hapax_hash_fallbacks_total", "route=typo")
	})

	It("shows what is in flight", func() {
		first, gate := s.underWay(s.to("/patient"))
		duplicate := s.Begin(s.to("/patient"))
		Eventually(func() float64 { return s.Metric("hapax_waiters") }).Should(Equal(1.0))
		Expect(s.Metric("hapax_runs_in_flight")).To(Equal(1.0))
		Expect(s.Metric("hapax_buffered_bytes")).To(BeEquivalentTo(len(s.payment().Body)))
		gate.Open()
		Expect(duplicate.Wait()).To(BeReplayOf(first.Wait()))
	})

	It("puts a span under the request's trace", func() {
		const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
		request := s.payment()
		request.Header = http.Header{"Traceparent": {"00-" + traceID + "-" + parentID + "-01"}}
		for _, outcome := range []string{"executed", "replayed"} {
			s.Send(request)
			var span *tracev1.Span
			Eventually(spans).Should(Receive(&span))
			Expect(span.GetName()).To(Equal("hapax pay"))
			Expect(hex.EncodeToString(span.GetTraceId())).To(Equal(traceID))
			Expect(hex.EncodeToString(span.GetParentSpanId())).To(Equal(parentID))
			Expect(span.String()).To(And(ContainSubstring(outcome), Not(ContainSubstring(s.key))))
		}
	})

	It("logs neither keys nor bodies", func() {
		log := string(s.Replicas[0].Err.Contents())
		Expect(log).To(ContainSubstring("outcome=key_reused"))
		Expect(log).NotTo(Or(ContainSubstring("amount"), MatchRegexp(`[A-Z2-7]{26}`)))
	})

	It("counts Redis's failures", func() {
		Expect(s.Metric("hapax_store_up")).To(Equal(1.0))
		s.Redis.Kill()
		moves(1, func() { counts("store_unavailable", s.payment()) }, "hapax_store_errors_total", "operation=claim")
		Eventually(func() float64 { return s.Metric("hapax_store_up") }).Should(BeZero())
	})

	It("shows its decisions in Envoy's access log", func() {
		s.Envoy.Stop() // It writes its log as it ends.
		Expect(os.ReadFile(accessLog)).To(WithTransform(func(log []byte) string { return string(log) }, HavePrefix(
			"/payments 201 hapax_executed executed shop/payments pay\n"+
				"/payments 201 hapax_replayed replayed shop/payments pay\n"+
				"/payments/other 422 hapax_key_reused key_reused shop/payments pay\n")))
	})
})

func logTo(path string) []*accesslogv3.AccessLog {
	const format = "%REQ(X-ENVOY-ORIGINAL-PATH?:PATH)% %RESPONSE_CODE% %RESPONSE_CODE_DETAILS% " +
		"%DYNAMIC_METADATA(hapax:outcome)% %DYNAMIC_METADATA(hapax:policy)% %DYNAMIC_METADATA(hapax:route)%\n"
	config, err := anypb.New(&filelogv3.FileAccessLog{Path: path, AccessLogFormat: &filelogv3.FileAccessLog_LogFormat{LogFormat: &corev3.SubstitutionFormatString{
		Format: &corev3.SubstitutionFormatString_TextFormatSource{TextFormatSource: &corev3.DataSource{Specifier: &corev3.DataSource_InlineString{InlineString: format}}},
	}}})
	Expect(err).NotTo(HaveOccurred())
	return []*accesslogv3.AccessLog{{Name: "file", ConfigType: &accesslogv3.AccessLog_TypedConfig{TypedConfig: config}}}
}

type collector struct {
	collectorv1.UnimplementedTraceServiceServer
	spans chan *tracev1.Span
}

func collectSpans() (address string, spans <-chan *tracev1.Span) {
	address, server, collector := FreeAddress(), grpc.NewServer(), &collector{spans: make(chan *tracev1.Span, 100)}
	listener, err := net.Listen("tcp", address)
	Expect(err).NotTo(HaveOccurred())
	collectorv1.RegisterTraceServiceServer(server, collector)
	go func() { _ = server.Serve(listener) }()
	DeferCleanup(server.Stop)
	return address, collector.spans
}

func (c *collector) Export(_ context.Context, request *collectorv1.ExportTraceServiceRequest) (*collectorv1.ExportTraceServiceResponse, error) {
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.spans <- span
			}
		}
	}
	return &collectorv1.ExportTraceServiceResponse{}, nil
}
