package policy_test

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/policy"
)

var parameters = regexp.MustCompile(`;[^/]*`)

// servers model how services come from a path to a handler. Each gives an empty path if it would refuse the request.
var servers = map[string]func(string) string{
	"decodes":                      decode,
	"decodes, then cleans":         func(raw string) string { return path.Clean(decode(raw)) },
	"cleans, then decodes":         func(raw string) string { return decodeSegments(path.Clean(raw)) },
	"drops parameters, as Java's":  func(raw string) string { return path.Clean(decodeSegments(parameters.ReplaceAllString(raw, ""))) },
	"takes backslashes, as on IIS": func(raw string) string { return path.Clean(strings.ReplaceAll(decode(raw), `\`, "/")) },
	"parses a URL, as browsers do": func(raw string) string {
		return decodeSegments(removeDots(strings.NewReplacer(`\`, "/", "%2e", ".", "%2E", ".").Replace(raw)))
	},
}

func decode(raw string) string {
	decoded, _ := url.PathUnescape(raw)
	return decoded
}

// decodeSegments refuses an encoded slash, which no route can name.
func decodeSegments(raw string) string {
	if strings.Contains(strings.ToLower(raw), "%2f") {
		return ""
	}
	return decode(raw)
}

// removeDots differs from path.Clean in that ".." cancels an empty segment too, as RFC 3986 has it.
func removeDots(raw string) string {
	segments := strings.Split(raw, "/")
	for i, segment := range segments[1:] {
		if segment == "" {
			segments[i+1] = "?"
		}
	}
	return strings.ReplaceAll(path.Clean(strings.Join(segments, "/")), "?", "")
}

// FuzzMatch checks that a route for the path at which some server arrives protects the request that led there.
func FuzzMatch(f *testing.F) {
	for _, seed := range []string{"/A//b;v=1/%2e%2E/c%2Fd/", "/a/..;/../b", "/a/%2e%2e/../b", `/a/x%2Fy\..\b`, "/a//../b%", "/\xff/%ff?/.."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		if !strings.HasPrefix(target, "/") {
			return
		}
		for name, arrive := range servers {
			arrival := arrive(policy.PathOf(target))
			compiled, err := policy.Compile(&v1alpha1.IdempotencyPolicy{Spec: v1alpha1.IdempotencyPolicySpec{Routes: []v1alpha1.Route{
				{Path: &v1alpha1.PathMatch{Type: v1alpha1.PathExact, Value: (&url.URL{Path: arrival}).EscapedPath()}},
			}}})
			if err != nil {
				continue // No route can name that path.
			}
			if policy.NewRouter(compiled).Match("POST", "", target) == nil && strings.HasPrefix(arrival, "/") {
				t.Errorf("%q slips past a route for %q on a server that %s", target, arrival, name)
			}
		}
	})
}
