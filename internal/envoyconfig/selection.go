package envoyconfig

import (
	"slices"
	"strings"

	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	"google.golang.org/protobuf/proto"

	"hapax.dev/hapax/internal/policy"
)

// callerNeeds says which parts of a caller's identity some route reads. Envoy sends no others.
type callerNeeds struct{ claims, peer bool }

// front sends the requests that a route may match to the proxy, and opens no stream for the others.
//
// Envoy itself decides what happens while the proxy is down, but for an oddly spelled path it cannot tell which route
// the proxy would pick. So such a path fails open only if no route that fails closed could take it.
func (p Plane) front(routes []*policy.Route) proto.Message {
	var needs callerNeeds
	for _, route := range routes {
		needs.claims = needs.claims || route.Policy.ReadsClaims
		needs.peer = needs.peer || route.Policy.ReadsPeer
	}
	rule := func(when *predicate, failOpen bool) *fieldMatcher {
		return &fieldMatcher{Predicate: when, OnMatch: nested(&xdsmatcherv3.Matcher{
			MatcherType: matcherList(&fieldMatcher{
				Predicate: headerMatches("content-type", grpcContentType),
				OnMatch:   execute(p.decider(needs, failOpen, true)),
			}),
			OnNoMatch: execute(p.decider(needs, failOpen, false)),
		})}
	}

	var rules []*fieldMatcher
	plain := headerMatches(":path", plainPath)
	runs := runsOf(routes)
	for i, run := range runs {
		switch outage := outageOf(run[0]); {
		case outage.open && i < len(runs)-1:
			rules = append(rules, rule(allOf(mayMatch(run), plain), true))
		case outage.open:
		case outage.openWithout != "":
			keyless := not(headerMatches(outage.openWithout, anything))
			rules = append(rules, rule(allOf(keyless, mayMatch(run), plain), true), rule(mayMatch(run), false))
		default:
			rules = append(rules, rule(mayMatch(run), false))
		}
	}
	if open := slices.DeleteFunc(slices.Clone(routes), func(route *policy.Route) bool { return !route.FailsOpen() }); len(open) > 0 {
		rules = append(rules, rule(mayMatch(open), true))
	}
	if len(rules) == 0 {
		// Envoy wants a rule, and every request has a method.
		rules = append(rules, rule(not(headerMatches(":method", anything)), false))
	}
	return composite(rules...)
}

// outage is what a route's requests do while the proxy is down.
type outage struct {
	open bool
	// openWithout is the header whose absence lets a request pass anyway.
	openWithout string
}

func outageOf(route *policy.Route) outage {
	switch {
	case route.FailsOpen():
		return outage{open: true}
	case route.KeyOptional:
		return outage{openWithout: route.Identity.KeyHeader()}
	default:
		return outage{}
	}
}

// runsOf gathers the routes that behave alike in an outage, as each run costs Envoy a rule. Order matters only between
// routes that overlap and behave differently, so a route joins the earliest run that puts it ahead of no such route.
func runsOf(routes []*policy.Route) [][]*policy.Route {
	var runs [][]*policy.Route
	for _, route := range routes {
		place := len(runs)
		for i, run := range slices.Backward(runs) {
			if outageOf(run[0]) == outageOf(route) {
				place = i
			} else if slices.ContainsFunc(run, func(earlier *policy.Route) bool { return earlier.Path.Overlaps(route.Path) }) {
				break
			}
		}
		if place == len(runs) {
			runs = append(runs, nil)
		}
		runs[place] = append(runs[place], route)
	}
	return runs
}

// mayMatch accepts every request that one of the routes does. On a plain path it accepts no other.
func mayMatch(routes []*policy.Route) *predicate {
	type selector struct{ methods, hosts string }
	var order []selector
	patterns := map[selector][]policy.Pattern{}
	for _, route := range routes {
		key := selector{"(?i)" + strings.Join(route.Methods, "|"), hostExpression(route.Hostnames)}
		if patterns[key] == nil {
			order = append(order, key)
		}
		patterns[key] = append(patterns[key], route.Path)
	}

	var groups []*predicate
	for _, key := range order {
		var paths []*predicate
		for _, expression := range pathExpressions(patterns[key]) {
			paths = append(paths, headerMatches(":path", expression))
		}
		paths = append(paths, not(headerMatches(":path", asciiPath)))

		conditions := []*predicate{headerMatches(":method", key.methods)}
		if key.hosts != "" {
			conditions = append(conditions, headerMatches(":authority", key.hosts))
		}
		groups = append(groups, allOf(append(conditions, anyOf(paths...))...))
	}
	return anyOf(groups...)
}
