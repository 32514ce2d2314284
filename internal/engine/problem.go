package engine

import (
	"fmt"
	"net/http"
	"time"

	"hapax.dev/hapax/internal/record"
)

// ProblemType ends the type URI of a problem. Clients act on it.
type ProblemType string

// The problem types.
const (
	TypeKeyMissing       ProblemType = "key-missing"
	TypeKeyInvalid       ProblemType = "key-invalid"
	TypeScopeMissing     ProblemType = "scope-missing"
	TypeKeyReused        ProblemType = "key-reused"
	TypeInProgress       ProblemType = "in-progress"
	TypeNotReplayable    ProblemType = "not-replayable"
	TypeOutcomeUnknown   ProblemType = "outcome-unknown"
	TypeRequestTooLarge  ProblemType = "request-too-large"
	TypeUnsupported      ProblemType = "request-unsupported"
	TypeStoreUnavailable ProblemType = "store-unavailable"
	TypeOverloaded       ProblemType = "overloaded"
)

var titles = map[ProblemType]string{
	TypeKeyMissing:       "The idempotency key is missing",
	TypeKeyInvalid:       "The idempotency key is not valid",
	TypeScopeMissing:     "The caller is not identified",
	TypeKeyReused:        "The idempotency key was used for another request",
	TypeInProgress:       "The first request is still running",
	TypeNotReplayable:    "The answer cannot be delivered",
	TypeOutcomeUnknown:   "The outcome of the request is unknown",
	TypeRequestTooLarge:  "The request is too large",
	TypeUnsupported:      "This kind of request cannot be made idempotent",
	TypeStoreUnavailable: "Idempotency cannot be guaranteed right now",
	TypeOverloaded:       "Too many requests are in flight",
}

// Title is the type's summary for people.
func (t ProblemType) Title() string { return titles[t] }

// Problem is an answer of Hapax's own. Its detail says what to do next, and quotes nothing from the request.
type Problem struct {
	Type   ProblemType
	Status int
	Detail string
	// RetryAfter is zero if sending the request again cannot help.
	RetryAfter time.Duration
	// OriginalStatus is the status of an answer that cannot be delivered.
	OriginalStatus int
}

const (
	retrySoon = time.Second

	retrySameKey = "Send the same request again with the same key."
	checkFirst   = "Find out whether it took effect before you send it with a new key."
)

// The problems of a first caller whose run did not end in an answer that can be passed on.
var (
	ProblemTimedOut = &Problem{Type: TypeOutcomeUnknown, Status: http.StatusGatewayTimeout,
		Detail: "The service did not answer in time, and may have carried out the request. " + checkFirst}
	ProblemCutOff = &Problem{Type: TypeOutcomeUnknown, Status: http.StatusBadGateway,
		Detail: "The service's answer was cut off, and it may have carried out the request. " + checkFirst}
	ProblemNotStarted = &Problem{Type: TypeStoreUnavailable, Status: http.StatusServiceUnavailable, RetryAfter: retrySoon,
		Detail: "The request could not be started, and did not reach the service. " + retrySameKey}
)

// ProblemAnswerTooLarge is for a first caller whose detached run gave more than can be held.
func ProblemAnswerTooLarge(status int) *Problem {
	return &Problem{Type: TypeNotReplayable, Status: http.StatusBadGateway, OriginalStatus: status, Detail: fmt.Sprintf(
		"The request ran and was answered with status %d, but the answer is too large to pass on. Fetch the result in another way.", status)}
}

func refusal(outcome Outcome, problemType ProblemType, status int, retryAfter time.Duration, detail string) Decision {
	return Decision{Outcome: outcome, Problem: &Problem{Type: problemType, Status: status, RetryAfter: retryAfter, Detail: detail}}
}

var (
	keyReused = refusal(KeyReused, TypeKeyReused, http.StatusUnprocessableEntity, 0,
		"This request differs from the one first sent with this key. Repeat that one unchanged, or use a new key for a new request.")
	inProgress = refusal(InProgress, TypeInProgress, http.StatusConflict, retrySoon,
		"A request with this key has not finished. Wait, then send the same request again with the same key.")
	blocked = refusal(Blocked, TypeOutcomeUnknown, http.StatusInternalServerError, 0,
		"The first request with this key ended without an answer, so it will not run again. "+checkFirst)
	storeUnavailable = refusal(StoreUnavailable, TypeStoreUnavailable, http.StatusServiceUnavailable, retrySoon,
		"The record of this key cannot be read, so the request was not passed to the service. "+retrySameKey)
	overloaded = refusal(Overloaded, TypeOverloaded, http.StatusServiceUnavailable, retrySoon,
		"The request was not passed to the service. "+retrySameKey)
)

func keyMissing(place string) Decision {
	return refusal(KeyMissing, TypeKeyMissing, http.StatusBadRequest, 0,
		"Put a unique key, such as a UUID, in "+place+", and use the same key for each retry.")
}

func keyInvalid(cause error) Decision {
	return refusal(KeyInvalid, TypeKeyInvalid, http.StatusBadRequest, 0, "The key cannot be used: "+cause.Error()+".")
}

func scopeMissing(cause error) Decision {
	return refusal(ScopeMissing, TypeScopeMissing, http.StatusBadRequest, 0, "Keys are kept per caller, but "+cause.Error()+".")
}

func tooLarge(limit int) Decision {
	return refusal(TooLarge, TypeRequestTooLarge, http.StatusRequestEntityTooLarge, 0, fmt.Sprintf("Send a body of at most %d bytes.", limit))
}

func unsupported(detail string) Decision {
	return refusal(Unsupported, TypeUnsupported, http.StatusBadRequest, 0, detail)
}

func mayStillRun(remaining time.Duration) Decision {
	return refusal(InProgress, TypeOutcomeUnknown, http.StatusConflict, max(remaining, retrySoon),
		"The first request with this key ended without an answer, and may still be running. Wait, then send it again with the same key.")
}

func notReplayable(answer *record.Answer) Decision {
	decision := refusal(NotReplayable, TypeNotReplayable, http.StatusGone, 0, fmt.Sprintf(
		"The request has run and was answered with status %d, but the answer was not kept (%s). Do not send it again; fetch the result in another way.",
		answer.Status, answer.Omitted))
	decision.Problem.OriginalStatus = answer.Status
	return decision
}
