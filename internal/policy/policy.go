// Package policy turns an IdempotencyPolicy into routes with every setting resolved, and finds a request's route.
package policy

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/identity"
)

// Policy is a compiled IdempotencyPolicy. It never changes.
type Policy struct {
	Namespace string
	Name      string
	Keyspace  string
	Routes    []*Route

	// ReadsClaims and ReadsPeer say what the scope needs from Envoy beside the request itself.
	ReadsClaims bool
	ReadsPeer   bool
}

// String names the policy as namespace/name.
func (p *Policy) String() string { return p.Namespace + "/" + p.Name }

// Route selects requests and says how to treat them.
type Route struct {
	Policy    *Policy
	Name      string
	Methods   []string
	Path      Pattern
	Hostnames []string
	// GRPC is true if the route was written with grpc. Whether a request is gRPC follows from its content type.
	GRPC bool

	Settings
	Identity *identity.Rules
}

// Compile resolves and checks what the schema cannot. Its error is an aggregate of *field.Error.
func Compile(source *v1alpha1.IdempotencyPolicy) (*Policy, error) {
	spec, at := &source.Spec, field.NewPath("spec")
	compiled := &Policy{Namespace: source.Namespace, Name: source.Name, Keyspace: cmp.Or(spec.Keyspace, source.Name)}
	for _, scope := range spec.Scope {
		compiled.ReadsClaims = compiled.ReadsClaims || scope.From == v1alpha1.ScopeFromJWTClaim
		compiled.ReadsPeer = compiled.ReadsPeer || scope.From == v1alpha1.ScopeFromPeerIdentity
	}

	// The policy's own settings are checked first, so that a mistake in them is not blamed on each route.
	if _, _, errs := resolve(spec.Settings, spec.Scope, at); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	var errs field.ErrorList
	for i := range spec.Routes {
		route, routeErrs := compileRoute(spec, &spec.Routes[i], at.Child("routes").Index(i))
		route.Policy = compiled
		compiled.Routes = append(compiled.Routes, route)
		errs = append(errs, routeErrs...)
	}
	if len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	return compiled, nil
}

func compileRoute(spec *v1alpha1.IdempotencyPolicySpec, source *v1alpha1.Route, at *field.Path) (*Route, field.ErrorList) {
	route := &Route{Name: source.Name, GRPC: source.GRPC != nil, Methods: methodsOf(source)}
	for _, hostname := range source.Hostnames {
		route.Hostnames = append(route.Hostnames, strings.ToLower(hostname))
	}

	var errs field.ErrorList
	route.Settings, route.Identity, errs = resolve(inherit(source.Settings, spec.Settings), spec.Scope, at)
	if route.GRPC && len(errs) == 0 && route.Identity.KeyHeader() == "" {
		errs = append(errs, field.Forbidden(at.Child("key"), "a gRPC call carries its key in metadata: give this route key: {from: Header}"))
	}

	match := pathOf(source)
	var err error
	if route.Path, err = parsePattern(match); err != nil {
		errs = append(errs, field.Invalid(at.Child("path", "value"), match.Value, err.Error()))
	}
	return route, errs
}

func methodsOf(route *v1alpha1.Route) []string {
	if route.GRPC != nil {
		return []string{http.MethodPost}
	}
	if len(route.Methods) == 0 {
		return []string{http.MethodPatch, http.MethodPost}
	}
	methods := make([]string, len(route.Methods))
	for i, method := range route.Methods {
		methods[i] = string(method)
	}
	slices.Sort(methods)
	return methods
}

func pathOf(route *v1alpha1.Route) v1alpha1.PathMatch {
	switch {
	case route.GRPC != nil:
		return v1alpha1.PathMatch{Type: v1alpha1.PathTemplate, Value: "/" + route.GRPC.Service + "/" + cmp.Or(route.GRPC.Method, "{method}")}
	case route.Path != nil:
		return *route.Path
	default:
		return v1alpha1.PathMatch{Value: "/"}
	}
}

// Shadows reports whether r, tried first, would take every path of other for at least one method and host.
func (r *Route) Shadows(other *Route) bool {
	return r.Path.covers(other.Path) &&
		slices.ContainsFunc(other.Methods, r.hasMethod) &&
		(len(r.Hostnames) == 0 || slices.ContainsFunc(other.Hostnames, r.hasHost))
}

// Some frameworks take "post" for POST.
func (r *Route) hasMethod(method string) bool {
	return slices.ContainsFunc(r.Methods, func(own string) bool { return strings.EqualFold(own, method) })
}

func (r *Route) hasHost(host string) bool {
	return len(r.Hostnames) == 0 || slices.ContainsFunc(r.Hostnames, func(own string) bool {
		if suffix, wild := strings.CutPrefix(own, "*"); wild {
			return len(host) > len(suffix) && strings.HasSuffix(host, suffix)
		}
		return host == own
	})
}
