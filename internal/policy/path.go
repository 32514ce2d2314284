package policy

import (
	"encoding/hex"
	"errors"
	"iter"
	"slices"
	"strings"

	"hapax.dev/hapax/api/v1alpha1"
)

// AnySegment stands in a Pattern for a template's parameter.
const AnySegment = ""

// Pattern is a route's path, as decoded segments in lower case.
type Pattern struct {
	Segments []string
	// Prefix lets further segments follow.
	Prefix bool
}

func parsePattern(match v1alpha1.PathMatch) (Pattern, error) {
	pattern := Pattern{Prefix: match.Type == "" || match.Type == v1alpha1.PathPrefix}
	for _, raw := range nonEmpty(strings.Split(match.Value, "/")) {
		segment := fold(raw)
		switch {
		case match.Type == v1alpha1.PathTemplate && strings.HasPrefix(raw, "{"):
			segment = AnySegment
		case segment == "." || segment == "..":
			return Pattern{}, errors.New("write the path without . and .. segments")
		case strings.ContainsAny(segment, `/\;`):
			return Pattern{}, errors.New(`services disagree on what an encoded /, \ or ; means: put a Template's {parameter} in that segment's place`)
		}
		pattern.Segments = append(pattern.Segments, segment)
	}
	return pattern, nil
}

func (p Pattern) covers(other Pattern) bool {
	if len(p.Segments) > len(other.Segments) || !p.Prefix && (other.Prefix || len(p.Segments) < len(other.Segments)) {
		return false
	}
	return slices.EqualFunc(p.Segments, other.Segments[:len(p.Segments)], func(own, theirs string) bool {
		return own == AnySegment || own == theirs
	})
}

// Overlaps reports whether some path has both patterns.
func (p Pattern) Overlaps(other Pattern) bool {
	if len(p.Segments) > len(other.Segments) {
		p, other = other, p
	}
	return (p.Prefix || len(p.Segments) == len(other.Segments)) &&
		slices.EqualFunc(p.Segments, other.Segments[:len(p.Segments)], func(a, b string) bool { return a == b || a == AnySegment || b == AnySegment })
}

// dialect is the set of ways in which a server departs from the most thorough cleaning of a path. That one decodes,
// splits at slashes and backslashes, drops ;parameters and empty segments, and then resolves dot segments.
type dialect uint8

const (
	decodesAfterSplitting dialect = 1 << iota
	decodesLast
	keepsBackslashes
	keepsParameters
	mergesAfterDots
	keepsDots
)

func (d dialect) has(ways dialect) bool { return d&ways == ways }

// readings yields the segments that each kind of server would find in a path, the most thorough first.
// A request is protected if any reading is.
func readings(path string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		path := lowerASCII(path)
		disputed := disputesOver(path)
		for d := range disputed + 1 {
			redundant := d.has(decodesAfterSplitting|decodesLast) || d.has(mergesAfterDots|keepsDots)
			if disputed.has(d) && !redundant && !yield(d.read(path)) {
				return
			}
		}
	}
}

// disputesOver leaves out the ways that can make no difference to a path, so that a plain one is read only once.
func disputesOver(path string) (ways dialect) {
	decoded := fold(path)
	if decoded != path {
		ways |= decodesAfterSplitting | decodesLast
	}
	if strings.Contains(decoded, `\`) {
		ways |= keepsBackslashes
	}
	if strings.Contains(decoded, ";") {
		ways |= keepsParameters
	}
	if strings.Contains(decoded, "/.") || strings.Contains(decoded, `\.`) {
		ways |= mergesAfterDots | keepsDots
	}
	return ways
}

func (d dialect) read(path string) []string {
	if !d.has(decodesAfterSplitting) && !d.has(decodesLast) {
		path = fold(path)
	}
	if !d.has(keepsBackslashes) {
		path = strings.ReplaceAll(path, `\`, "/")
	}
	segments := make([]string, 0, strings.Count(path, "/"))
	for segment := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		if !d.has(keepsParameters) {
			segment, _, _ = strings.Cut(segment, ";")
		}
		if d.has(decodesAfterSplitting) {
			segment = fold(segment)
		}
		switch {
		case segment == "" && !d.has(mergesAfterDots), segment == "." && !d.has(keepsDots):
		case segment == ".." && !d.has(keepsDots):
			segments = segments[:max(len(segments)-1, 0)]
		case d.has(decodesLast):
			segments = append(segments, fold(segment))
		default:
			segments = append(segments, segment)
		}
	}
	return nonEmpty(segments)
}

func nonEmpty(segments []string) []string {
	return slices.DeleteFunc(segments, func(segment string) bool { return segment == "" })
}

func fold(text string) string { return lowerASCII(percentDecode(text)) }

// percentDecode keeps a malformed escape as it is, where url.PathUnescape would give up on the whole path.
func percentDecode(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b == '%' && i+2 < len(text) {
			var value [1]byte
			if _, err := hex.Decode(value[:], []byte(text[i+1:i+3])); err == nil {
				b, i = value[0], i+2
			}
		}
		decoded = append(decoded, b)
	}
	return string(decoded)
}

// lowerASCII leaves other bytes alone, where strings.ToLower would fold more than Envoy's matcher can follow.
func lowerASCII(text string) string {
	first := strings.IndexFunc(text, func(r rune) bool { return 'A' <= r && r <= 'Z' })
	if first < 0 {
		return text
	}
	lower := []byte(text)
	for i := first; i < len(lower); i++ {
		if 'A' <= lower[i] && lower[i] <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}
