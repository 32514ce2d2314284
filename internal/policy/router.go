package policy

import "strings"

// Router finds a request's route, in a time that does not grow with the number of routes.
type Router struct {
	routes []*Route
	root   node
}

// node is one segment in the tree of paths. It names routes by their place in Router.routes.
type node struct {
	children map[string]*node
	exact    []int
	prefix   []int
}

// NewRouter tries the policies in the order given, and each one's routes in theirs.
func NewRouter(policies ...*Policy) *Router {
	router := &Router{}
	for _, policy := range policies {
		for _, route := range policy.Routes {
			router.root.insert(route.Path, len(router.routes))
			router.routes = append(router.routes, route)
		}
	}
	return router
}

// Routes lists the routes in the order in which they are tried.
func (r *Router) Routes() []*Route { return r.routes }

// Match returns the route of a request, or nil. The target may have a query.
func (r *Router) Match(method, authority, target string) *Route {
	host := hostOf(authority)
	applies := func(place int) bool { return r.routes[place].hasMethod(method) && r.routes[place].hasHost(host) }

	var chosen *Route
	for segments := range readings(PathOf(target)) {
		place := r.root.first(segments, applies, len(r.routes))
		// Where readings disagree the stricter route wins, or /observed/../enforced would slip past.
		if place < len(r.routes) && (chosen == nil || strictness(r.routes[place]) > strictness(chosen)) {
			chosen = r.routes[place]
		}
	}
	return chosen
}

// PathOf cuts the query off a request's target.
func PathOf(target string) string {
	if end := strings.IndexAny(target, "?#"); end >= 0 {
		return target[:end]
	}
	return target
}

func hostOf(authority string) string {
	if host, hasPort := strings.CutSuffix(strings.TrimRight(authority, "0123456789"), ":"); hasPort {
		authority = host
	}
	return lowerASCII(strings.TrimSuffix(authority, "."))
}

func strictness(route *Route) int {
	switch {
	case route.Observe:
		return 0
	case route.KeyOptional:
		return 1
	case route.AllowUnavailable:
		return 2
	default:
		return 3
	}
}

func (n *node) insert(pattern Pattern, place int) {
	for _, segment := range pattern.Segments {
		if n.children == nil {
			n.children = map[string]*node{}
		}
		if n.children[segment] == nil {
			n.children[segment] = &node{}
		}
		n = n.children[segment]
	}
	if pattern.Prefix {
		n.prefix = append(n.prefix, place)
	} else {
		n.exact = append(n.exact, place)
	}
}

// first returns the earliest route below n that takes the segments and applies, or best if none is earlier.
func (n *node) first(segments []string, applies func(place int) bool, best int) int {
	if n == nil {
		return best
	}
	best = earliest(n.prefix, applies, best)
	if len(segments) == 0 {
		return earliest(n.exact, applies, best)
	}
	best = n.children[segments[0]].first(segments[1:], applies, best)
	return n.children[AnySegment].first(segments[1:], applies, best)
}

func earliest(places []int, applies func(place int) bool, best int) int {
	for _, place := range places {
		if place < best && applies(place) {
			return place
		}
	}
	return best
}
