package identity_test

import (
	"compress/gzip"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

var keyPolicy = policyNamed("keys", `
  scope: [{from: Shared}]
  routes:
  - {name: header, path: {value: /keys/header}}
  - {name: own-header, path: {value: /keys/own-header}, key: {name: X-Attempt-Of}}
  - {name: json, path: {value: /keys/json}, key: {from: JSON, name: $.meta.key}}
  - {name: form, path: {value: /keys/form}, key: {from: Form, name: key}}
  - {name: optional-header, path: {value: /keys/optional/header}, onMissingKey: Allow}
  - {name: optional-json, path: {value: /keys/optional/json}, key: {from: JSON, name: $.key}, onMissingKey: Allow}
  - {name: optional-form, path: {value: /keys/optional/form}, key: {from: Form, name: key}, onMissingKey: Allow}`)

func keyless(target, body string, headers ...string) Request {
	return with(Request{Target: target, Body: body}, headers...)
}

func (s *scene) keySpecs() {
	inHeader := func(target string, values ...string) Request {
		return Request{Target: target, Body: "{}", Header: map[string][]string{"Idempotency-Key": values}}
	}

	It("is one key bare, quoted or repeated, and another in other letters", func() {
		const target = "/keys/header"
		first := s.runs(inHeader(target, s.key))
		s.replays(first, inHeader(target, `"`+s.key+`"`), inHeader(target, s.key, `"`+s.key+`"`), overHTTP2(inHeader(target, s.key, s.key)))
		s.runs(inHeader(target, strings.ToLower(s.key)))
	})

	It("may be any 255 bytes", func() {
		prefix := s.key + "{a} %s \xff"
		prefix += strings.Repeat("k", 254-len(prefix))
		s.replays(s.runs(inHeader("/keys/header", prefix+"\xfe")), inHeader("/keys/header", prefix+"\xfe"))
		s.runs(inHeader("/keys/header", prefix+"\xfd"))
	})

	DescribeTable("is invalid in a header, even where it is optional", func(values ...string) {
		for _, target := range []string{"/keys/header", "/keys/optional/header"} {
			s.refuses("key-invalid", inHeader(target, values...), overHTTP2(inHeader(target, values...)))
		}
	},
		Entry("when empty", ""),
		Entry("when too long", strings.Repeat("k", 256)),
		Entry("with an open quote", `"abc`),
		Entry("in lines that disagree", "abc", "abd"),
	)

	It("comes from the header that the route names, and no other", func() {
		request := keyless("/keys/own-header", "{}", "X-Attempt-Of: "+s.key)
		s.replays(s.runs(request), with(request, "Idempotency-Key: other"))
		s.refuses("key-missing", s.post("/keys/own-header", "{}"))
	})

	It("comes from JSON, however that is sent", func() {
		request := keyless("/keys/json", `{"amount":1,"meta":{"key":"`+s.key+`/"}}`)
		s.replays(s.runs(request),
			keyless("/keys/json", `{"meta": {"k\u0065y": "`+s.key+`\/"}, "amount": 1}`),
			gzipped(request, gzip.BestSpeed), inChunks(request, 3), overHTTP2(inChunks(request, 3)))
		s.refuses("key-missing", s.post("/keys/json", `{"key":"k"}`), s.post("/keys/json", ""))
	})

	It("keeps every digit of a number in JSON", func() {
		numbered := func(key string) Request { return keyless("/keys/json", `{"meta":{"key":`+key+`}}`) }
		first := s.runs(numbered("9007199254740992"))
		s.runs(numbered("9007199254740993"))
		s.replays(first, numbered("9.007199254740992e15"))
	})

	It("comes from a url-encoded form", func() {
		first := s.runs(keyless("/keys/form", "a=1&key="+s.key+"+x", formType))
		s.replays(first, keyless("/keys/form", "key="+s.key+"%20x&a=1", formType+"; charset=UTF-8"))
		s.refuses("key-missing", keyless("/keys/form?key=k", "a=1", formType))
	})

	It("comes from a multipart form, behind a file", func() {
		submit := func() Request {
			return upload(Request{Target: "/keys/form"}, "scan@a.bin="+strings.Repeat("x", 100_000), "key="+s.key)
		}
		s.replays(s.runs(submit()), submit())
	})

	It("may be absent where it is optional, and then leaves no record", func() {
		records := s.Redis.Do("dbsize")
		for range 2 {
			s.runs(keyless("/keys/optional/header", "{}"))
			s.runs(keyless("/keys/optional/json", `{"key":null}`))
			s.runs(inChunks(keyless("/keys/optional/json", `{"pad":"`+strings.Repeat("x", 100_000)+`"}`), 1000))
			s.runs(keyless("/keys/optional/form", "a=1", formType))
		}
		Expect(s.Redis.Do("dbsize")).To(Equal(records))

		keyed := keyless("/keys/optional/json", `{"key":"`+s.key+`"}`)
		s.replays(s.runs(keyed), keyed)
	})

	It("is invalid in a body that services read in differing ways, even where it is optional", func() {
		s.refuses("key-invalid",
			keyless("/keys/optional/json", `{"key":null,"key":"k"}`),
			keyless("/keys/optional/json", `{"key":"k",}`),
			keyless("/keys/optional/json", "compressed", "Content-Encoding: br"),
			keyless("/keys/optional/form", "key=a&key=b", formType),
			keyless("/keys/optional/form", "key=a", "Content-Type: text/plain", formType),
		)
	})
}
