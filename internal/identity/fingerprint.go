package identity

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/canonical"
	"hapax.dev/hapax/internal/record"
)

// Fallback says why a body was hashed more strictly than the rules ask. It is a metric's label.
type Fallback string

// The fallbacks. The last two hash the whole body by its meaning, and the others hash its bytes.
const (
	FallbackMalformed       Fallback = "malformed"
	FallbackDuplicateMember Fallback = "duplicate-member"
	FallbackTooDeep         Fallback = "too-deep"
	FallbackTooManyFields   Fallback = "too-many-fields"
	FallbackTooLarge        Fallback = "unzips-too-large"
	FallbackEncoding        Fallback = "unknown-encoding"
	FallbackIncludeMissed   Fallback = "include-missed"
	FallbackInexactFilter   Fallback = "inexact-filter"
)

// The stored format. Each way to read a query or a body has a tag, so that two ways never give one fingerprint.
const (
	canonicalVersion = "hapax/canonical/1"
	rawVersion       = "hapax/raw/1"

	tagNoBody    = '0'
	tagAsSent    = 'r'
	tagBytes     = 'b'
	tagJSON      = 'j'
	tagSelection = 's'
	tagForm      = 'f'
	tagMultipart = 'm'
)

// Fingerprint returns what tells this request from another with the same key.
func (r *Rules) Fingerprint(request *Request) (record.Fingerprint, Fallback) {
	path, query, _ := strings.Cut(request.Target, "?")
	h := canonical.NewHash()
	h.String(canonicalVersion)
	h.String(request.Method)
	h.String(normalPath(path))
	r.addQuery(h, query)
	r.addHeaders(h, request)
	fallback := r.addBody(h, request)
	return record.Fingerprint{Canonical: h.Sum(), Raw: r.rawFingerprint(request)}, fallback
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

func (r *Rules) addQuery(h *canonical.Hash, query string) {
	form, err := canonical.ParseForm(query)
	if err != nil {
		h.Tag(tagAsSent)
		h.String(query)
		return
	}
	h.Tag(tagForm)
	slices.DeleteFunc(form, func(f canonical.Field) bool { return slices.Contains(r.ignoreQuery, f.Name) }).AddTo(h)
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

func (r *Rules) addBody(h *canonical.Hash, request *Request) Fallback {
	if r.body == v1alpha1.BodyNone {
		h.Tag(tagNoBody)
		return ""
	}
	var fallback Fallback
	if r.body == v1alpha1.BodyAuto {
		body, err := r.decode(request)
		if err == nil {
			return r.addContent(h, body)
		}
		fallback = fallbackFor(err)
	}
	h.Tag(tagAsSent)
	h.Bytes(request.Body)
	return fallback
}

func (r *Rules) addContent(h *canonical.Hash, body content) Fallback {
	var err error
	switch {
	case len(body.bytes) == 0, body.format == formatOpaque, body.format == formatUnlabelled:
		addBytes(h, body.bytes)
	case body.format == formatJSON:
		var document *canonical.Document
		if document, err = canonical.Parse(body.bytes); err == nil {
			defer document.Release()
			view, tag, fallback := r.view(document)
			h.Tag(tag)
			view.AddTo(h)
			return fallback
		}
	case body.format == formatForm:
		var form canonical.Form
		if form, err = canonical.ParseForm(string(body.bytes)); err == nil {
			h.Tag(tagForm)
			form.AddTo(h)
		}
	default:
		var parts canonical.Parts
		if parts, err = body.parts(); err == nil {
			h.Tag(tagMultipart)
			parts.AddTo(h)
		}
	}
	if err != nil {
		addBytes(h, body.bytes)
		return fallbackFor(err)
	}
	if len(r.include) > 0 {
		return FallbackIncludeMissed
	}
	return ""
}

func addBytes(h *canonical.Hash, body []byte) {
	h.Tag(tagBytes)
	h.Bytes(body)
}

// view applies as much of include and exclude as can be trusted on this document.
func (r *Rules) view(document *canonical.Document) (view canonical.View, tag byte, fallback Fallback) {
	view, err := document.View(r.include, r.exclude)
	switch {
	case err == nil && len(r.include) > 0:
		return view, tagSelection, ""
	case err == nil:
		return view, tagJSON, ""
	case errors.Is(err, canonical.ErrNothingFound):
		if view, err = document.View(nil, r.exclude); err == nil {
			return view, tagJSON, FallbackIncludeMissed
		}
	}
	return document.Whole(), tagJSON, FallbackInexactFilter
}

func fallbackFor(err error) Fallback {
	switch {
	case errors.Is(err, canonical.ErrDuplicate):
		return FallbackDuplicateMember
	case errors.Is(err, canonical.ErrTooDeep):
		return FallbackTooDeep
	case errors.Is(err, canonical.ErrTooManyFields):
		return FallbackTooManyFields
	case errors.Is(err, errTooLarge):
		return FallbackTooLarge
	case errors.Is(err, errEncoding):
		return FallbackEncoding
	default:
		return FallbackMalformed
	}
}
