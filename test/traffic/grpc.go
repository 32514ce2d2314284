package traffic

import (
	"context"
	"io"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	testpb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/redistest"
	. "hapax.dev/hapax/internal/testbed"
)

const (
	grpcRoutes = `
  scope: [{from: Shared}]
  routes:
  - {name: unary, grpc: {service: grpc.testing.TestService, method: UnaryCall}}
  - {name: empty, grpc: {service: grpc.testing.TestService, method: EmptyCall}}
  - {name: output, grpc: {service: grpc.testing.TestService, method: StreamingOutputCall}}
  - {name: duplex, grpc: {service: grpc.testing.TestService, method: FullDuplexCall}}`

	retryPolicy = `{"methodConfig": [{"name": [{}], "retryPolicy": {"maxAttempts": 5, "initialBackoff": "0.01s", "maxBackoff": "0.01s",
		"backoffMultiplier": 1, "retryableStatusCodes": ["UNAVAILABLE", "ABORTED"]}}]}`
)

// grpcResult is all that a caller learns from a unary call.
type grpcResult struct {
	reply           *testpb.SimpleResponse
	status          *status.Status
	header, trailer metadata.MD
}

// grpcScene is a grpc-go client, with its retry policy on, and a grpc-go service.
type grpcScene struct {
	*Bed
	service *grpcService
	client  testpb.TestServiceClient
	// keyed carries the spec's key.
	keyed context.Context
}

func grpcSpecs(plane DataPlane, execution v1alpha1.Execution) {
	s := &grpcScene{}
	BeforeAll(func() {
		s.service = startGRPCService()
		s.Bed = Start(Options{Policy: Policy("  execution: " + string(execution) + grpcRoutes), Plane: plane.Plane, Upstream: s.service.addr, Replicas: 2})
		connection, err := grpc.NewClient("passthrough:///"+strings.TrimPrefix(s.URL, "http://"),
			grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultServiceConfig(retryPolicy))
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(connection.Close)
		s.client = testpb.NewTestServiceClient(connection)
	})
	BeforeEach(func() {
		ctx, cancel := context.WithTimeout(context.Background(), redistest.Patience)
		DeferCleanup(cancel)
		s.keyed = metadata.AppendToOutgoingContext(ctx, "idempotency-key", NewKey())
		s.service.runs.Store(0)
		s.service.answerBy(receipt)
	})
	s.unarySpecs()
	s.timingSpecs(execution == v1alpha1.ExecutionDetached)
	s.streamSpecs(execution == v1alpha1.ExecutionDetached)
}

func (s *grpcScene) call(ctx context.Context, payload string, options ...grpc.CallOption) (result grpcResult) {
	reply, err := s.client.UnaryCall(ctx, &testpb.SimpleRequest{Payload: &testpb.Payload{Body: []byte(payload)}},
		append(options, grpc.Header(&result.header), grpc.Trailer(&result.trailer))...)
	result.reply, result.status = reply, status.Convert(err)
	return result
}

func (s *grpcScene) expectRuns(runs int) {
	GinkgoHelper()
	Expect(s.service.runs.Load()).To(BeEquivalentTo(runs), "runs at the service")
}

func expectRefusal(got *status.Status, code codes.Code, reason string) {
	GinkgoHelper()
	Expect(got.Code()).To(Equal(code), got.Message())
	Expect(got.Details()).To(ConsistOf(HaveField("Reason", reason)))
}

func expectReplay(replay, first grpcResult) {
	GinkgoHelper()
	Expect(proto.Equal(replay.status.Proto(), first.status.Proto())).To(BeTrue(), "%v, then %v", first.status, replay.status)
	Expect(proto.Equal(replay.reply, first.reply)).To(BeTrue(), "the replies differ")
	Expect(metadata.Join(replay.header, replay.trailer).Get("idempotent-replayed")).To(ConsistOf("true"))
}

