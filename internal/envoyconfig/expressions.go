package envoyconfig

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"hapax.dev/hapax/internal/policy"
)

// These are RE2 expressions over a whole header value. They use \C, any byte, because a dot does not match invalid
// UTF-8, and a stray byte in the query must not switch protection off.
const (
	anything        = `\C*`
	grpcContentType = `(?i)application/grpc(?:[+;]\C*)?`

	query      = `(?:[?#]\C*)?`
	slash      = `(?:[/\\]|%2f|%5c)`
	dot        = `(?:\.|%2e)`
	parameters = `(?:(?:;|%3b)[^/?#]*)?`
	// filler is any number of segments that vanish when a path is cleaned: empty, ".", or only ;parameters.
	filler = `(?:` + slash + dot + `?` + parameters + `)*`

	// plainPath has only one reading: no escapes, parameters or dot segments.
	plainPath = `(?:/(?:[-\w~!$&'()*+,=:@][-\w~!$&'()*+,=:@.]*)?)+` + query

	// A path is surprising if it has a ".." segment, which can cancel any other, or a byte that is not ASCII.
	// No expression can follow those, so they always go to the proxy.
	climbingPath = `[^?#]*` + slash + dot + dot + `(?:(?:` + slash + `|;|%3b)[^?#]*)?`
	asciiPath    = `[\x00-\x22\x24-\x3e\x40-\x7f]*` + query
)

// longestExpression, in bytes, leaves RE2 the memory for its DFA. At four times this, it falls back on a far slower NFA.
const longestExpression = 32 << 10

// pathExpressions together match every spelling of the patterns. Each writes shared leading segments once.
func pathExpressions(patterns []policy.Pattern) (expressions []string) {
	for others := `|` + climbingPath; len(patterns) > 0; others = "" {
		count, length := 0, 0
		for ; count < len(patterns) && length < longestExpression; count++ {
			for _, segment := range patterns[count].Segments {
				length += len(filler+slash) + len(segmentExpression(segment))
			}
		}
		expressions = append(expressions, `(?i)(?:`+remainder(patterns[:count], 0)+others+`)`+query)
		patterns = patterns[count:]
	}
	return expressions
}

// remainder matches what follows the first depth segments, which the patterns have in common.
func remainder(patterns []policy.Pattern, depth int) string {
	var endings []string
	longer := map[string][]policy.Pattern{}
	for _, pattern := range patterns {
		switch {
		case len(pattern.Segments) > depth:
			longer[pattern.Segments[depth]] = append(longer[pattern.Segments[depth]], pattern)
		case pattern.Prefix:
			return `(?:` + slash + `[^?#]*)?`
		default:
			endings = []string{""}
		}
	}

	var branches []string
	for _, segment := range slices.Sorted(maps.Keys(longer)) {
		branches = append(branches, segmentExpression(segment)+remainder(longer[segment], depth+1))
	}
	if len(branches) > 0 {
		endings = append(endings, slash+`(?:`+strings.Join(branches, "|")+`)`)
	}
	return filler + `(?:` + strings.Join(endings, "|") + `)`
}

func segmentExpression(segment string) string {
	if segment == policy.AnySegment {
		return `[^/?#]+`
	}
	var expression strings.Builder
	for _, b := range []byte(segment) {
		switch {
		case 'a' <= b && b <= 'z':
			fmt.Fprintf(&expression, `(?:%c|%%[%x%x]%x)`, b, b>>4-2, b>>4, b&15)
		case b == '?' || b == '#':
			fmt.Fprintf(&expression, `%%%02x`, b) // Unescaped, it would end the path.
		case ' ' < b && b < 0x7f:
			fmt.Fprintf(&expression, `(?:%s|%%%02x)`, regexp.QuoteMeta(string(b)), b)
		default:
			fmt.Fprintf(&expression, `(?:\x%02x|%%%02x)`, b, b)
		}
	}
	return expression.String() + parameters
}

// hostExpression is empty if any host will do.
func hostExpression(hostnames []string) string {
	if len(hostnames) == 0 {
		return ""
	}
	names := make([]string, len(hostnames))
	for i, hostname := range hostnames {
		names[i] = strings.Replace(regexp.QuoteMeta(hostname), `\*`, `\C+`, 1)
	}
	return `(?i)(?:` + strings.Join(names, "|") + `)\.?(?::\d*)?`
}
