package engine

import (
	"slices"
	"strings"

	"hapax.dev/hapax/internal/header"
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
	return &record.Answer{Status: answer.Status, Headers: replayable(answer.Headers), Body: answer.Body, Trailers: replayable(answer.Trailers)}
}

// replayable drops cookies, which are credentials, and whatever describes one connection or one pass through Envoy.
func replayable(fields header.List) header.List {
	perConnection := slices.Collect(fields.Tokens("connection"))
	return fields.Without(func(name string) bool {
		switch name {
		case "set-cookie", "set-cookie2", "content-length", "connection", "keep-alive", "proxy-connection", "proxy-authenticate",
			"proxy-authentication-info", "te", "trailer", "transfer-encoding", "upgrade":
			return true
		}
		return strings.HasPrefix(name, "x-envoy-") || slices.Contains(perConnection, name)
	})
}
