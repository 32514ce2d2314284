package traffic

import (
	"context"
	"net"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	testpb "google.golang.org/grpc/interop/grpc_testing"

	. "hapax.dev/hapax/internal/testbed"
)

type unaryHandler func(context.Context, *testpb.SimpleRequest) (*testpb.SimpleResponse, error)

// grpcService counts its runs, and answers unary calls as the spec says.
type grpcService struct {
	testpb.UnimplementedTestServiceServer

	addr   string
	runs   atomic.Int64
	answer atomic.Pointer[unaryHandler]
}

func startGRPCService() *grpcService {
	service, server := &grpcService{addr: FreeAddress()}, grpc.NewServer()
	listener, err := net.Listen("tcp", service.addr)
	Expect(err).NotTo(HaveOccurred())
	testpb.RegisterTestServiceServer(server, service)
	go func() { _ = server.Serve(listener) }()
	DeferCleanup(server.Stop)
	return service
}

// receipt returns the payload with a name that no other run has.
func receipt(_ context.Context, request *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
	return &testpb.SimpleResponse{Username: NewKey(), Payload: request.GetPayload()}, nil
}

func (s *grpcService) answerBy(handler unaryHandler) { s.answer.Store(&handler) }

func (s *grpcService) UnaryCall(ctx context.Context, request *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
	s.runs.Add(1)
	return (*s.answer.Load())(ctx, request)
}

func (s *grpcService) EmptyCall(context.Context, *testpb.Empty) (*testpb.Empty, error) {
	s.runs.Add(1)
	return &testpb.Empty{}, nil
}

func (s *grpcService) StreamingOutputCall(request *testpb.StreamingOutputCallRequest, stream testpb.TestService_StreamingOutputCallServer) error {
	s.runs.Add(1)
	for range request.GetResponseParameters() {
		if err := stream.Send(&testpb.StreamingOutputCallResponse{}); err != nil {
			return err
		}
	}
	return nil
}

func (s *grpcService) FullDuplexCall(stream testpb.TestService_FullDuplexCallServer) error {
	return s.echo(stream)
}

func (s *grpcService) HalfDuplexCall(stream testpb.TestService_HalfDuplexCallServer) error {
	return s.echo(stream)
}

func (s *grpcService) echo(stream testpb.TestService_FullDuplexCallServer) error {
	s.runs.Add(1)
	for {
		request, err := stream.Recv()
		if err != nil {
			return nil //nolint:nilerr // The caller has finished.
		}
		if err := stream.Send(&testpb.StreamingOutputCallResponse{Payload: request.GetPayload()}); err != nil {
			return err
		}
	}
}
