package identity_test

import (
	"encoding/binary"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/identity"
	"hapax.dev/hapax/internal/record"
)

type hashing = v1alpha1.Hashing

func fingerprint(rules hashing, request *identity.Request) record.Fingerprint {
	GinkgoHelper()
	sum, _ := compile(identity.Config{Hashing: rules}).Fingerprint(request)
	return sum
}

func inJSON(body string) *identity.Request { return post(body, jsonType) }
func inForm(body string) *identity.Request { return post(body, formType) }

func to(target string) *identity.Request { return &identity.Request{Method: "POST", Target: target} }

func call(flag byte, message string, lines ...string) *identity.Request {
	request := post(string(binary.BigEndian.AppendUint32([]byte{flag}, uint32(len(message))))+message, lines...)
	request.GRPC = true
	return request
}

func include(paths ...string) hashing { return hashing{Include: paths} }
func exclude(paths ...string) hashing { return hashing{Exclude: paths} }

var _ = Describe("Fingerprints", func() {
	DescribeTable("match", func(rules hashing, first *identity.Request, others ...*identity.Request) {
		for i, other := range others {
			Expect(fingerprint(rules, other).Matches(fingerprint(rules, first))).To(BeTrue(), "request %d", i+1)
			Expect(compile(identity.Config{Hashing: rules}).Differences(first, other)).To(BeEmpty())
		}
	},
		Entry("for equivalent escapes in the path", hashing{}, to("/pay/a%2Fb"), to("/p%61y/a%2fb"), to("/pay/a%2Fb?")),
		Entry("for a query in any order", hashing{}, to("/?a=1&b=x+y&a=2"), to("/?b=x%20y&%61=1&a=2&")),
		Entry("without an ignored parameter", hashing{IgnoreQuery: []string{"t"}}, to("/?a=1"), to("/?t=1&a=1&%74=2")),
		Entry("for listed headers in any order", hashing{Headers: []string{"B", "a"}}, post("", "a: 1", "b: 2"), post("", "b: 2", "c: 3", "a: 1")),
		Entry("for JSON under each of its types", hashing{}, inJSON(`{"a":1}`),
			post(`{ "a":1}`, "content-type: Application/JSON ; charset=utf-8"), post(`{"a":1.0}`, "content-type: application/merge-patch+json"),
			post(`{"a":1} `, `content-type: application/ld+json; profile="a,b"`), post(zipped(`{"a": 1}`), jsonType, gzipCode)),
		Entry("for any bytes under gzip", hashing{}, post("abc"), post(zipped("abc"), gzipCode), post(zipped("a")+zipped("bc"), gzipCode)),
		Entry("for a form in any order", hashing{}, inForm("a=1&b=%C3%A9"), inForm("b=é&a=1")),
		Entry("under any boundary", hashing{}, upload("x", "a\n\n1", "f; filename=f\n\n2"), upload("y", "f; filename=f\n\n2", "a\n\n1")),
		Entry("for any body under None", hashing{Body: v1alpha1.BodyNone}, inJSON("1"), post("other")),
		Entry("for a gRPC message under gzip", hashing{}, call(0, "abc"), call(1, zipped("abc"), "grpc-encoding: gzip"), call(0, "abc", "grpc-encoding: gzip")),
		Entry("outside include", include("$.amount", "$.to.id"), inJSON(`{"amount":1,"to":{"id":2}}`), inJSON(`{"at":9,"to":{"id":2,"x":3},"amount":1e0}`)),
		Entry("for a wildcard over reordered members", include("$.*"), inJSON(`{"a":1,"b":2}`), inJSON(`{"b":2,"a":1}`)),
		Entry("inside exclude, there or not", exclude("$..at"), inJSON(`{"a":[{"at":1}],"at":2}`), inJSON(`{"a":[{}],"at":{"x":3}}`)),
		Entry("inside exclude within include", hashing{Include: []string{"$.a"}, Exclude: []string{"$.a.at"}}, inJSON(`{"a":{"at":1}}`), inJSON(`{"a":{"at":2},"b":1}`)),
		Entry("inside exclude when include misses", hashing{Include: []string{"$.x"}, Exclude: []string{"$.at"}}, inJSON(`{"at":1}`), inJSON(`{"at":2}`)),
		Entry("outside a filter, beside a large number", include("$[?@.n > 0].n"), inJSON(`[{"n":9007199254740993,"at":1}]`), inJSON(`[{"n":9007199254740993,"at":2}]`)),
	)

	DescribeTable("all differ", func(rules hashing, requests ...*identity.Request) {
		for i, a := range requests {
			for j, b := range requests[:i] {
				Expect(fingerprint(rules, a).Matches(fingerprint(rules, b))).To(BeFalse(), "requests %d and %d", j, i)
				Expect(compile(identity.Config{Hashing: rules}).Differences(a, b)).NotTo(BeEmpty())
			}
		}
	},
		Entry("by method", hashing{}, to("/"), &identity.Request{Method: "PUT", Target: "/"}),
		Entry("by path", hashing{Body: v1alpha1.BodyNone}, to("/a/b"), to("/a/B"), to("/a%2Fb"), to("/a%252Fb"), to("/a/b/"), to("/a/b;1"), to("/a/b%"), to("/a/b%4")),
		Entry("by query", hashing{}, to("/"), to("/?a"), to("/?a="), to("/?a=1&a=2"), to("/?a=2&a=1"), to("/?a=1%26a=2"), to("/?a=%"), to("/?a=%25"), to("/?a=+"), to("/?a=%2B")),
		Entry("by a query beside an ignored one", hashing{IgnoreQuery: []string{"t"}}, to("/?t=1"), to("/?T=1"), to("/?t=1&a=1"), to("/?t=1;a=1"), to("/?t=1;a=2")),
		Entry("by listed headers", hashing{Headers: []string{"A", "b", "Host"}},
			post(""), post("", "a: "), post("", "a: 1"), post("", "b: 1"), post("", "a: 1", "a: 2"), post("", "a: 2", "a: 1"), post("", ":authority: x"), post("\x01a\x011")),
		Entry("by spelling under Raw", hashing{Body: v1alpha1.BodyRaw}, inJSON(`{}`), inJSON(`{ }`), post(zipped(`{}`), jsonType, gzipCode)),
		Entry("by spelling under another type", hashing{}, post(`{}`, "content-type: text/plain"), post(`{ }`, "content-type: text/plain")),
		Entry("where parsers disagree", hashing{}, inJSON(`{"a":1,"a":2}`), inJSON(`{"a":2,"a":1}`), inJSON(`{"a":2}`),
			inJSON(`"\ud800"`), inJSON(`"\ud801"`), inJSON(`"\ufffd"`), inJSON("\"\xff\""), inJSON("\"\xfe\"")),
		Entry("by JSON that is labelled a form", hashing{}, inForm(`{"to":"+1"}`), inForm(`{"to":" 1"}`)),
		Entry("by which item a field belongs to", hashing{}, inForm("i[][sku]=a&i[][n]=9&i[][sku]=b"), inForm("i[][sku]=a&i[][sku]=b&i[][n]=9")),
		Entry("by any part's content or headers", hashing{}, upload("b", "f\n\n1"), upload("b", "f\n\n2"), upload("b", "g\n\n1"), upload("b", "f\n\n1\n"),
			upload("b", "f; filename=a/x\n\n1"), upload("b", "f; filename=b/x\n\n1"), upload("b", "f\nContent-Type: a/b\n\n1"),
			upload("b", "f\nContent-Transfer-Encoding: quoted-printable\n\n=31"), upload("b", "f\n\n1", "f\n\n2"), upload("b", "f\n\n2", "f\n\n1")),
		Entry("by a gRPC message", hashing{}, call(0, "a"), call(0, "b"), call(1, "a", "grpc-encoding: zstd"), call(2, "a")),
		Entry("by the path of a value", include("$.from", "$.to"), inJSON(`{"from":1,"to":2}`), inJSON(`{"from":2,"to":1}`)),
		Entry("by the name under a wildcard", include("$.*.n"), inJSON(`{"a":{"n":1}}`), inJSON(`{"b":{"n":1}}`), inJSON(`[{"n":1}]`), inJSON(`[{},{"n":1}]`)),
		Entry("by null against absent", include("$.a", "$.b"), inJSON(`{"a":1,"b":null}`), inJSON(`{"a":1}`)),
		Entry("by an exact number", include("$.n"), inJSON(`{"n":9007199254740992}`), inJSON(`{"n":9007199254740993}`)),
		Entry("by anything when include has a typo", include("$.amuont", "$.c"), inJSON(`{"amount":1,"c":1}`), inJSON(`{"amount":2,"c":1}`)),
		Entry("by anything when include meets a form", include("$.a"), inForm("a=1&b=1"), inForm("a=1&b=2"), post("x"), post("y")),
		Entry("by a selection against a whole body", include("$[?@.k].v"), inJSON(`[{"k":1,"v":1}]`), inJSON(`[{"v":1}]`)),
		Entry("by the place of an excluded element", exclude("$[?@ == 'x']"), inJSON(`["x",1]`), inJSON(`[1,"x"]`), inJSON(`[null,1]`)),
		Entry("where a filter would round", exclude("$[?@.id == 9007199254740992].n"),
			inJSON(`[{"id":9007199254740993,"n":1}]`), inJSON(`[{"id":9007199254740993,"n":2}]`)),
	)

	It("match for the same bytes after the body's rules were edited", func() {
		request := inJSON(`{"a":1,"b":2}`)
		for _, edited := range []hashing{include("$.a"), exclude("$.a"), {Body: v1alpha1.BodyRaw}, {Body: v1alpha1.BodyNone}} {
			Expect(fingerprint(edited, request).Canonical).NotTo(Equal(fingerprint(hashing{}, request).Canonical))
			Expect(fingerprint(edited, request).Matches(fingerprint(hashing{}, request))).To(BeTrue())
			Expect(fingerprint(edited, inJSON(`{"a":2,"b":1}`)).Matches(fingerprint(hashing{}, request))).To(BeFalse())
		}
	})

	DescribeTable("name their fallback", func(rules hashing, request *identity.Request, want identity.Fallback) {
		_, fallback := compile(identity.Config{Hashing: rules, MaxSize: 100}).Fingerprint(request)
		Expect(fallback).To(Equal(want))
	},
		Entry(nil, hashing{}, inJSON(""), identity.Fallback("")),
		Entry(nil, hashing{}, post(zipped(strings.Repeat("x", 100)), gzipCode), identity.Fallback("")),
		Entry(nil, hashing{}, post(zipped(strings.Repeat("x", 101)), gzipCode), identity.FallbackTooLarge),
		Entry(nil, hashing{}, post(zipped("x")+"more", gzipCode), identity.FallbackMalformed),
		Entry(nil, hashing{}, post("x", "content-encoding: gzip, gzip"), identity.FallbackEncoding),
		Entry(nil, hashing{}, inJSON("{"), identity.FallbackMalformed),
		Entry(nil, hashing{}, post("--b\r\n\r\n1\r\n--b\r\nA: --b--", "content-type: multipart/mixed; boundary=b"), identity.FallbackMalformed),
		Entry(nil, hashing{}, inJSON(`{"a":1,"a":1}`), identity.FallbackDuplicateMember),
		Entry(nil, hashing{}, inJSON(strings.Repeat("[", 129)), identity.FallbackTooDeep),
		Entry(nil, hashing{}, inForm(strings.Repeat("a&", 10_001)), identity.FallbackTooManyFields),
		Entry(nil, include("$.a", "$.b"), inJSON(`{"a":1}`), identity.FallbackIncludeMissed),
		Entry(nil, include("$.a"), inForm("a=1"), identity.FallbackIncludeMissed),
		Entry(nil, include("$[?@ > 0.1]"), inJSON(`[0.10000000000000000001]`), identity.FallbackInexactFilter),
	)

	DescribeTable("follow the public vectors of RFC 8785", func(name string, same bool) {
		input, output := inJSON(string(vector("jcs/input/"+name+".json"))), inJSON(string(vector("jcs/output/"+name+".json")))
		Expect(fingerprint(hashing{}, input).Matches(fingerprint(hashing{}, output))).To(Equal(same))
		if !same {
			Expect(compile(identity.Config{}).Differences(input, output)).To(ConsistOf(HaveField("At", ConsistOf("$['numbers'][0]"))))
		}
	},
		Entry(nil, "arrays", true), Entry(nil, "french", true), Entry(nil, "structures", true), Entry(nil, "unicode", true), Entry(nil, "weird", true),
		Entry("but for the number that it rounds", "values", false),
	)
})