func (s *grpcScene) unarySpecs() {
	DescribeTable("runs a call once, and replays its message and metadata", func(size int) {
		s.service.answerBy(func(ctx context.Context, request *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
			_ = grpc.SetHeader(ctx, metadata.Pairs("region", "eu", "token-bin", everyByte()))
			_ = grpc.SetTrailer(ctx, metadata.Pairs("cost", "3", "proof-bin", "\x00\xff"))
			return receipt(ctx, request)
		})
		first, replay := s.call(s.keyed, filler(size)), s.call(s.keyed, filler(size))
		Expect(first.status.Err()).NotTo(HaveOccurred())
		Expect(string(first.reply.GetPayload().GetBody())).To(Equal(filler(size)))
		expectReplay(replay, first)
		for _, result := range []grpcResult{first, replay} {
			Expect(result.header).To(And(HaveKeyWithValue("region", []string{"eu"}), HaveKeyWithValue("token-bin", []string{everyByte()})))
			Expect(result.trailer).To(Equal(metadata.Pairs("cost", "3", "proof-bin", "\x00\xff")))
		}
		s.expectRuns(1)
	}, Entry("small", 10), Entry("900 KiB", 900<<10))

	It("replays an empty message", func() {
		for range 2 {
			Expect(s.client.EmptyCall(s.keyed, &testpb.Empty{})).NotTo(BeNil())
		}
		s.expectRuns(1)
	})

	It("knows a message with or without compression", func() {
		first := s.call(s.keyed, filler(5000), grpc.UseCompressor(gzip.Name))
		Expect(first.status.Err()).NotTo(HaveOccurred())
		expectReplay(s.call(s.keyed, filler(5000)), first)
	})

	It("refuses a changed message, a missing key and a message that is too large", func(ctx SpecContext) {
		s.call(s.keyed, "100")
		expectRefusal(s.call(s.keyed, "999").status, codes.InvalidArgument, "KEY_REUSED")
		expectRefusal(s.call(ctx, "100").status, codes.InvalidArgument, "KEY_MISSING")
		expectRefusal(s.call(s.keyed, filler(2<<20)).status, codes.ResourceExhausted, "REQUEST_TOO_LARGE")
		s.expectRuns(1)
	})

	DescribeTable("replays a stored error, however often the client's retry policy asks", func(code codes.Code, afterHeaders bool) {
		failure, err := status.New(code, "100% déclinée").WithDetails(&errdetails.ErrorInfo{Reason: "CARD"})
		Expect(err).NotTo(HaveOccurred())
		s.service.answerBy(func(ctx context.Context, _ *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
			if afterHeaders {
				_ = grpc.SendHeader(ctx, metadata.Pairs("region", "eu"))
			}
			return nil, failure.Err()
		})
		first := s.call(s.keyed, "100")
		Expect(first.status.Code()).To(Equal(code))
		Expect(first.status.Message()).To(HaveSuffix(failure.Message()))
		Expect(first.status.Details()).To(ConsistOf(HaveField("Reason", "CARD")))
		expectReplay(s.call(s.keyed, "100"), first)
		s.expectRuns(1)
	},
		Entry("UNAVAILABLE", codes.Unavailable, false),
		Entry("FAILED_PRECONDITION", codes.FailedPrecondition, false),
		Entry("INTERNAL, after headers", codes.Internal, true),
	)

	It("frees the key after UNAUTHENTICATED, as after 401", func() {
		s.service.answerBy(func(context.Context, *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
			return nil, status.Error(codes.Unauthenticated, "expired")
		})
		Expect(s.call(s.keyed, "100").status.Code()).To(Equal(codes.Unauthenticated))
		s.service.answerBy(receipt)
		Expect(s.call(s.keyed, "100").status.Err()).NotTo(HaveOccurred())
		s.expectRuns(2)
	})
}

