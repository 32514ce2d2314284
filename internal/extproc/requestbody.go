package extproc

import (
	"time"

	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
)

const (
	// reserveFrom is the size from which room for a body is found before Envoy is asked for it.
	reserveFrom = 64 << 10
	// reservationLife is short, so that slow uploads, which wait in Envoy, cannot keep others out.
	reservationLife = time.Second

	// unaryPause is the longest silence between the parts of a gRPC call before it counts as a stream.
	unaryPause = 3 * time.Second
	notUnary   = "Only unary calls can be made idempotent. Leave streaming methods out of the policy's routes."
)

// readBody gets the request's body in the way that Envoy's mode allows, and then decides.
func (f *front) readBody(size int) error {
	observe := f.call.Route.Observe
	switch {
	case f.requestEnded:
		return f.decide()
	case observe && size == unsized && !f.request.GRPC:
		return f.act(f.call.Skip())
	case observe && f.streamsRequest():
		f.next = func(message *request) error { return f.watchChunk(message, size) }
		return f.passOn(f.owed)
	case f.streamsRequest() && !f.duplex():
		return errOutOfOrder // In that mode Envoy does not hold the request back.
	}

	if size >= reserveFrom && !f.call.Memory.Hold(size) {
		return f.act(f.call.RefuseLoad())
	}
	if f.duplex() {
		f.next, f.withheld = f.collectChunk, true
		f.expectUnary()
	}
	if size >= reserveFrom {
		f.setAlarm(reservationLife, func() { f.call.Memory.Release() })
	}
	if f.duplex() {
		return nil
	}
	return f.askForBody(size)
}

// askForBody makes Envoy buffer the body and send it whole. It holds the headers back until our reply to that.
func (f *front) askForBody(size int) error {
	ask := acknowledgeRequestHeaders(nil)
	if size <= 0 {
		// Trailers may come in place of a body, and the reply to those cannot change headers.
		ask = acknowledgeRequestHeaders(f.singleAttempt())
	}
	ask.ModeOverride = bodyModes(filterv3.ProcessingMode_BUFFERED, filterv3.ProcessingMode_NONE)
	if size == unsized {
		// BUFFERED would stall on a body over Envoy's limit. This mode sends us its start.
		ask.ModeOverride.RequestBodyMode = filterv3.ProcessingMode_BUFFERED_PARTIAL
	}
	f.next = func(message *request) error { return f.takeWholeBody(message, size) }
	return f.send(ask)
}

func (f *front) takeWholeBody(message *request, size int) error {
	if f.responseStarted {
		return f.standBy(message)
	}
	f.owed, f.request.Body = message, message.GetRequestBody().GetBody()
	length := len(f.request.Body)
	switch {
	case length > f.call.Route.MaxRequestSize:
		return f.act(f.call.RefuseSize())
	case size == unsized && !f.requestEnded:
		// This may be only the start of the body, and a fingerprint of that could replay wrongly. Or trailers follow, and
		// then a route with a retry policy, as a sidecar's is, would give the service the body twice.
		return f.act(f.call.RefuseKind("Send this request with a Content-Length, or without trailers."))
	case !f.call.Memory.Hold(length):
		return f.act(f.call.RefuseLoad())
	}
	return f.decide()
}

// collectChunk gathers a full-duplex body, whose headers Envoy holds back until we reply to them.
func (f *front) collectChunk(message *request) error {
	if f.responseStarted {
		return f.standBy(message)
	}
	f.owed, f.request.Body = message, grown(f.request.Body, message.GetRequestBody().GetBody())
	switch {
	case len(f.request.Body) > f.call.Route.MaxRequestSize:
		return f.act(f.call.RefuseSize())
	case !f.call.Memory.Hold(len(f.request.Body)):
		return f.act(f.call.RefuseLoad())
	case f.requestEnded || f.request.GRPC && grpcMessages(f.request.Body) > 1:
		return f.decide()
	}
	f.expectUnary()
	return nil
}

// expectUnary refuses a gRPC call that falls silent between messages. It is a stream, and waits for an answer that
// cannot come while we wait for its end.
func (f *front) expectUnary() {
	f.stopAlarm()
	if f.request.GRPC && !endsMidMessage(f.request.Body) {
		f.setAlarm(unaryPause, func() {
			refusal := f.call.RefuseKind(notUnary)
			f.interrupt(f.noted(problemReply(refusal.Problem, true), refusal.Outcome))
		})
	}
}

// watchChunk copies an observed body as it flows past, and holds back only its last chunk, for the claim.
func (f *front) watchChunk(message *request, size int) error {
	f.owed, f.request.Body = message, grown(f.request.Body, message.GetRequestBody().GetBody())
	switch length := len(f.request.Body); {
	case f.responseStarted || !f.call.Memory.Hold(length):
		return f.act(f.call.Skip())
	case length > f.call.Route.MaxRequestSize:
		return f.act(f.call.RefuseSize())
	case f.requestEnded || length == size:
		return f.decide()
	}
	return f.passOn(message)
}

// standBy lets Envoy's own answer through, such as a time-out on a slow upload. It forwards no part of the request.
func (f *front) standBy(message *request) error {
	f.stopAlarm()
	f.call.Abandon()
	if message.GetRequestBody() != nil || message.GetRequestTrailers() != nil {
		return nil
	}
	return f.passOn(message)
}

// grown appends a chunk, without copying a body that comes in one.
func grown(body, chunk []byte) []byte {
	if len(body) == 0 {
		return chunk
	}
	return append(body, chunk...)
}
