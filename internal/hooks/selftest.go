// Package hooks is what the chart's hooks do. They run the hapax binary, as its image has no shell.
package hooks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/structpb"

	"hapax.dev/hapax/internal/wire"
)

// SelfTest plays Envoy and a service against the proxy's built-in target, so it needs no mesh and no policy.
type SelfTest struct {
	Address string
	Token   string
}

// Run sends one new key three times, and reports each step to out.
func (t SelfTest) Run(ctx context.Context, out io.Writer) error {
	key, receipt := rand.Text(), rand.Text()
	for _, step := range []struct {
		name, body, serviceAnswer string
		want                      result
	}{
		{"a new key runs", `{"amount":100}`, receipt, result{status: http.StatusCreated, body: receipt, ran: true}},
		{"its retry gets the first answer", `{ "amount": 100 }`, "a second run", result{status: http.StatusCreated, body: receipt, replayed: true}},
		{"another amount is refused", `{"amount":999}`, "a second run", result{status: http.StatusUnprocessableEntity}},
	} {
		got, err := t.send(ctx, key, step.body, step.serviceAnswer)
		if err != nil {
			return fmt.Errorf("checking that %s: the proxy at %s: %w", step.name, t.Address, err)
		}
		if !got.satisfies(step.want) {
			return fmt.Errorf("checking that %s: got %v", step.name, got)
		}
		fmt.Fprintln(out, "ok:", step.name)
	}
	return nil
}

// result is what a client would have seen, and whether the service would have been called.
type result struct {
	status        int
	body          string
	ran, replayed bool
}

// satisfies ignores the body unless want has one.
func (r result) satisfies(want result) bool {
	if want.body == "" {
		r.body = ""
	}
	return r == want
}

func (r result) String() string {
	return fmt.Sprintf("status %d (ran: %t, replayed: %t) with %q", r.status, r.ran, r.replayed, r.body)
}

// send opens a connection for each request, so that the requests may reach different replicas.
func (t SelfTest) send(ctx context.Context, key, body, serviceAnswer string) (result, error) {
	conn, err := grpc.NewClient(t.Address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return result{}, err
	}
	defer conn.Close()
	ctx = metadata.AppendToOutgoingContext(ctx, wire.Greeting, wire.Greet(wire.RoleFront, wire.SelfTestTarget, t.Token))
	stream, err := extprocv3.NewExternalProcessorClient(conn).Process(ctx)
	if err != nil {
		return result{}, err
	}

	ran := false
	for _, message := range exchange(key, body, serviceAnswer) {
		ran = ran || message.GetResponseHeaders() != nil
		reply, err := roundTrip(stream, message)
		if errors.Is(err, io.EOF) {
			break // Envoy takes a clean end as leave to carry on.
		} else if err != nil {
			return result{}, err
		}
		if answer := reply.GetImmediateResponse(); answer != nil {
			return result{status: int(answer.GetStatus().GetCode()), body: string(answer.GetBody()), ran: ran, replayed: isReplay(answer)}, nil
		}
	}
	return result{status: http.StatusCreated, body: serviceAnswer, ran: true}, nil
}

func roundTrip(stream extprocv3.ExternalProcessor_ProcessClient, message *extprocv3.ProcessingRequest) (*extprocv3.ProcessingResponse, error) {
	// Send only says EOF of a stream that the proxy has ended. Recv says why.
	if err := stream.Send(message); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for {
		if reply, err := stream.Recv(); err != nil || reply.GetOverrideMessageTimeout() == nil {
			return reply, err
		}
	}
}

func isReplay(answer *extprocv3.ImmediateResponse) bool {
	for _, option := range answer.GetHeaders().GetSetHeaders() {
		if option.GetHeader().GetKey() == "idempotent-replayed" {
			return true
		}
	}
	return false
}

// exchange is what Envoy sends for a request that the service answers with 201.
func exchange(key, body, serviceAnswer string) []*extprocv3.ProcessingRequest {
	return []*extprocv3.ProcessingRequest{
		{Request: &extprocv3.ProcessingRequest_RequestHeaders{RequestHeaders: headers(map[string]string{
			":method": http.MethodPost, ":authority": "hapax", ":path": wire.SelfTestPath, "idempotency-key": key,
			"content-type": "application/json", "content-length": strconv.Itoa(len(body)),
		})}},
		{Request: &extprocv3.ProcessingRequest_RequestBody{RequestBody: &extprocv3.HttpBody{Body: []byte(body), EndOfStream: true}}},
		{
			Request: &extprocv3.ProcessingRequest_ResponseHeaders{ResponseHeaders: headers(map[string]string{
				":status": strconv.Itoa(http.StatusCreated), "content-type": "text/plain", "content-length": strconv.Itoa(len(serviceAnswer)),
			})},
			Attributes: map[string]*structpb.Struct{"envoy.filters.http.ext_proc": {Fields: map[string]*structpb.Value{
				wire.AttributeDetails:  structpb.NewStringValue("via_upstream"),
				wire.AttributeAttempts: structpb.NewNumberValue(1),
			}}},
		},
		{Request: &extprocv3.ProcessingRequest_ResponseBody{ResponseBody: &extprocv3.HttpBody{Body: []byte(serviceAnswer), EndOfStream: true}}},
	}
}

func headers(values map[string]string) *extprocv3.HttpHeaders {
	fields := &corev3.HeaderMap{}
	for name, value := range values {
		fields.Headers = append(fields.Headers, &corev3.HeaderValue{Key: name, RawValue: []byte(value)})
	}
	return &extprocv3.HttpHeaders{Headers: fields}
}
