package identity

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"hapax.dev/hapax/api/v1alpha1"
)

// maxExactClaim is the largest whole number that no other rounds to. Envoy hands over numbers as doubles.
const maxExactClaim = 1<<53 - 1

// Scope returns the values that say whose key it is, and nil if all callers share their keys. Errors are fit for the
// client.
func (r *Rules) Scope(request *Request) ([]string, error) {
	var values []string
	for _, source := range r.scope {
		value, usable := readScope(source, request)
		switch {
		case !usable:
			return nil, fmt.Errorf("%s cannot tell callers apart: it must be a string, or a whole number below 2^53", describe(source))
		case value.disputed:
			return nil, fmt.Errorf("the request has several values for %s that differ: send one", describe(source))
		case value.value == "":
			return nil, fmt.Errorf("idempotency keys belong to a caller, and this request names none: send %s", describe(source))
		}
		values = append(values, value.value)
	}
	return values, nil
}

func readScope(source v1alpha1.ScopeSource, request *Request) (value agreement, usable bool) {
	switch source.From {
	case v1alpha1.ScopeFromJWTClaim:
		return readClaim(request.Tokens, source.Name)
	case v1alpha1.ScopeFromCookie:
		return readCookie(request, source.Name), true
	case v1alpha1.ScopeFromPeerIdentity:
		return agreement{value: request.Peer}, true
	default:
		name := headerName(source.Name)
		for _, line := range request.Headers {
			if line.Name == name {
				value.add(strings.Trim(line.Value, " \t"))
			}
		}
		return value, true
	}
}

func describe(source v1alpha1.ScopeSource) string {
	switch source.From {
	case v1alpha1.ScopeFromJWTClaim:
		return "the " + source.Name + " claim of a verified token"
	case v1alpha1.ScopeFromCookie:
		return "the " + source.Name + " cookie"
	case v1alpha1.ScopeFromPeerIdentity:
		return "a client certificate with a URI name"
	default:
		return "the " + source.Name + " header"
	}
}

// readCookie does without net/http, which passes over a cookie that it dislikes and so would hide a dispute.
func readCookie(request *Request, name string) (value agreement) {
	for _, line := range request.Headers {
		if line.Name != "cookie" {
			continue
		}
		for pair := range strings.SplitSeq(line.Value, ";") {
			key, text, _ := strings.Cut(pair, "=")
			if strings.Trim(key, " \t") != name {
				continue
			}
			if text = strings.Trim(text, " \t"); len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
				text = text[1 : len(text)-1]
			}
			value.add(text)
		}
	}
	return value
}

// readClaim looks at every token: Istio files its one under "payload", and others use each provider's name.
func readClaim(tokens *structpb.Struct, name string) (value agreement, usable bool) {
	for _, payload := range tokens.GetFields() {
		switch claim := findClaim(payload, name).GetKind().(type) {
		case nil, *structpb.Value_NullValue:
		case *structpb.Value_StringValue:
			value.add(claim.StringValue)
		case *structpb.Value_NumberValue:
			number := claim.NumberValue
			if number != math.Trunc(number) || math.Abs(number) > maxExactClaim {
				return value, false
			}
			value.add(strconv.FormatInt(int64(number), 10))
		default:
			return value, false
		}
	}
	return value, true
}

// findClaim takes the name whole first, as claims are often URLs, and then as a path through nested objects.
func findClaim(object *structpb.Value, name string) *structpb.Value {
	if claim, ok := object.GetStructValue().GetFields()[name]; ok {
		return claim
	}
	for step := range strings.SplitSeq(name, ".") {
		object = object.GetStructValue().GetFields()[step]
	}
	return object
}