func (s *grpcScene) timingSpecs(detached bool) {
	hold := func() chan<- struct{} {
		gate := make(chan struct{})
		s.service.answerBy(func(ctx context.Context, request *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
			select {
			case <-gate:
				return receipt(ctx, request)
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		})
		return gate
	}

	It("has the client's retry policy wait out a call in flight", func() {
		gate, results := hold(), make(chan grpcResult, 2)
		go func() { results <- s.call(s.keyed, "100") }()
		go func() { results <- s.call(s.keyed, "100") }()
		Eventually(func() float64 { return s.Metric("hapax_requests_total", "outcome=in_progress") }).Should(BeNumerically(">=", 1))
		close(gate)
		first, second := <-results, <-results
		Expect(first.status.Err()).NotTo(HaveOccurred())
		Expect(proto.Equal(first.reply, second.reply)).To(BeTrue(), "%v", second.status)
		s.expectRuns(1)
	})

	It("does not run a call again after its deadline was missed", func() {
		gate := hold()
		hurried, cancel := context.WithTimeout(s.keyed, 1500*time.Millisecond)
		defer cancel()
		Expect(s.call(hurried, "100").status.Code()).To(BeElementOf(codes.DeadlineExceeded, codes.Canceled))
		s.expectRuns(1)

		if detached {
			Consistently(func() float64 { return s.Metric("hapax_runs_in_flight") }, "300ms").Should(Equal(1.0))
			close(gate)
			retry := s.call(s.keyed, "100")
			Expect(retry.status.Err()).NotTo(HaveOccurred())
			Expect(retry.reply.GetUsername()).NotTo(BeEmpty())
		} else {
			// The service may report the deadline just before Envoy drops the call.
			Expect(s.call(s.keyed, "100").status.Code()).To(BeElementOf(codes.Unknown, codes.DeadlineExceeded))
		}
		s.expectRuns(1)
	})
}

func (s *grpcScene) streamSpecs(detached bool) {
	DescribeTable("refuses a client's stream on a protected method", func(messages int) {
		stream, err := s.client.FullDuplexCall(s.keyed)
		Expect(err).NotTo(HaveOccurred())
		for range messages {
			_ = stream.Send(&testpb.StreamingOutputCallRequest{}) // Recv has the cause of any error.
		}
		_, err = stream.Recv()
		expectRefusal(status.Convert(err), codes.Unimplemented, "REQUEST_UNSUPPORTED")
		s.expectRuns(0)
	}, Entry("that sends on", 2), Entry("that waits for an answer", 1))

	It("runs a server's stream once", func() {
		request := &testpb.StreamingOutputCallRequest{ResponseParameters: []*testpb.ResponseParameters{{}, {}, {}}}
		stream, err := s.client.StreamingOutputCall(s.keyed, request)
		Expect(err).NotTo(HaveOccurred())
		for range 3 {
			Expect(stream.Recv()).NotTo(BeNil())
		}
		Expect(stream.Recv()).Error().To(MatchError(io.EOF))

		stream, err = s.client.StreamingOutputCall(s.keyed, request)
		Expect(err).NotTo(HaveOccurred())
		if _, err = stream.Recv(); detached {
			Expect(err).NotTo(HaveOccurred())
		} else {
			expectRefusal(status.Convert(err), codes.FailedPrecondition, "NOT_REPLAYABLE")
		}
		s.expectRuns(1)
	})

	It("lets a stream on another method through", func() {
		stream, err := s.client.HalfDuplexCall(s.keyed)
		Expect(err).NotTo(HaveOccurred())
		for _, size := range []int{1, 200 << 10, 1} {
			Expect(stream.Send(&testpb.StreamingOutputCallRequest{Payload: &testpb.Payload{Body: []byte(filler(size))}})).To(Succeed())
			Expect(stream.Recv()).To(HaveField("Payload.Body", HaveLen(size)))
		}
		Expect(stream.CloseSend()).To(Succeed())
		Expect(stream.Recv()).Error().To(MatchError(io.EOF))
	})
}
