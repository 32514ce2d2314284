package identity

import (
	"errors"
	"slices"
	"strings"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/canonical"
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

// manner is a way to read a query or a body. It is hashed too, so that two ways never give one fingerprint.
type manner byte

const (
	leftOut     manner = '0'
	asSent      manner = 'r'
	asBytes     manner = 'b'
	asJSON      manner = 'j'
	asSelection manner = 's'
	asForm      manner = 'f'
	asMultipart manner = 'm'
)

// reading is a query or a body as it enters the fingerprint. Its manner says which of the other fields holds it.
type reading struct {
	manner   manner
	fallback Fallback

	bytes []byte
	form  canonical.Form
	parts canonical.Parts
	view  canonical.View
	// document is the view's, to be released.
	document *canonical.Document
}

func (g reading) addTo(h *canonical.Hash) {
	h.Tag(byte(g.manner))
	switch g.manner {
	case leftOut:
	case asSent, asBytes:
		h.Bytes(g.bytes)
	case asJSON, asSelection:
		g.view.AddTo(h)
	case asForm:
		g.form.AddTo(h)
	case asMultipart:
		g.parts.AddTo(h)
	}
}

func (g reading) release() {
	if g.document != nil {
		g.document.Release()
	}
}

func (r *Rules) readQuery(query string) reading {
	form, err := canonical.ParseForm(query)
	if err != nil {
		return reading{manner: asSent, bytes: []byte(query)}
	}
	// Some services take a semicolon to start another parameter, which must not vanish with the ignored one.
	hasSemicolon := strings.Contains(query, ";")
	ignored := func(field canonical.Field) bool {
		return slices.Contains(r.ignoreQuery, field.Name) && (!hasSemicolon || !strings.Contains(field.Value, ";"))
	}
	return reading{manner: asForm, form: slices.DeleteFunc(form, ignored)}
}

func (r *Rules) readBody(request *Request) reading {
	if r.body == v1alpha1.BodyNone {
		return reading{manner: leftOut}
	}
	if r.body == v1alpha1.BodyRaw {
		return reading{manner: asSent, bytes: request.Body}
	}
	body, err := r.decode(request)
	if err != nil {
		return reading{manner: asSent, bytes: request.Body, fallback: fallbackFor(err)}
	}
	read, err := r.readContent(body)
	if err != nil {
		return reading{manner: asBytes, bytes: body.bytes, fallback: fallbackFor(err)}
	}
	if len(r.include) > 0 && read.document == nil {
		read.fallback = FallbackIncludeMissed
	}
	return read
}

func (r *Rules) readContent(body content) (reading, error) {
	switch {
	case len(body.bytes) == 0, body.format == formatOpaque, body.format == formatUnlabelled:
		return reading{manner: asBytes, bytes: body.bytes}, nil
	case body.format == formatForm && canonical.LooksLikeJSON(body.bytes):
		// curl labels any body a form, and in JSON a plus is no space.
		return reading{manner: asBytes, bytes: body.bytes}, nil
	case body.format == formatJSON:
		return r.readJSON(body.bytes)
	case body.format == formatForm:
		form, err := canonical.ParseForm(string(body.bytes))
		return reading{manner: asForm, form: form}, err
	default:
		parts, err := body.parts()
		return reading{manner: asMultipart, parts: parts}, err
	}
}

// readJSON applies as much of include and exclude as can be trusted on this document.
func (r *Rules) readJSON(body []byte) (reading, error) {
	document, err := canonical.Parse(body)
	if err != nil {
		return reading{}, err
	}
	read := reading{manner: asJSON, document: document}
	read.view, err = document.View(r.include, r.exclude)
	if err == nil && len(r.include) > 0 {
		read.manner = asSelection
	}
	if errors.Is(err, canonical.ErrNothingFound) {
		read.fallback = FallbackIncludeMissed
		read.view, err = document.View(nil, r.exclude)
	}
	if errors.Is(err, canonical.ErrInexact) {
		read.fallback, read.view = FallbackInexactFilter, document.Whole()
	}
	return read, nil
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
