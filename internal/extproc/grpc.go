package extproc

import (
	"encoding/base64"
	"encoding/binary"
	"iter"
	"net/http"
	"strconv"
	"strings"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"hapax.dev/hapax/internal/engine"
	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/record"
)

// A gRPC message starts with a compression flag and a length.
const framePrefix = 5

// isGRPC agrees with the test by which Envoy picks the full-duplex filter.
func isGRPC(headers header.List) bool {
	name, _, _ := strings.Cut(headers.Get("content-type"), ";")
	name, _, _ = strings.Cut(name, "+")
	return strings.EqualFold(name, "application/grpc")
}

// frames yields each message of a body with its prefix, and whether it is whole. Only the last can fail to be.
func frames(body []byte) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		for rest := body; len(rest) > 0; {
			size, whole := len(rest), false
			if len(rest) >= framePrefix {
				if declared := framePrefix + int(binary.BigEndian.Uint32(rest[1:])); declared <= len(rest) {
					size, whole = declared, true
				}
			}
			if !yield(rest[:size], whole) {
				return
			}
			rest = rest[size:]
		}
	}
}

// grpcMessages counts the messages that a body has begun, as far as two.
func grpcMessages(body []byte) int {
	count := 0
	for range frames(body) {
		if count++; count > 1 {
			break
		}
	}
	return count
}

func endsMidMessage(body []byte) bool {
	for _, whole := range frames(body) {
		if !whole {
			return true
		}
	}
	return false
}

// grpcCode is in the trailers, or in the headers of an answer that has nothing else.
func grpcCode(answer *record.Answer) (codes.Code, bool) {
	text, found := answer.Trailers.Lookup("grpc-status")
	if !found {
		text = answer.Headers.Get("grpc-status")
	}
	code, err := strconv.ParseUint(text, 10, 32)
	return codes.Code(code), err == nil
}

// httpEquivalent follows google/rpc/code.proto.
func httpEquivalent(code codes.Code) int {
	const clientClosedRequest = 499
	switch code {
	case codes.OK:
		return http.StatusOK
	case codes.InvalidArgument, codes.FailedPrecondition, codes.OutOfRange:
		return http.StatusBadRequest
	case codes.Unauthenticated:
		return http.StatusUnauthorized
	case codes.PermissionDenied:
		return http.StatusForbidden
	case codes.NotFound:
		return http.StatusNotFound
	case codes.AlreadyExists, codes.Aborted:
		return http.StatusConflict
	case codes.ResourceExhausted:
		return http.StatusTooManyRequests
	case codes.Canceled:
		return clientClosedRequest
	case codes.Unimplemented:
		return http.StatusNotImplemented
	case codes.Unavailable:
		return http.StatusServiceUnavailable
	case codes.DeadlineExceeded:
		return http.StatusGatewayTimeout
	case codes.Unknown, codes.Internal, codes.DataLoss:
	}
	return http.StatusInternalServerError
}

func problemCode(problem *engine.Problem) codes.Code {
	switch {
	case problem.Type == engine.TypeUnsupported:
		return codes.Unimplemented
	case problem.Type == engine.TypeNotReplayable:
		return codes.FailedPrecondition
	case problem.Status == http.StatusBadRequest, problem.Status == http.StatusUnprocessableEntity:
		return codes.InvalidArgument
	case problem.Status == http.StatusConflict:
		return codes.Aborted
	case problem.Status == http.StatusRequestEntityTooLarge:
		return codes.ResourceExhausted
	case problem.Status == http.StatusServiceUnavailable:
		return codes.Unavailable
	case problem.Status == http.StatusGatewayTimeout:
		return codes.DeadlineExceeded
	default:
		return codes.Unknown
	}
}

func grpcProblem(problem *engine.Problem) *reply {
	// A client's retry policy obeys this: wait so long or, if it is negative, stop.
	pushback := int64(-1)
	if problem.RetryAfter > 0 {
		pushback = problem.RetryAfter.Milliseconds()
	}
	headers := header.List{{Name: "grpc-retry-pushback-ms", Value: strconv.FormatInt(pushback, 10)}}

	code, message := problemCode(problem), problemMessage(problem)
	reason := strings.ToUpper(strings.ReplaceAll(string(problem.Type), "-", "_"))
	if detailed, err := status.New(code, message).WithDetails(&errdetails.ErrorInfo{Domain: "hapax.dev", Reason: reason}); err == nil {
		details, _ := proto.Marshal(detailed.Proto()) // Without details the code and message still arrive.
		headers = append(headers, header.Field{Name: "grpc-status-details-bin", Value: base64.RawStdEncoding.EncodeToString(details)})
	}
	// Envoy turns the body into grpc-message.
	refusal := immediateAnswer(&record.Answer{Status: problem.Status, Headers: headers, Body: []byte(message)})
	refusal.GetImmediateResponse().GrpcStatus = &extprocv3.GrpcStatus{Status: uint32(code)}
	return refusal
}
