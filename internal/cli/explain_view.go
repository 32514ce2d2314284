package cli

import (
	"fmt"
	"io"

	"hapax.dev/hapax/internal/identity"
)

// mostPlacesShown keeps two unrelated documents from filling the screen. The JSON output has them all.
const mostPlacesShown = 10

var fallbackCauses = map[identity.Fallback]string{
	identity.FallbackMalformed:       "the body is not what its headers say",
	identity.FallbackDuplicateMember: "an object has two members of one name",
	identity.FallbackTooDeep:         "the JSON nests too deep",
	identity.FallbackTooManyFields:   "the body has too many fields",
	identity.FallbackTooLarge:        "the body unzips past maxRequestSize",
	identity.FallbackEncoding:        "only gzip is undone",
	identity.FallbackIncludeMissed:   "hashing.include needs JSON in which each of its paths finds something, so the whole body counts",
	identity.FallbackInexactFilter:   "a filter cannot compare these numbers exactly, so the whole body counts",
}

func (e explanation) print(w io.Writer) {
	for i, request := range e.Requests {
		if i > 0 {
			fmt.Fprintln(w)
		}
		request.print(w)
	}
	if e.Comparison == nil {
		return
	}
	fmt.Fprintf(w, "\n%s: %s\n", e.Comparison.Outcome, e.Comparison.Detail)
	for _, difference := range e.Comparison.Differences {
		places := difference.At
		if more := len(places) - mostPlacesShown; more > 0 {
			places = append(places[:mostPlacesShown:mostPlacesShown], fmt.Sprintf("and %d more", more))
		}
		if len(places) == 0 {
			printFact(w, "differs in", difference.Part)
		}
		for _, place := range places {
			printFact(w, "differs in", difference.Part+": "+printable(place))
		}
	}
}

func (e explainedRequest) print(w io.Writer) {
	fmt.Fprintln(w, printable(e.Method), printable(e.Target))
	printFact(w, "policy", e.Policy)
	printFact(w, "route", e.Route)
	printFact(w, "key", e.Key)
	for _, value := range e.Scope {
		printFact(w, "scope", value)
	}
	if e.RedisKey != "" && len(e.Scope) == 0 {
		printFact(w, "scope", "shared by all callers")
	}
	printFact(w, "record", e.RedisKey)
	printFact(w, "body", e.BodyReading)
	if e.Fallback != "" {
		printFact(w, "fallback", string(e.Fallback)+": "+fallbackCauses[e.Fallback])
	}
	printFact(w, "fingerprint", e.Fingerprint)
	printFact(w, "outcome", e.Outcome+": "+e.Detail)
	if e.Observed {
		printFact(w, "mode", "Observe: the outcome is only counted, and the request passes untouched")
	}
}

func printFact(w io.Writer, label, value string) {
	if value != "" {
		fmt.Fprintf(w, "  %-12s %s\n", label, printable(value))
	}
}
