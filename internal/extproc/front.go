package extproc

import (
	"net/http"
	"slices"
	"strings"
	"time"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/protobuf/types/known/structpb"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/engine"
	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/identity"
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/wire"
)

// front is the stream of a caller's request. It gets a decision and carries it out.
type front struct {
	*stream
	server *Server
	// detachable is true if our other filters follow this one.
	detachable bool

	request identity.Request
	call    *engine.Call
	// owed is the latest message, which has had no reply. If withheld is true, none before it has had one either.
	owed     *request
	withheld bool
}

func (f *front) begin(router *policy.Router, message *request) error {
	headers := headerList(message.GetRequestHeaders().GetHeaders())
	f.owed = message
	f.request = identity.Request{
		Method:  headers.Get(":method"),
		Target:  headers.Get(":path"),
		Headers: headers,
		GRPC:    isGRPC(headers),
		Peer:    attribute(message, wire.AttributePeer).GetStringValue(),
		Tokens:  message.GetMetadataContext().GetFilterMetadata()[wire.JWTNamespace],
	}
	route := router.Match(f.request.Method, headers.Get(":authority"), f.request.Target)
	upgrade := headers.Get("upgrade") != ""
	if route == nil || upgrade && f.request.Method == http.MethodGet {
		return f.pass(nil)
	}

	f.call = f.server.engine.Begin(f.conn.Context(), route, &f.request)
	f.onClose = f.call.Abandon
	size := contentLength(headers)
	if decision, decided := f.call.Screen(size); decided {
		return f.act(decision)
	}
	if upgrade {
		// A service that ignores the header would run the request, so it cannot pass as a WebSocket does.
		return f.act(f.call.RefuseKind("Send the request without an Upgrade header."))
	}
	if f.request.GRPC && !f.detachable && !f.duplexResponse() {
		// The gateway would not show us the trailers, which hold the status.
		return f.act(f.call.RefuseKind("This gateway route is not set up for gRPC: the policy needs a route with grpc."))
	}
	return f.readBody(size)
}

func (f *front) decide() error {
	f.stopAlarm()
	if f.request.GRPC && grpcMessages(f.request.Body) > 1 {
		return f.act(f.call.RefuseKind(notUnary))
	}
	return f.act(f.call.Decide(f.allowFor))
}

func (f *front) act(decision engine.Decision) error {
	f.stopAlarm()
	switch {
	case decision.Problem != nil:
		return f.sendAnswer(f.noted(problemReply(decision.Problem, f.request.GRPC), decision.Outcome))
	case decision.Replay != nil:
		return f.replay(decision.Replay)
	case decision.Run != nil:
		return f.start(decision.Run)
	default:
		return f.pass(f.notes(decision.Outcome))
	}
}

func (f *front) pass(notes *structpb.Struct) error {
	if err := f.forward(nil, notes); err != nil {
		return err
	}
	return f.leave()
}

func (f *front) start(run *engine.Run) error {
	if f.conn.Context().Err() != nil {
		run.NeverSent() // The caller left while we claimed.
		return errStreamEnded
	}
	if time.Now().After(run.Deadline) && !run.Route.Observe {
		run.NeverSent() // We stalled for so long that another claim may have the key.
		return f.sendAnswer(f.noted(problemReply(engine.ProblemNotStarted, f.request.GRPC), engine.Released))
	}
	notes := f.notes(engine.Executed)
	if f.mayDetach() {
		if handoff := f.server.handoffs.issue(f.conn.Context(), run, f.request.GRPC); handoff != nil {
			return f.detach(handoff, notes)
		}
	}
	follow(f.stream, run, f.request.GRPC, nil)
	return f.forward(f.singleAttempt(), notes)
}

// reachesLua is false for a request with trailers: Lua cannot copy them, and our reply to them cannot set a header.
func (f *front) reachesLua() bool {
	return f.detachable && f.requestEnded && f.owed.GetRequestTrailers() == nil
}

func (f *front) mayDetach() bool {
	route := f.call.Route
	switch {
	case !f.reachesLua() || route.Observe || route.Execution == v1alpha1.ExecutionInline:
		return false
	case route.Execution == v1alpha1.ExecutionDetached:
		return true
	}
	// Detaching holds back a stream's events, and takes away the deadline that a gRPC service may rely on.
	return !f.request.GRPC && !strings.Contains(strings.ToLower(f.request.Headers.Get("accept")), eventStream)
}

// forward lets the request go on to the next filter.
func (f *front) forward(change *extprocv3.CommonResponse, notes *structpb.Struct) error {
	replies := []*reply{acknowledge(f.owed, change)}
	switch body := f.owed.GetRequestBody(); {
	case f.withheld:
		replies = append([]*reply{acknowledgeRequestHeaders(change)}, echo(requestBodyReply, f.request.Body, body.GetEndOfStream())...)
		if body == nil {
			replies = append(replies, acknowledge(f.owed, nil))
		}
	case body != nil && f.duplex():
		replies = echo(requestBodyReply, body.GetBody(), body.GetEndOfStream())
	}
	replies[0].DynamicMetadata = notes
	f.owed, f.request.Body = nil, nil
	return f.send(replies...)
}

// routerControls are the headers by which a caller makes Envoy retry, hedge or give up below our one claim.
var routerControls = []string{
	"x-envoy-retry-on", "x-envoy-retry-grpc-on", "x-envoy-retriable-header-names", "x-envoy-retriable-status-codes",
	"x-envoy-hedge-on-per-try-timeout", "x-envoy-upstream-rq-timeout-ms", "x-envoy-upstream-rq-per-try-timeout-ms",
	"x-envoy-upstream-rq-timeout-alt-response", "x-envoy-upstream-stream-duration-ms",
}

// noRetries overrides a route's own retry policy too. The router keeps it from the service.
var noRetries = header.Field{Name: "x-envoy-max-retries", Value: "0"}

// singleAttempt makes Envoy send the request once, and sets the other headers given.
func (f *front) singleAttempt(others ...header.Field) *extprocv3.CommonResponse {
	if f.call.Route.Observe {
		return nil
	}
	mutation := setHeaders(append(others, noRetries))
	for _, field := range f.request.Headers {
		if strings.HasPrefix(field.Name, wire.HeaderPrefix) || slices.Contains(routerControls, field.Name) {
			mutation.RemoveHeaders = append(mutation.RemoveHeaders, field.Name)
		}
	}
	return &extprocv3.CommonResponse{HeaderMutation: mutation}
}

// notes is the dynamic metadata that shows a decision in Envoy's access log.
func (f *front) notes(outcome engine.Outcome) *structpb.Struct {
	return &structpb.Struct{Fields: map[string]*structpb.Value{wire.Namespace: structpb.NewStructValue(&structpb.Struct{
		Fields: map[string]*structpb.Value{
			wire.MetadataOutcome: structpb.NewStringValue(string(outcome)),
			wire.MetadataPolicy:  structpb.NewStringValue(f.call.Route.Policy.String()),
			wire.MetadataRoute:   structpb.NewStringValue(f.call.Route.Name),
		},
	})}}
}

func (f *front) noted(answer *reply, outcome engine.Outcome) *reply {
	answer.DynamicMetadata = f.notes(outcome)
	if immediate := answer.GetImmediateResponse(); immediate != nil {
		immediate.Details = detailsOf(outcome)
	}
	return answer
}

func addNote(notes *structpb.Struct, name string, value *structpb.Value) {
	notes.GetFields()[wire.Namespace].GetStructValue().Fields[name] = value
}
