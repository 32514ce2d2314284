package extproc

import (
	"errors"
	"slices"
	"sync"
	"time"

	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
)

// replyMargin is added to a wait when Envoy is asked to allow for it.
const replyMargin = 15 * time.Second

var (
	// errFinished ends a stream, and lets Envoy carry on without us. It also serves as the reply to response
	// headers. It must never leave a streamed chunk unanswered.
	errFinished = errors.New("finished")

	errStreamEnded = status.Error(codes.Canceled, "the stream ended")
	errOutOfOrder  = status.Error(codes.FailedPrecondition, "unexpected message: Envoy's filter is not configured as Hapax generates it")
)

// step handles the stream's next message.
type step func(*request) error

// stream is one ext_proc stream. Its steps, alarms and clean-up run one at a time.
type stream struct {
	conn  extprocv3.ExternalProcessor_ProcessServer
	modes *extprocv3.ProtocolConfiguration

	mu      sync.Mutex
	next    step
	onClose func()
	alarm   *time.Timer

	bodyArrived     bool
	requestEnded    bool
	responseStarted bool
}

func (s *stream) handle(message *request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requestEnded = s.requestEnded || message.GetRequestHeaders().GetEndOfStream() ||
		message.GetRequestBody().GetEndOfStream() || message.GetRequestTrailers() != nil
	s.bodyArrived = s.bodyArrived || message.GetRequestBody() != nil
	s.responseStarted = s.responseStarted || message.GetResponseHeaders() != nil
	return s.next(message)
}

func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopAlarm()
	if s.onClose != nil {
		s.onClose()
	}
}

// setAlarm runs ring after d, in place of any earlier alarm.
func (s *stream) setAlarm(d time.Duration, ring func()) {
	s.stopAlarm()
	var alarm *time.Timer
	alarm = time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.alarm == alarm {
			ring()
		}
	})
	s.alarm = alarm
}

func (s *stream) stopAlarm() {
	if s.alarm != nil {
		s.alarm.Stop()
		s.alarm = nil
	}
}

// interrupt answers the caller from an alarm. Envoy then drops the request and closes the stream.
func (s *stream) interrupt(answer *reply) {
	s.next = func(*request) error { return errStreamEnded }
	_ = s.conn.Send(answer) // If that fails, the stream has ended anyway.
}

// duplex is true if Envoy keeps no copy of the request's body, and forwards only what we send back.
func (s *stream) duplex() bool {
	return s.modes.GetRequestBodyMode() == filterv3.ProcessingMode_FULL_DUPLEX_STREAMED
}

// duplexResponse is the same for the response's body.
func (s *stream) duplexResponse() bool {
	return s.modes.GetResponseBodyMode() == filterv3.ProcessingMode_FULL_DUPLEX_STREAMED
}

// streamsRequest is true if Envoy sends the request's body unasked.
func (s *stream) streamsRequest() bool {
	return s.modes.GetRequestBodyMode() != filterv3.ProcessingMode_NONE
}

func (s *stream) send(replies ...*reply) error {
	for _, reply := range replies {
		if err := s.conn.Send(reply); err != nil {
			return errStreamEnded
		}
	}
	return nil
}

// sendLast sends the replies after which the stream has nothing left to do.
func (s *stream) sendLast(replies ...*reply) error {
	if err := s.send(replies...); err != nil {
		return err
	}
	return errFinished
}

// allowFor keeps Envoy from timing out on the reply that it is waiting for. In full duplex no timer runs.
func (s *stream) allowFor(wait time.Duration) {
	if !s.duplex() {
		_ = s.send(&reply{OverrideMessageTimeout: durationpb.New(wait + replyMargin)}) // The next send fails too.
	}
}

// passOn lets one message through unchanged.
func (s *stream) passOn(message *request) error {
	if body := message.GetRequestBody(); body != nil && s.duplex() {
		return s.send(echo(requestBodyReply, body.GetBody(), body.GetEndOfStream())...)
	}
	if body := message.GetResponseBody(); body != nil && s.duplexResponse() {
		return s.send(echo(responseBodyReply, body.GetBody(), body.GetEndOfStream())...)
	}
	return s.send(acknowledge(message, nil))
}

// leaveAt lets a message through, and leaves.
func (s *stream) leaveAt(message *request) error {
	if message.GetResponseHeaders() != nil && !s.duplexResponse() && (s.requestEnded || !s.streamsRequest()) {
		return errFinished
	}
	if err := s.passOn(message); err != nil {
		return err
	}
	return s.leave()
}

// leave takes us out of an exchange as soon as no byte of it can be lost by that.
func (s *stream) leave() error {
	s.stopAlarm()
	// An echo may still be in our own sidecar, which drops it if we close.
	echoed := s.duplex() && s.bodyArrived
	if !echoed && !s.responseStarted && !s.duplexResponse() && (s.requestEnded || !s.streamsRequest()) {
		return errFinished
	}
	s.next = s.leaveAt
	return nil
}

// echoChunk is the most that Envoy wants in one full-duplex reply.
const echoChunk = 62_000

func echo(as func(*extprocv3.CommonResponse) *reply, body []byte, end bool) []*reply {
	chunks := slices.Collect(slices.Chunk(body, echoChunk))
	if len(chunks) == 0 {
		chunks = [][]byte{nil}
	}
	replies := make([]*reply, len(chunks))
	for i, chunk := range chunks {
		replies[i] = as(&extprocv3.CommonResponse{BodyMutation: &extprocv3.BodyMutation{Mutation: &extprocv3.BodyMutation_StreamedResponse{
			StreamedResponse: &extprocv3.StreamedBodyResponse{Body: chunk, EndOfStream: end && i == len(chunks)-1},
		}}})
	}
	return replies
}
