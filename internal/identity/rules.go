// Package identity reads what makes two requests the same: the key, the caller's scope and the fingerprint.
package identity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/canonical"
	"hapax.dev/hapax/internal/header"
)

const (
	defaultKeyHeader = "Idempotency-Key"
	defaultMaxSize   = 1 << 20
)

// Request is what Envoy tells of a request.
type Request struct {
	Method string
	// Target is the :path as it was sent, with its query.
	Target string
	// Headers includes :authority, which a policy calls Host.
	Headers header.List
	// Body is as it was sent: still compressed, and for gRPC still framed.
	Body []byte
	GRPC bool
	// Peer is the URI in the caller's certificate.
	Peer string
	// Tokens is the metadata of Envoy's jwt_authn filter: the payload of each token that it verified. It may be nil.
	Tokens *structpb.Struct
}

// Config is one route's settings. Empty fields stand for their defaults.
type Config struct {
	Key     v1alpha1.KeySource
	Scope   []v1alpha1.ScopeSource
	Hashing v1alpha1.Hashing
	// MaxSize is the most bytes that a compressed body may unpack to.
	MaxSize int
}

// Rules is a compiled Config. It is safe for concurrent use.
type Rules struct {
	key       v1alpha1.KeySource
	keyHeader string
	keyPath   *canonical.Path

	scope []v1alpha1.ScopeSource

	body             v1alpha1.BodyHashing
	include, exclude []*canonical.Path
	headers          []string
	ignoreQuery      []string
	maxSize          int
}

// Compile checks what the schema cannot. The paths of its errors start at the settings, as in hashing.include[0].
func Compile(config Config) (*Rules, field.ErrorList) {
	r := &Rules{maxSize: cmp.Or(config.MaxSize, defaultMaxSize)}
	errs := slices.Concat(r.compileKey(config.Key), r.compileScope(config.Scope), r.compileHashing(config.Hashing))
	if len(errs) > 0 {
		return nil, errs
	}
	return r, nil
}

func (r *Rules) compileKey(key v1alpha1.KeySource) field.ErrorList {
	at := field.NewPath("key")
	key.From = cmp.Or(key.From, v1alpha1.KeyFromHeader)
	if key.From == v1alpha1.KeyFromHeader {
		key.Name = cmp.Or(key.Name, defaultKeyHeader)
	}
	if key.Name == "" {
		return field.ErrorList{field.Required(at.Child("name"), "add the JSONPath or the form field that holds the key")}
	}
	r.key = key

	var errs field.ErrorList
	switch key.From {
	case v1alpha1.KeyFromHeader:
		r.keyHeader = headerName(key.Name)
	case v1alpha1.KeyFromJSON:
		r.keyPath, errs = compilePath(key.Name, at.Child("name"))
	case v1alpha1.KeyFromForm:
	default:
		errs = append(errs, field.Invalid(at.Child("from"), key.From, "use Header, JSON or Form"))
	}
	return errs
}

func (r *Rules) compileScope(scope []v1alpha1.ScopeSource) (errs field.ErrorList) {
	for i, source := range scope {
		switch source.From {
		case v1alpha1.ScopeFromShared:
		case v1alpha1.ScopeFromHeader:
			r.scope = append(r.scope, v1alpha1.ScopeSource{From: source.From, Name: strings.ToLower(source.Name)})
		case v1alpha1.ScopeFromJWTClaim, v1alpha1.ScopeFromCookie, v1alpha1.ScopeFromPeerIdentity:
			r.scope = append(r.scope, source)
		default:
			errs = append(errs, field.Invalid(field.NewPath("scope").Index(i).Child("from"), source.From,
				"use JWTClaim, Header, Cookie, PeerIdentity or Shared"))
		}
	}
	return errs
}

func (r *Rules) compileHashing(hashing v1alpha1.Hashing) (errs field.ErrorList) {
	at := field.NewPath("hashing")
	r.body = cmp.Or(hashing.Body, v1alpha1.BodyAuto)
	r.ignoreQuery = hashing.IgnoreQuery
	for _, name := range hashing.Headers {
		r.headers = append(r.headers, headerName(name))
	}
	slices.Sort(r.headers)
	r.headers = slices.Compact(r.headers)

	for i, text := range hashing.Include {
		path, pathErrs := compilePath(text, at.Child("include").Index(i))
		r.include, errs = append(r.include, path), append(errs, pathErrs...)
	}
	for i, text := range hashing.Exclude {
		at := at.Child("exclude").Index(i)
		path, pathErrs := compilePath(text, at)
		r.exclude, errs = append(r.exclude, path), append(errs, pathErrs...)
		if path != nil && path.IsRoot() {
			errs = append(errs, field.Invalid(at, text, "this is the whole body: to leave that out, set body: None"))
		} else if slices.Contains(hashing.Include, text) {
			errs = append(errs, field.Invalid(at, text, "this path is also in include: remove it from one of the two"))
		}
	}
	return errs
}

func compilePath(text string, at *field.Path) (*canonical.Path, field.ErrorList) {
	path, err := canonical.ParsePath(text)
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), "jsonpath: ")
		detail := fmt.Sprintf("not a JSONPath (%s): write $.name, $.items[*].id, or $['a-name'] for a name with other signs", cause)
		return nil, field.ErrorList{field.Invalid(at, text, detail)}
	}
	return path, nil
}

// headerName returns the name under which Envoy holds a header.
func headerName(name string) string {
	if name = strings.ToLower(name); name == "host" {
		return ":authority"
	}
	return name
}
