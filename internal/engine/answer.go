package engine

import (
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/record"
)

// storable is what may be kept of an answer.
func storable(answer *record.Answer, route *policy.Route) *record.Answer {
	switch {
	case answer.Omitted != "":
		return &record.Answer{Status: answer.Status, Omitted: answer.Omitted}
	case len(answer.Body) > route.MaxResponseSize:
		return &record.Answer{Status: answer.Status, Omitted: record.TooLarge}
	case route.Observe:
		return &record.Answer{Status: answer.Status, Omitted: record.Observed}
	}
	return &record.Answer{Status: answer.Status, Headers: record.Replayable(answer.Headers), Body: answer.Body, Trailers: record.Replayable(answer.Trailers)}
}
