package policy

import (
	"errors"
	"slices"
	"strconv"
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
		segment := lowerASCII(percentDecode(raw))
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

// readings lists the ways in which servers split and clean a path, the most thorough first. Servers disagree on whether
// to decode before splitting and on how to treat dot segments, and a request is protected if any reading is.
func readings(path string) [][]string {
	path = lowerASCII(path)
	raw := strings.Split(path, "/")
	if !strings.ContainsAny(path, `%;\`) && !strings.Contains(path, "/.") {
		return [][]string{nonEmpty(raw)}
	}

	decodedFirst := strings.Split(strings.ReplaceAll(lowerASCII(percentDecode(path)), `\`, "/"), "/")
	for i, segment := range decodedFirst {
		decodedFirst[i], _, _ = strings.Cut(segment, ";")
	}
	splitFirst := make([]string, len(raw))
	for i, segment := range raw {
		segment, _, _ = strings.Cut(segment, ";")
		splitFirst[i] = lowerASCII(percentDecode(segment))
	}

	var all [][]string
	for _, segments := range [][]string{decodedFirst, splitFirst} {
		merged := nonEmpty(slices.Clone(segments))
		all = append(all, resolveDots(merged), nonEmpty(resolveDots(segments)), merged)
	}
	return append(all, nonEmpty(raw))
}

func nonEmpty(segments []string) []string {
	return slices.DeleteFunc(segments, func(segment string) bool { return segment == "" })
}

func resolveDots(segments []string) []string {
	resolved := make([]string, 0, len(segments))
	for _, segment := range segments {
		switch segment {
		case ".":
		case "..":
			resolved = resolved[:max(len(resolved)-1, 0)]
		default:
			resolved = append(resolved, segment)
		}
	}
	return resolved
}

// percentDecode keeps a malformed escape as it is, where url.PathUnescape would give up on the whole path.
func percentDecode(text string) string {
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b == '%' && i+2 < len(text) {
			if value, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				b, i = byte(value), i+2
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
