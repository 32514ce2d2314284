package envoyconfig_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/policy"
)

// dice draw from few names, so that routes overlap and requests often match one.
type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) segment() string {
	return d.pick("a", "a", "a", "b", "b", "Ks", "v1.0", "a+b", "%C3%A9", "a%20b", "a%3Fb", "%2541", "%7Bb%7D")
}

func (d dice) routes() string {
	var routes strings.Builder
	for i := range 1 + d.IntN(6) {
		kind, path := d.pick("Exact", "PathPrefix", "Template"), ""
		for range d.IntN(4) {
			if path += "/"; kind == "Template" && d.IntN(2) == 0 {
				path += "{id}"
			} else {
				path += d.segment()
			}
		}
		fmt.Fprintf(&routes, "{name: r%d, path: {type: %s, value: '%s/'}, %s%s%s}, ", i, kind, path,
			d.pick("", "", "", "methods: [PUT], ", "methods: [PUT, POST], "),
			d.pick("", "", "", "hostnames: [a.test], ", "hostnames: ['*.a.test', B.test], "),
			d.pick("", "", "mode: Observe", "onUnavailable: Allow", "onMissingKey: Allow", "onMissingKey: Allow, key: {name: X-Key}"))
	}
	return routes.String()
}

// probe aims at one of the routes, and may miss. A plain one has a path that every server reads alike.
func (d dice) probe(routes []*policy.Route, plain bool) probe {
	segments := append([]string{}, routes[d.IntN(len(routes))].Path.Segments...)
	if d.IntN(4) == 0 {
		segments = append(segments[:d.IntN(len(segments)+1)], d.pick("a", "b", "ab"))
	}
	target := ""
	for _, segment := range segments {
		if segment == policy.AnySegment || plain && strings.ContainsAny(segment, "é ?%{") {
			segment = d.pick("a", "b", "7")
		}
		if plain {
			target += d.pick("/", "/", "//") + d.pick(segment, strings.ToUpper(segment))
		} else {
			target += d.detour() + d.slash(target) + d.respell(segment) + d.pick("", "", "", "", ";v=1", "%3Bv", ";a%2Fb", ";\xff")
			target = "/" + strings.TrimPrefix(target, "/")
		}
	}
	if target == "" || d.IntN(4) == 0 {
		target += "/"
	}
	return probe{
		method: d.pick("POST", "POST", "POST", "post", "PUT", "GET"),
		host:   d.pick("a.test", "A.Test.:80", "x.y.a.test", "b.test:", "c.test"),
		target: target + d.pick("", "", "?b", "?/../a", "?q=\xff"),
		header: d.pick("", withKey, "X-Key: k"),
	}
}

func (d dice) slash(before string) string {
	if before == "" || d.IntN(4) > 0 {
		return "/"
	}
	return d.pick("//", `\`, "%2F", "%5c")
}

// detour is nothing, or segments that some server would clean away.
func (d dice) detour() string {
	if d.IntN(4) > 0 {
		return ""
	}
	return d.pick("/.", "/%2E", "/;v", "/.;v", `/\.`, "/b/..", "/b/.%2e", "/b/..;v", `/b\..`, "/b%2f..", "//..", "/..;/..", "/%2e%2e/..", "/\xff/..")
}

func (d dice) respell(segment string) string {
	var spelled strings.Builder
	for _, b := range []byte(d.pick(segment, strings.ToUpper(segment))) {
		if b == ' ' || b == '?' || d.IntN(4) == 0 {
			fmt.Fprintf(&spelled, d.pick("%%%02x", "%%%02X"), b)
		} else {
			spelled.WriteByte(b)
		}
	}
	return spelled.String()
}

// intended is what the proxy's route asks for.
func intended(router *policy.Router, p probe) choice {
	switch route := router.Match(p.method, p.host, p.target); {
	case route == nil:
		return skipsProxy
	case route.FailsOpen(), route.KeyOptional && !strings.HasPrefix(strings.ToLower(p.header), route.Identity.KeyHeader()):
		return failsOpen
	default:
		return failsClosed
	}
}

var _ = It("makes real Envoy as strict as the proxy on any path, and no stricter on a plain one", func() {
	const policies, probesEach = 25, 120
	d := dice{rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))}
	routes, routers := make([]string, policies), make([]*policy.Router, policies)
	for i := range routers {
		routes[i] = d.routes()
		routers[i] = routerOf(routes[i])
	}

	allowed := map[choice][]choice{skipsProxy: {skipsProxy, failsOpen, failsClosed}, failsOpen: {failsOpen, failsClosed}, failsClosed: {failsClosed}}
	tried := map[choice]int{}
	for i, gate := range startGates(routers...) {
		for n := range probesEach {
			plain := n%4 == 0
			p := d.probe(routers[i].Routes(), plain)
			want := intended(routers[i], p)
			tried[want]++
			if plain {
				Expect(gate.try(p)).To(Equal(want), "%q under %s", p, routes[i])
			} else {
				Expect(gate.try(p)).To(BeElementOf(allowed[want]), "%q under %s", p, routes[i])
			}
		}
	}
	Expect(tried).To(And(HaveLen(3), HaveEach(BeNumerically(">", 20))), "each outcome must be tried")
})
