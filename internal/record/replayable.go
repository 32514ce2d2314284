package record

import (
	"slices"
	"strings"

	"hapax.dev/hapax/internal/header"
)

// Replayable drops cookies, which are credentials, and whatever describes one connection or one pass through Envoy.
func Replayable(fields header.List) header.List {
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
