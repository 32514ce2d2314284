package identity

import (
	"slices"
	"strings"

	"hapax.dev/hapax/internal/canonical"
)

// Difference is one part in which two requests' fingerprints differ.
type Difference struct {
	// Part is method, path, query, headers or body.
	Part string `json:"part"`
	// At names the parameters, headers, fields or JSONPaths that differ, where they can be told.
	At []string `json:"at,omitempty"`
}

var mannerNames = map[manner]string{
	leftOut:     "left out",
	asSent:      "bytes, as sent",
	asBytes:     "bytes",
	asJSON:      "JSON",
	asSelection: "JSON, the included paths",
	asForm:      "form",
	asMultipart: "multipart",
}

// BodyReading says in a few words how the request's body enters its fingerprint.
func (r *Rules) BodyReading(request *Request) string {
	body := r.readBody(request)
	defer body.release()
	if body.manner == asBytes && canonical.LooksLikeJSON(body.bytes) && formatOf(request.Headers.Get("content-type")) != formatJSON {
		return "bytes, as Content-Type does not say JSON"
	}
	return mannerNames[body.manner]
}

// Differences says why two requests have different canonical fingerprints. It is empty if they have the same.
func (r *Rules) Differences(a, b *Request) (found []Difference) {
	if a.Method != b.Method {
		found = append(found, Difference{Part: "method"})
	}
	pathA, queryA, _ := strings.Cut(a.Target, "?")
	pathB, queryB, _ := strings.Cut(b.Target, "?")
	if normalPath(pathA) != normalPath(pathB) {
		found = append(found, Difference{Part: "path"})
	}
	found = append(found, compareReadings("query", r.readQuery(queryA), r.readQuery(queryB))...)

	same := func(name string) bool { return slices.Equal(a.Headers.Values(name), b.Headers.Values(name)) }
	if names := slices.DeleteFunc(slices.Clone(r.headers), same); len(names) > 0 {
		found = append(found, Difference{Part: "headers", At: names})
	}
	return append(found, compareReadings("body", r.readBody(a), r.readBody(b))...)
}

func compareReadings(part string, a, b reading) []Difference {
	defer a.release()
	defer b.release()
	if a.sum() == b.sum() {
		return nil
	}
	difference := Difference{Part: part}
	switch {
	case a.document != nil && b.document != nil:
		difference.At = a.view.Differences(b.view)
	case a.manner == b.manner:
		difference.At = slices.Concat(a.form.Differences(b.form), a.parts.Differences(b.parts))
	}
	return []Difference{difference}
}

func (g reading) sum() [32]byte {
	h := canonical.NewHash()
	g.addTo(h)
	return h.Sum()
}
