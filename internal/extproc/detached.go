package extproc

import (
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	"hapax.dev/hapax/internal/engine"
	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/wire"
)

// quickRun is how long a caller's stream waits before it asks Envoy for more time, which costs a message.
const quickRun = time.Second

// detach has the Lua filter send a copy of the request, and waits for that copy's answer.
func (f *front) detach(handoff *handoff, notes *structpb.Struct) error {
	step := wire.StepDetach
	if handoff.grpc {
		step = wire.StepDetachGRPC
	}
	addNote(notes, wire.MetadataStep, structpb.NewStringValue(step))
	addNote(notes, wire.MetadataTicket, structpb.NewStringValue(handoff.ticket))
	// We cut the run off at its deadline. Envoy's own limit is for a proxy that hangs.
	addNote(notes, wire.MetadataTimeoutMS, structpb.NewNumberValue(float64((time.Until(handoff.run.Deadline) + quickRun).Milliseconds())))
	if replica := f.server.replica(f.conn.Context()); replica != "" {
		addNote(notes, wire.MetadataReplica, structpb.NewStringValue(replica))
	}

	f.onClose = func() { f.server.handoffs.withdraw(handoff) }
	f.next = func(message *request) error { return f.replacePlaceholder(message, handoff) }
	return f.forward(f.singleAttempt(header.Field{Name: wire.Step, Value: step}), notes)
}

func (f *front) replacePlaceholder(message *request, handoff *handoff) error {
	switch {
	case message.GetResponseHeaders() == nil:
		return errOutOfOrder
	case isPlaceholder(message):
		result, err := f.await(handoff)
		if err != nil {
			return err
		}
		if result.problem != nil {
			return f.sendAnswer(problemReply(result.problem, false))
		}
		return f.sendAnswer(inPlaceOfPlaceholder(message, result.answer, engine.Executed))
	case attribute(message, wire.AttributeAttempts).GetNumberValue() > 0:
		// Recording it would work until a caller left, whose key we would then free. Better to fail from the first request.
		if handoff.spend() {
			handoff.run.Lost(record.Reset)
		}
		f.server.engine.Logger.Error("Envoy sent a detached request straight to the service: restore the filters that follow the front one")
		return errOutOfOrder
	default:
		return errFinished // The deliver stream's answer, or Envoy's own while the copy runs on.
	}
}

func isPlaceholder(responseHeaders *request) bool {
	return attribute(responseHeaders, wire.AttributeDetails).GetStringValue() == "lua_response"
}

// await returns when the run ends or the caller leaves.
func (s *stream) await(handoff *handoff) (delivery, error) {
	slow := time.NewTimer(quickRun)
	defer slow.Stop()
	for {
		select {
		case result := <-handoff.result:
			return result, nil
		case <-slow.C:
			s.allowFor(max(time.Until(handoff.run.Deadline), 0))
		case <-s.conn.Context().Done():
			return delivery{}, errStreamEnded
		}
	}
}

// recordCopy lets the copy of a request through to the service, once.
func (s *Server) recordCopy(stream *stream, message *request) error {
	handoff := s.handoffs.find(ticketOf(message))
	if handoff == nil || !handoff.spend() {
		return s.refuse(stream.conn.Context(), "spent-ticket")
	}
	if time.Now().After(handoff.run.Deadline) {
		handoff.abort() // By now another claim may have the key.
		return errStreamEnded
	}
	follow(stream, handoff.run, handoff.grpc, handoff)
	return stream.passOn(message)
}

// deliver answers a detached gRPC call. Its front stream cannot: Envoy takes a message and trailers only in reply to
// a request's headers, and that reply was needed to start the copy. The original never gets past this stream.
func (s *Server) deliver(stream *stream, message *request) error {
	handoff := s.handoffs.find(ticketOf(message))
	if handoff == nil || !handoff.grpc {
		return s.refuse(stream.conn.Context(), "spent-ticket")
	}
	result, err := stream.await(handoff)
	if err != nil {
		return err
	}
	if result.problem != nil {
		return stream.sendAnswer(problemReply(result.problem, true))
	}
	return stream.sendAnswer(streamedAnswer(result.answer)...)
}

func ticketOf(message *request) string {
	for _, field := range message.GetRequestHeaders().GetHeaders().GetHeaders() {
		if field.GetKey() == wire.Ticket {
			return string(field.GetRawValue())
		}
	}
	return ""
}
