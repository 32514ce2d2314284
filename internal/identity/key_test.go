package identity_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/identity"
)

var (
	keyInHeader = v1alpha1.KeySource{}
	keyInJSON   = v1alpha1.KeySource{From: v1alpha1.KeyFromJSON, Name: "$.key"}
	keyInForm   = v1alpha1.KeySource{From: v1alpha1.KeyFromForm, Name: "key"}
)

func beInvalid(cause string) types.GomegaMatcher {
	return And(Not(MatchError(identity.ErrKeyMissing)), MatchError(ContainSubstring(cause)), Not(MatchError(ContainSubstring("secret"))))
}

var _ = Describe("A key", func() {
	keyOf := func(source v1alpha1.KeySource, request *identity.Request) (string, error) {
		return compile(identity.Config{Key: source, MaxSize: 1000}).Key(request)
	}
	withKeys := func(values ...string) *identity.Request {
		for i := range values {
			values[i] = "idempotency-key: " + values[i]
		}
		return post("", values...)
	}

	DescribeTable("is read", func(source v1alpha1.KeySource, request *identity.Request, want string) {
		Expect(keyOf(source, request)).To(Equal(want))
	},
		Entry("bare", keyInHeader, withKeys("Order 1, é"), "Order 1, é"),
		Entry("quoted", keyInHeader, withKeys(`"a\"b"`), `a"b`),
		Entry("from lines that agree", keyInHeader, withKeys("abc", `"abc"`), "abc"),
		Entry("at its longest, quotes aside", keyInHeader, withKeys(`"`+strings.Repeat("k", 255)+`"`), strings.Repeat("k", 255)),
		Entry("from a header named in any case", v1alpha1.KeySource{Name: "X-Key"}, post("", "x-key: abc"), "abc"),
		Entry("from JSON", keyInJSON, post(`{"a":{"key":"no"},"k\u0065y":"\u0061bc"}`, jsonType), "abc"),
		Entry("from JSON under another type", keyInJSON, post("\uFEFF {\"key\":\"abc\"}", formType), "abc"),
		Entry("from gzip", keyInJSON, post(zipped(`{"key":"abc"}`), jsonType, "content-encoding: GZIP"), "abc"),
		Entry("from a number, exactly", keyInJSON, post(`{"key":9007199254740993}`, jsonType), "9007199254740993"),
		Entry("from a number in any spelling", keyInJSON, post(`{"key":-1.20e2}`, jsonType), "-120"),
		Entry("from a form", keyInForm, post("a=1&k%65y=a+b&key=a%20b", formType+"; charset=UTF-8"), "a b"),
		Entry("from a form with no type", keyInForm, post("key=abc"), "abc"),
		Entry("from multipart", keyInForm, upload("b", "file\n\nkey=no", "\"key\"\n\nabc"), "abc"),
	)

	DescribeTable("is missing", func(source v1alpha1.KeySource, request *identity.Request) {
		Expect(keyOf(source, request)).Error().To(MatchError(identity.ErrKeyMissing))
	},
		Entry("without the header", keyInHeader, withKeys()),
		Entry("from an empty body", keyInJSON, post("", jsonType)),
		Entry("without the member", keyInJSON, post(`{"a":1}`, jsonType)),
		Entry("if it is null", keyInJSON, post(`{"key":null}`, jsonType)),
		Entry("from a body that is not JSON", keyInJSON, post("key=abc", formType)),
		Entry("without the field", keyInForm, post("a=1", formType)),
		Entry("from a body that is not a form", keyInForm, post(`{"key":"abc"}`, jsonType)),
	)

	DescribeTable("is invalid, and not echoed", func(source v1alpha1.KeySource, request *identity.Request, cause string) {
		Expect(keyOf(source, request)).Error().To(beInvalid(cause))
	},
		Entry("if empty", keyInHeader, withKeys(""), "1 to 255"),
		Entry("if too long", keyInHeader, withKeys("secret"+strings.Repeat("k", 250)), "1 to 255"),
		Entry("if lines disagree", keyInHeader, withKeys("secret", "other", "other"), "differ"),
		Entry("with an open quote", keyInHeader, withKeys(`"secret`), "quote"),
		Entry("as a list of strings", keyInHeader, withKeys(`"secret", "other"`), "quote"),
		Entry("with parameters", keyInHeader, withKeys(`"secret";try=2`), "quote"),
		Entry("in duplicate members", keyInJSON, post(`{"key":"secret","key":"other"}`, jsonType), "two members"),
		Entry("in malformed JSON", keyInJSON, post(`{"key":"secret",}`), "malformed, near byte 16"),
		Entry("in Latin-1", keyInJSON, post("{\"key\":\"secret\xe9\"}"), "must be UTF-8"),
		Entry("in JSON behind a comment", keyInJSON, post(`/**/{"key":"secret"}`, jsonType), "malformed"),
		Entry("with a lone surrogate", keyInJSON, post(`{"key":"secret\ud800"}`, jsonType), "malformed"),
		Entry("as an object", keyInJSON, post(`{"key":{"secret":1}}`, jsonType), "string or a whole number"),
		Entry("as a fraction", keyInJSON, post(`{"key":1.5}`, jsonType), "string or a whole number"),
		Entry("as a vast number", keyInJSON, post(`{"key":1e999999999}`, jsonType), "string or a whole number"),
		Entry("where the path finds two", v1alpha1.KeySource{From: v1alpha1.KeyFromJSON, Name: "$..key"},
			post(`[{"key":"secret"},{"key":"other"}]`, jsonType), "differ"),
		Entry("under an unknown encoding", keyInJSON, post("secret", jsonType, "content-encoding: br"), "other than gzip"),
		Entry("in gzip that unzips past the limit", keyInJSON, post(zipped(strings.Repeat(" ", 1001)), jsonType, gzipCode), "size limit"),
		Entry("if fields disagree", keyInForm, post("key=secret&key=other", formType), "differ"),
		Entry("in a malformed form", keyInForm, post("key=secret&a=%", formType), "malformed"),
		Entry("under two content types", keyInForm, post("key=secret", "content-type: text/plain", formType), "content types"),
		Entry("under content types that Envoy joined", keyInForm,
			post("key=secret", "content-type: text/plain; charset=utf-8,application/x-www-form-urlencoded"), "content types"),
		Entry("if parts disagree", keyInForm, upload("b", "key\n\nsecret", "key\n\nother"), "differ"),
		Entry("in a part with two names", keyInForm, upload("b", "a; name=key\n\nsecret"), "malformed"),
		Entry("in an encoded part", keyInForm, upload("b", "key\nContent-Transfer-Encoding: base64\n\nsecret"), "plain form field"),
	)

	DescribeTable("follows the public vectors for quoted strings", func(file string) {
		var vectors []struct {
			Name     string
			Raw      []string
			MustFail bool `json:"must_fail"`
			Expected []json.RawMessage
		}
		Expect(json.Unmarshal(vector("structured-fields/"+file), &vectors)).To(Succeed())
		Expect(vectors).NotTo(BeEmpty())
		for _, v := range vectors {
			raw := strings.Join(v.Raw, ", ")
			key, err := keyOf(keyInHeader, withKeys(raw))
			want := raw
			if !v.MustFail {
				Expect(json.Unmarshal(v.Expected[0], &want)).To(Succeed())
			}
			if (v.MustFail && strings.HasPrefix(raw, `"`)) || want == "" || len(want) > identity.MaxKeyLength {
				Expect(err).To(beInvalid("key"), v.Name)
			} else {
				Expect(key).To(Equal(want), v.Name)
			}
		}
	}, Entry(nil, "string.json"), Entry(nil, "string-generated.json"))
})
