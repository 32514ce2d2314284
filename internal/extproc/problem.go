package extproc

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"hapax.dev/hapax/internal/engine"
	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/record"
)

const problemTypeBase = "https://hapax.dev/problems/"

// problemDocument is RFC 9457's, with a member for the clients that look for an error in Stripe's shape.
type problemDocument struct {
	Type           string      `json:"type"`
	Title          string      `json:"title"`
	Status         int         `json:"status"`
	Detail         string      `json:"detail"`
	OriginalStatus int         `json:"originalStatus,omitempty"`
	Error          stripeError `json:"error"`
}

type stripeError struct {
	Type    string             `json:"type"`
	Code    engine.ProblemType `json:"code"`
	Message string             `json:"message"`
}

func problemReply(problem *engine.Problem, grpc bool) *reply {
	answer := httpProblem
	if grpc {
		answer = grpcProblem
	}
	refusal := answer(problem)
	refusal.GetImmediateResponse().Details = "hapax_" + strings.ReplaceAll(string(problem.Type), "-", "_")
	return refusal
}

func httpProblem(problem *engine.Problem) *reply {
	document := problemDocument{
		Type:           problemTypeBase + string(problem.Type),
		Title:          problem.Type.Title(),
		Status:         problem.Status,
		Detail:         problem.Detail,
		OriginalStatus: problem.OriginalStatus,
		Error:          stripeError{Type: "idempotency_error", Code: problem.Type, Message: problemMessage(problem)},
	}
	if problem.Status >= http.StatusInternalServerError {
		document.Error.Type = "api_error"
	}
	body, _ := json.Marshal(document) // Strings and numbers cannot fail.

	headers := header.List{{Name: "content-type", Value: "application/problem+json"}, {Name: "cache-control", Value: "no-store"}}
	if problem.RetryAfter > 0 {
		seconds := (problem.RetryAfter + time.Second - 1) / time.Second
		headers = append(headers, header.Field{Name: "retry-after", Value: strconv.Itoa(int(seconds))})
	}
	return immediateAnswer(&record.Answer{Status: problem.Status, Headers: headers, Body: append(body, '\n')})
}

func problemMessage(problem *engine.Problem) string {
	return problem.Type.Title() + ". " + problem.Detail
}
