package extproc

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"

	"hapax.dev/hapax/internal/engine"
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/record"
)

const (
	eventStream = "text/event-stream"

	// bufferUpTo is the largest answer that Envoy is asked to send in one message. It is below Envoy's default buffer.
	bufferUpTo = 512 << 10
)

// recorder follows a request that is on its way to the service, and ends its run. It does so before it lets the last
// byte of the answer through, so that a caller who has the answer can have it replayed.
type recorder struct {
	*stream
	run  *engine.Run
	grpc bool
	// handoff is nil if the run is Inline.
	handoff *handoff

	fate     fate
	answer   *record.Answer
	expected int
	received int
	ended    bool
}

func follow(stream *stream, run *engine.Run, grpc bool, handoff *handoff) {
	r := &recorder{stream: stream, run: run, grpc: grpc, handoff: handoff}
	stream.next, stream.onClose = r.handle, r.streamEnded
	stream.setAlarm(time.Until(run.Deadline), r.timeOut)
}

func (r *recorder) handle(message *request) error {
	switch {
	case message.GetResponseHeaders() != nil && r.answer != nil:
		r.lose(record.CutOff, engine.ProblemCutOff) // Envoy has replaced an answer that broke off.
		return r.leaveAt(message)
	case message.GetResponseHeaders() != nil:
		return r.takeHeaders(message)
	case r.answer == nil:
		return r.passOn(message) // What is left of the request.
	case message.GetResponseBody() != nil:
		return r.takeChunk(message)
	case message.GetResponseTrailers() != nil:
		if r.grpc {
			r.answer.Trailers = headerList(message.GetResponseTrailers().GetTrailers())
		}
		r.complete()
		return r.sendLast(acknowledge(message, nil))
	default:
		return r.passOn(message)
	}
}

func (r *recorder) takeHeaders(message *request) error {
	headers := headerList(message.GetResponseHeaders().GetHeaders())
	status, err := strconv.Atoi(headers.Get(":status"))
	if err != nil {
		return errOutOfOrder
	}
	r.fate = fateOf(message)
	r.expected = contentLength(headers)
	r.answer = &record.Answer{Status: status, Headers: headers.Without(isPseudoHeader)}
	if mediaType(headers) == eventStream {
		r.answer.Omitted = record.EventStream
	}
	if r.expected > r.limit() {
		r.answer.Omitted = record.TooLarge
	}

	if message.GetResponseHeaders().GetEndOfStream() || !r.needsBody() {
		r.expected = unsized
		r.complete()
		return r.leaveAt(message)
	}
	ask := acknowledge(message, nil)
	if r.modes.GetResponseBodyMode() == filterv3.ProcessingMode_NONE {
		ask.ModeOverride = bodyModes(filterv3.ProcessingMode_NONE, filterv3.ProcessingMode_STREAMED)
		if r.expected != unsized && r.expected <= bufferUpTo {
			ask.ModeOverride.ResponseBodyMode = filterv3.ProcessingMode_BUFFERED
		}
	}
	r.awaitRoom()
	return r.send(ask)
}

// awaitRoom leaves an answer in Envoy until there is memory for it. An answer is never refused, so in the end it comes anyway.
func (r *recorder) awaitRoom() {
	if size := max(r.expected, 1); !r.run.Memory.TryHold(size) {
		limit := time.Until(r.run.Deadline) / 2
		r.allowFor(limit)
		r.run.Memory.Await(size, limit)
	}
}

func (r *recorder) needsBody() bool {
	switch {
	case r.grpc && r.fate.answered():
		return true // The status comes last.
	case r.expected == 0 || r.answer.Status == http.StatusNoContent || r.answer.Status == http.StatusNotModified:
		return false
	case r.handoff != nil:
		return r.answer.Omitted != record.TooLarge
	default:
		return r.fate.answered() && r.answer.Omitted == "" && !r.run.Route.Observe
	}
}

// limit is the most of an answer that is held: to be stored, or for a detached run's caller.
func (r *recorder) limit() int {
	if r.handoff != nil {
		return policy.MaxBodySize
	}
	return r.run.Route.MaxResponseSize
}

func (r *recorder) takeChunk(message *request) error {
	chunk := message.GetResponseBody()
	r.received += len(chunk.GetBody())
	if r.received > r.limit() {
		r.answer.Body, r.answer.Omitted = nil, record.TooLarge
	} else {
		r.run.Memory.Hold(r.received)
		r.answer.Body = grown(r.answer.Body, chunk.GetBody())
	}
	if r.grpc && r.handoff == nil && grpcMessages(r.answer.Body) > 1 {
		r.answer.Omitted = record.EventStream // A server stream, which may go on for ever.
	}

	// An HTTP/1.1 caller has the whole answer once the length is reached, before the empty last chunk.
	last := chunk.GetEndOfStream() || !r.grpc && r.received == r.expected
	if !last && (r.handoff != nil || r.answer.Omitted != record.EventStream) {
		return r.passOn(message)
	}
	r.complete()
	return r.leaveAt(message)
}

// complete ends the run with the answer as it stands.
func (r *recorder) complete() {
	answer := r.answer
	code, hasCode := grpcCode(answer)
	if r.grpc && hasCode {
		answer.Status = httpEquivalent(code)
	}
	lacksCode := r.grpc && !hasCode && isGRPC(answer.Headers) && answer.Omitted != record.EventStream
	if lacksCode || r.expected != unsized && r.received != r.expected {
		r.lose(record.CutOff, engine.ProblemCutOff)
		return
	}

	if r.handoff != nil && len(answer.Body) >= reserveFrom {
		r.run.Memory.KeepUntil(r.handoff.caller) // It is still to be sent back to Envoy.
	}
	switch {
	case r.fate.neverSent:
		r.run.NeverSent()
	case r.fate.lost != "":
		r.run.Lost(r.fate.lost)
	case r.fate.retried && r.run.Route.ReleaseOn.Has(answer.Status):
		r.run.Lost(record.Reset) // "Nothing happened" speaks for the last attempt alone.
	default:
		r.run.Answered(answer)
	}
	if answer.Omitted == record.TooLarge {
		r.end(delivery{problem: engine.ProblemAnswerTooLarge(answer.Status), answered: true})
	} else {
		r.end(delivery{answer: answer, answered: r.fate.answered()})
	}
}

func (r *recorder) lose(cause record.Cause, problem *engine.Problem) {
	r.run.Lost(cause)
	r.end(delivery{problem: problem})
}

func (r *recorder) end(result delivery) {
	r.ended = true
	r.stopAlarm()
	if r.handoff != nil {
		r.handoff.deliver(result)
	}
}

func (r *recorder) timeOut() {
	r.lose(record.TimedOut, engine.ProblemTimedOut)
	if r.run.Route.Observe {
		r.next = r.passOn
		return
	}
	r.interrupt(problemReply(engine.ProblemTimedOut, r.grpc))
}

// streamEnded cannot tell a caller who left from a reset, except by how far the answer had come.
func (r *recorder) streamEnded() {
	switch {
	case r.ended:
	case r.answer != nil:
		r.lose(record.CutOff, engine.ProblemCutOff)
	case r.handoff != nil:
		r.lose(record.Reset, engine.ProblemCutOff)
	default:
		r.lose(record.ClientLeft, nil)
	}
}

func isPseudoHeader(name string) bool { return strings.HasPrefix(name, ":") }
