package extproc

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/structpb"

	"hapax.dev/hapax/internal/engine"
	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/wire"
)

var replayMarker = header.Field{Name: "idempotent-replayed", Value: "true"}

// replay gives the caller a stored answer, by whichever of Envoy's means leaves it unchanged.
func (f *front) replay(stored *record.Answer) error {
	answer := acceptable(stored, &f.request)
	answer.Headers = append(answer.Headers.Without(func(name string) bool { return name == replayMarker.Name }), replayMarker)

	switch {
	case f.duplex() && (f.request.GRPC || envoyWouldAlter(answer)):
		replies := streamedAnswer(answer)
		f.noted(replies[0], engine.Replayed)
		return f.sendAnswer(replies...)
	case f.reachesLua() && envoyWouldAlter(answer):
		return f.replayByPlaceholder(answer)
	default:
		return f.sendAnswer(f.noted(immediateAnswer(answer), engine.Replayed))
	}
}

// envoyWouldAlter is true of the answers whose Content-Type an ImmediateResponse would drop or invent.
func envoyWouldAlter(answer *record.Answer) bool {
	_, typed := answer.Headers.Lookup("content-type")
	return typed == (len(answer.Body) == 0)
}

func (f *front) replayByPlaceholder(answer *record.Answer) error {
	notes := f.notes(engine.Replayed)
	addNote(notes, wire.MetadataStep, structpb.NewStringValue(wire.StepPlaceholder))
	f.next = func(message *request) error {
		if !isPlaceholder(message) {
			return errOutOfOrder
		}
		return f.sendAnswer(inPlaceOfPlaceholder(message, answer, engine.Replayed))
	}
	// If someone has taken the Lua filter out, the request goes on, and must not run. Access logs show the original path.
	return f.forward(f.singleAttempt(
		header.Field{Name: wire.Step, Value: wire.StepPlaceholder},
		header.Field{Name: ":path", Value: "/.hapax-filters-are-missing"},
		header.Field{Name: "x-envoy-original-path", Value: f.request.Target},
	), notes)
}

func inPlaceOfPlaceholder(placeholder *request, answer *record.Answer, outcome engine.Outcome) *reply {
	if !envoyWouldAlter(answer) {
		immediate := immediateAnswer(answer)
		immediate.GetImmediateResponse().Details = detailsOf(outcome)
		return immediate
	}
	change := &extprocv3.CommonResponse{
		Status:         extprocv3.CommonResponse_CONTINUE_AND_REPLACE,
		HeaderMutation: setHeaders(append(header.List{{Name: ":status", Value: strconv.Itoa(answer.Status)}}, unframed(answer.Headers)...)),
	}
	if len(answer.Body) > 0 {
		change.BodyMutation = &extprocv3.BodyMutation{Mutation: &extprocv3.BodyMutation_Body{Body: answer.Body}}
	}
	return acknowledge(placeholder, change)
}

func immediateAnswer(answer *record.Answer) *reply {
	return &reply{Response: &extprocv3.ProcessingResponse_ImmediateResponse{ImmediateResponse: &extprocv3.ImmediateResponse{
		Status:  &typev3.HttpStatus{Code: typev3.StatusCode(answer.Status)},
		Headers: setHeaders(unframed(answer.Headers)),
		Body:    answer.Body,
	}}}
}

// unframed leaves it to Envoy to say how long the body is.
func unframed(headers header.List) header.List {
	return headers.Without(func(name string) bool {
		return name == "content-length" || name == "transfer-encoding" || name == "connection" || name == "keep-alive"
	})
}

// streamedAnswer is the only form that has trailers. Envoy takes it in full duplex, in reply to the request's headers.
func streamedAnswer(answer *record.Answer) []*reply {
	status := answer.Status
	if _, hasCode := grpcCode(answer); hasCode {
		status = http.StatusOK
	}
	parts := []*extprocv3.StreamedImmediateResponse{{Response: &extprocv3.StreamedImmediateResponse_HeadersResponse{HeadersResponse: &extprocv3.HttpHeaders{
		Headers:     oneLineEach(append(header.List{{Name: ":status", Value: strconv.Itoa(status)}}, unframed(answer.Headers)...)),
		EndOfStream: len(answer.Body) == 0 && len(answer.Trailers) == 0,
	}}}}
	left := len(answer.Body)
	for chunk := range slices.Chunk(answer.Body, echoChunk) {
		left -= len(chunk)
		parts = append(parts, &extprocv3.StreamedImmediateResponse{Response: &extprocv3.StreamedImmediateResponse_BodyResponse{
			BodyResponse: &extprocv3.StreamedBodyResponse{Body: chunk, EndOfStream: left == 0 && len(answer.Trailers) == 0},
		}})
	}
	if len(answer.Trailers) > 0 {
		parts = append(parts, &extprocv3.StreamedImmediateResponse{
			Response: &extprocv3.StreamedImmediateResponse_TrailersResponse{TrailersResponse: oneLineEach(answer.Trailers)},
		})
	}

	replies := make([]*reply, len(parts))
	for i, part := range parts {
		replies[i] = &reply{Response: &extprocv3.ProcessingResponse_StreamedImmediateResponse{StreamedImmediateResponse: part}}
	}
	return replies
}

// sendAnswer leaves it to Envoy to close the stream. Our own sidecar resets a stream that we close, and drops what it
// has yet to deliver. And an Envoy that did not know a streamed answer would take it as leave to forward the request.
func (s *stream) sendAnswer(replies ...*reply) error {
	s.next = func(message *request) error {
		if message.GetRequestBody() != nil || message.GetRequestTrailers() != nil {
			return nil
		}
		return s.passOn(message)
	}
	return s.send(replies...)
}

// oneLineEach joins repeated headers, of which a streamed answer would keep only the last. Binary metadata does keep
// only its last, because gRPC clients fail on a joined one.
func oneLineEach(fields header.List) *corev3.HeaderMap {
	lines := &corev3.HeaderMap{}
	for i, field := range fields {
		if _, repeated := fields[:i].Lookup(field.Name); repeated {
			continue
		}
		values := fields[i:].Values(field.Name)
		if strings.HasSuffix(field.Name, "-bin") {
			values = values[len(values)-1:]
		}
		lines.Headers = append(lines.Headers, &corev3.HeaderValue{Key: field.Name, RawValue: []byte(strings.Join(values, ","))})
	}
	return lines
}

// detailsOf is what Envoy's access log shows as %RESPONSE_CODE_DETAILS%.
func detailsOf(outcome engine.Outcome) string { return "hapax_" + string(outcome) }
