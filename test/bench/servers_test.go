//go:build bench

package bench

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"testing"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"github.com/rogpeppe/go-internal/testscript"
	"google.golang.org/grpc"
)

// The service and the floor are processes of their own, so that each one's CPU time can be read.
func TestMain(m *testing.M) {
	serve := func(on func(net.Listener) error) func() {
		return func() {
			listener, err := net.Listen("tcp", os.Args[1])
			if err == nil {
				err = on(listener)
			}
			panic(err)
		}
	}
	testscript.Main(m, map[string]func(){"bench-service": serve(serveEcho), "bench-floor": serve(serveFloor)})
}

// serveEcho answers each request with its body, and counts them.
func serveEcho(listener net.Listener) error {
	var runs atomic.Int64
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, runs.Load())
			return
		}
		runs.Add(1)
		body := make([]byte, r.ContentLength)
		if _, err := io.ReadFull(r.Body, body); err != nil {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		w.WriteHeader(http.StatusCreated)
		_, _ = w.Write(body)
	}))
}

// floor is an ext_proc server that does nothing, on grpc-go's defaults.
type floor struct {
	extprocv3.UnimplementedExternalProcessorServer
}

func serveFloor(listener net.Listener) error {
	server := grpc.NewServer()
	extprocv3.RegisterExternalProcessorServer(server, floor{})
	return server.Serve(listener)
}

func (floor) Process(stream extprocv3.ExternalProcessor_ProcessServer) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return nil //nolint:nilerr // Envoy has finished with the stream.
		}
		var reply extprocv3.ProcessingResponse
		switch message.GetRequest().(type) {
		case *extprocv3.ProcessingRequest_RequestHeaders:
			reply.Response = &extprocv3.ProcessingResponse_RequestHeaders{RequestHeaders: &extprocv3.HeadersResponse{}}
		case *extprocv3.ProcessingRequest_RequestBody:
			reply.Response = &extprocv3.ProcessingResponse_RequestBody{RequestBody: &extprocv3.BodyResponse{}}
		case *extprocv3.ProcessingRequest_ResponseHeaders:
			reply.Response = &extprocv3.ProcessingResponse_ResponseHeaders{ResponseHeaders: &extprocv3.HeadersResponse{}}
		default:
			reply.Response = &extprocv3.ProcessingResponse_ResponseBody{ResponseBody: &extprocv3.BodyResponse{}}
		}
		if err := stream.Send(&reply); err != nil {
			return err
		}
	}
}