// FuzzRequest checks that no request upsets the rules, and that Differences and Fingerprint tell one story.
func FuzzRequest(f *testing.F) {
	f.Add("/p%61y?a=1&t=2", "application/json", "", `{"key":"k","a":[1,{"at":2}]}`, `{"a":[1,{}],"key":"k"}`, false)
	f.Add("/", "multipart/form-data; boundary=b", "", string(upload("b", "key\n\nk").Body), "", false)
	f.Add("/", "application/x-www-form-urlencoded", "gzip", zipped("key=k"), zipped("key=%6b"), false)
	f.Add("/", "", "gzip", string(call(1, zipped("m")).Body), string(call(0, "m").Body), true)
	var all []*identity.Rules
	for _, config := range []identity.Config{
		{Key: keyInJSON, Hashing: hashing{Include: []string{"$.a"}, Exclude: []string{"$..at", "$.a[?@ > 1]"}}},
		{Key: keyInForm, Hashing: hashing{IgnoreQuery: []string{"t"}}},
		{Key: v1alpha1.KeySource{Name: "content-type"}},
	} {
		rules, _ := identity.Compile(config)
		all = append(all, rules)
	}
	f.Fuzz(func(t *testing.T, target, contentType, encoding, bodyA, bodyB string, grpc bool) {
		lines := []string{"content-type: " + contentType, "content-encoding: " + encoding, "grpc-encoding: " + encoding}
		a, b := post(bodyA, lines...), post(bodyB, lines...)
		a.Target, b.Target, a.GRPC, b.GRPC = target, target, grpc, grpc
		for _, rules := range all {
			if key, err := rules.Key(a); err == nil && (key == "" || len(key) > identity.MaxKeyLength) {
				t.Fatalf("the key %q was accepted", key)
			}
			sumA, _ := rules.Fingerprint(a)
			sumB, _ := rules.Fingerprint(b)
			if (sumA.Raw == sumB.Raw) != (bodyA == bodyB) || sumA.Matches(sumB) != (len(rules.Differences(a, b)) == 0) {
				t.Fatalf("the fingerprints are %x and %x, and the differences %v", sumA, sumB, rules.Differences(a, b))
			}
		}
	})
}
