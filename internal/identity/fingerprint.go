package identity

import (
	"strconv"
	"strings"

	"hapax.dev/hapax/internal/canonical"
	"hapax.dev/hapax/internal/record"
)

// The versions of the stored format.
const (
	canonicalVersion = "hapax/canonical/1"
	rawVersion       = "hapax/raw/1"
)

// Fingerprint returns what tells this request from another with the same key.
func (r *Rules) Fingerprint(request *Request) (record.Fingerprint, Fallback) {
	path, query, _ := strings.Cut(request.Target, "?")
	h := canonical.NewHash()
	h.String(canonicalVersion)
	h.String(request.Method)
	h.String(normalPath(path))
	r.readQuery(query).addTo(h)
	r.addHeaders(h, request)
	body := r.readBody(request)
	defer body.release()
	body.addTo(h)
	return record.Fingerprint{Canonical: h.Sum(), Raw: r.rawFingerprint(request)}, body.fallback
}

func (r *Rules) rawFingerprint(request *Request) [16]byte {
	h := canonical.NewHash()
	h.String(rawVersion)
	h.String(request.Method)
	h.String(request.Target)
	r.addHeaders(h, request)
	h.Bytes(request.Body)
	sum := h.Sum()
	return [16]byte(sum[:])
}

// normalPath removes only the differences that RFC 3986 says are none. Routes are matched far more loosely, but there
// a wrong match costs little, and here it would replay another resource's answer.
func normalPath(path string) string {
	if !strings.Contains(path, "%") {
		return path
	}
	const unreserved = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"
	pieces := strings.Split(path, "%")
	for i, piece := range pieces[1:] {
		code, err := strconv.ParseUint(piece[:min(2, len(piece))], 16, 8)
		switch {
		case err != nil || len(piece) < 2:
			return path
		case strings.IndexByte(unreserved, byte(code)) >= 0:
			pieces[i+1] = string(rune(code)) + piece[2:]
		default:
			pieces[i+1] = "%" + strings.ToUpper(piece[:2]) + piece[2:]
		}
	}
	return strings.Join(pieces, "")
}

// addHeaders leaves no trace of a listed header that is absent, so listing a new one spares the requests without it.
func (r *Rules) addHeaders(h *canonical.Hash, request *Request) {
	for _, name := range r.headers {
		for _, line := range request.Headers {
			if line.Name == name {
				h.String(name)
				h.String(line.Value)
			}
		}
	}
	h.String("")
}
